"""From a pair of frames to the shift of each cell."""

from phasecast.motion.cells import CELL, QUIET, agreement, inside
from phasecast.motion.measure import MotionPyramid

__all__ = ["CELL", "QUIET", "MotionPyramid", "agreement", "inside"]
