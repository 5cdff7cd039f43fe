"""Shrink, enlarge and warp planes.

Each function is defined in PyTorch, so that it runs on any device and passes gradients. On the CPU, where no
gradient is asked for, it hands the same sum to an OpenCV kernel, which is several times as fast.
"""

from phasecast.resampling.scaling import enlarge, pad_to_multiple, shrink, smooth
from phasecast.resampling.values import to_bytes, to_planes
from phasecast.resampling.warping import SharpSource, interleave, positions, warp

__all__ = [
    "SharpSource",
    "enlarge",
    "interleave",
    "pad_to_multiple",
    "positions",
    "shrink",
    "smooth",
    "to_bytes",
    "to_planes",
    "warp",
]
