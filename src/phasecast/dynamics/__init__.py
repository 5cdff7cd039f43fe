"""From the tracks that objects have had to those that they will have."""
