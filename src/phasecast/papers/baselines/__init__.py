"""The networks that the papers compare themselves with. Their weights are not shipped."""
