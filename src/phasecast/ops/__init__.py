"""What the models share: filters, warps, splats, Laplacian pyramids and Lucas-Kanade fits.

Each function takes NumPy arrays or tensors. `pytorch` defines the few kernels underneath, for any device and
with gradients; `opencv` computes the same on arrays, without importing torch. Tests hold the two equal.
"""

from phasecast.ops import opencv
from phasecast.ops.laplacian import collapse, laplacian_pyramid
from phasecast.ops.lucas_kanade import CELL, QUIET, Equations, agreement, normal_equations, solve
from phasecast.ops.scaling import (
    accumulate,
    dilate,
    enlarge,
    filtered,
    pad,
    shrink,
    smooth,
    smooth_widely,
    standardised,
    to_bytes,
    to_planes,
)
from phasecast.ops.spreading import filled, pooled
from phasecast.ops.warping import Source, inside, normalised, positions, sourced, splat, warp, warps, weighted

__all__ = [
    "CELL",
    "QUIET",
    "Equations",
    "Source",
    "accumulate",
    "agreement",
    "collapse",
    "dilate",
    "enlarge",
    "filled",
    "filtered",
    "inside",
    "laplacian_pyramid",
    "normal_equations",
    "normalised",
    "opencv",
    "pad",
    "pooled",
    "positions",
    "shrink",
    "smooth",
    "smooth_widely",
    "solve",
    "sourced",
    "splat",
    "standardised",
    "to_bytes",
    "to_planes",
    "warp",
    "warps",
    "weighted",
]
