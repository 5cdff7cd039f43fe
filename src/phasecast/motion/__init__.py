"""From a pair of frames to the shift of each cell."""

from phasecast.motion.cells import CELL, agreement, inside
from phasecast.motion.measure import Measurement, MotionPyramid

__all__ = ["CELL", "Measurement", "MotionPyramid", "agreement", "inside"]
