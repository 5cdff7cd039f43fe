"""Structural similarity (Wang et al. 2004)."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from phasecast.errors import InputError
from phasecast.metrics._pairs import FRAME_AXES, Frames, Scores, check_pair, fill_gaps, quotient

# Wang et al.'s C1 and C2 for a range of 1.
LUMINANCE_FLOOR = 0.01**2
CONTRAST_FLOOR = 0.03**2


def ssim(prediction: Frames, truth: Frames, *, size: int = 11, sigma: float = 1.5) -> Scores:
    """Return each frame's mean SSIM over the Gaussian windows that fit inside it (Nogga 2020, eq. 4.1).

    Channels are scored apart, and the window is cut down to a frame smaller than `size`. A window with
    gaps is scored on the pixels it has and counts by their weight. The thesis uses `size=5`.
    """
    check_pair(prediction, truth)
    if size < 1 or not sigma > 0:
        raise InputError(
            f"size={size}, sigma={sigma} make no window; both must be positive, as in 11 and 1.5"
        )
    similarity, weight = _similarity_map(prediction, truth, size, sigma)
    return quotient((similarity * weight).sum(FRAME_AXES), weight.sum(FRAME_AXES))


def dssim(prediction: Frames, truth: Frames, *, size: int = 11, sigma: float = 1.5) -> Scores:
    """Return each frame's structural dissimilarity, `(1 - ssim) / 2` (Nogga 2020, eq. 4.3)."""
    return (1 - ssim(prediction, truth, size=size, sigma=sigma)) / 2


def _similarity_map(prediction: Frames, truth: Frames, size: int, sigma: float) -> tuple[Tensor, Tensor]:
    prediction, truth, known = fill_gaps(prediction, truth)
    total, error = prediction + truth, prediction - truth
    m = _blur(torch.stack([known, total, error, total.square(), error.square()], -3), size, sigma)
    weight, *sums = m.unbind(-3)
    total, error, total_power, error_power = (s / weight.clamp_min(1e-12) for s in sums)
    total, error = total.square(), error.square()
    luminance = (total - error + 2 * LUMINANCE_FLOOR) / (total + error + 2 * LUMINANCE_FLOOR)
    total, error = total_power - total, error_power - error
    return luminance * (total - error + 2 * CONTRAST_FLOOR) / (total + error + 2 * CONTRAST_FLOOR), weight


def _blur(images: Float[Tensor, "..."], size: int, sigma: float) -> Tensor:
    planes = images.reshape(-1, *images.shape[-3:])
    for axis in (-2, -1):
        n = min(size, images.shape[axis])
        taps = (-((torch.arange(n).to(images) - (n - 1) / 2) / sigma).square() / 2).softmax(0)
        kernel = taps[:, None] if axis == -2 else taps[None]
        planes = functional.conv2d(planes, kernel.expand(5, 1, -1, -1), groups=5)
    return planes.reshape(*images.shape[:-2], *planes.shape[-2:])
