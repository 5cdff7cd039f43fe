"""The protocol is in `phasecast.predictor`. Only `models/pyramid.py` still imports it from here."""

from phasecast.predictor import Frame, MotionField, Streaming

__all__ = ["Frame", "MotionField", "Streaming"]
