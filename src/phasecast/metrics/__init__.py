"""Scores of a predicted frame against the true one, as pure and differentiable functions.

Each takes `(prediction, truth)`, float tensors of shape `(*batch, C, H, W)` scaled to [0, 1], and returns
one score a frame, `(*batch,)`. NaN on either side means no data and is left out; a frame with nothing
left scores NaN. `csi` and `fss` also take a threshold, and frames in any units.
"""

from phasecast.metrics._categorical import (
    FSS_WINDOW,
    check_threshold,
    check_window,
    csi,
    csi_sums,
    fss,
    fss_sums,
)
from phasecast.metrics._pixelwise import bce, l1, mse, psnr
from phasecast.metrics._structural import dssim, ssim

__all__ = [
    "FSS_WINDOW",
    "bce",
    "check_threshold",
    "check_window",
    "csi",
    "csi_sums",
    "dssim",
    "fss",
    "fss_sums",
    "l1",
    "mse",
    "psnr",
    "ssim",
]
