"""Shrink, enlarge and warp planes.

Each function is defined in PyTorch, so that it runs on any device and passes gradients. On the CPU, where no
gradient is asked for, it hands the same sum to an OpenCV kernel, which is several times as fast.
"""

from phasecast.resampling.bands import Bands, enlarge_bands, join_bands, split_bands
from phasecast.resampling.octaves import join_octaves, split_octaves
from phasecast.resampling.opencv import is_plain
from phasecast.resampling.scaling import enlarge, filtered, pad_to_multiple, shrink, smooth
from phasecast.resampling.spreading import filled, pooled
from phasecast.resampling.values import to_bytes, to_planes
from phasecast.resampling.warping import SharpSource, interleave, positions, warp

__all__ = [
    "Bands",
    "SharpSource",
    "enlarge",
    "enlarge_bands",
    "filled",
    "filtered",
    "interleave",
    "is_plain",
    "join_bands",
    "join_octaves",
    "pad_to_multiple",
    "pooled",
    "positions",
    "shrink",
    "smooth",
    "split_bands",
    "split_octaves",
    "to_bytes",
    "to_planes",
    "warp",
]
