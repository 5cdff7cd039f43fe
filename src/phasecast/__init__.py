"""Predict the next frames of any image sequence from local phase differences."""
