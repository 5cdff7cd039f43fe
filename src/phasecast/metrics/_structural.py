"""Structural similarity (Wang et al. 2004)."""

from functools import partial

import torch
from torch.nn import functional

from phasecast.errors import InputError
from phasecast.metrics._pairs import Frames, Scores, check_pair, mean_score
from phasecast.ops import filtered

# Wang et al.'s C1 and C2 for a range of 1.
LUMINANCE_FLOOR = 0.01**2
CONTRAST_FLOOR = 0.03**2


def ssim(
    prediction: Frames, truth: Frames, *, size: int = 11, sigma: float = 1.5, padded: bool = False
) -> Scores:
    """Return each frame's mean SSIM over the Gaussian windows that fit inside it (Nogga 2020, eq. 4.1).

    Channels are scored apart, and the window is cut down to a frame smaller than `size`. A window with
    gaps is scored on the pixels it has, and counts by their weight. `padded` surrounds both frames with
    black, to centre a window on every pixel; the thesis uses `size=5, padded=True`.
    """
    check_pair(prediction, truth)
    if size < 1 or size % 2 == 0 or not sigma > 0:
        raise InputError(
            f"size={size} and sigma={sigma} make no centred window; "
            "use an odd size and a sigma above 0, such as 11 and 1.5"
        )
    if padded:
        prediction, truth = (functional.pad(frames, [size // 2] * 4) for frames in (prediction, truth))
    return mean_score(partial(_similarity, size=size, sigma=sigma), prediction, truth, size)


def dssim(
    prediction: Frames, truth: Frames, *, size: int = 11, sigma: float = 1.5, padded: bool = False
) -> Scores:
    """Return each frame's structural dissimilarity, `(1 - ssim) / 2` (Nogga 2020, eq. 4.3)."""
    return (1 - ssim(prediction, truth, size=size, sigma=sigma, padded=padded)) / 2


def _similarity(
    prediction: Frames, truth: Frames, known: Frames | None, size: int, sigma: float
) -> tuple[Frames, Frames | None]:
    """Return each window's SSIM, and its weight.

    The moments are those of the frames' sum and difference. That takes four blurs where the textbook form
    takes five, and keeps a small error from vanishing in the difference of two large variances.
    """
    down, across = (_gaussian_taps(min(size, side), sigma) for side in truth.shape[-2:])
    weight = None if known is None else filtered(known, down, across)
    divisor = None if weight is None else weight.clamp_min(torch.finfo(weight.dtype).eps)

    def mean(values: Frames) -> Frames:
        sums = filtered(values, down, across)
        return sums if divisor is None else sums / divisor

    def squared_mean_and_variance(values: Frames) -> tuple[Frames, Frames]:
        squared_mean = mean(values).square()
        return squared_mean, mean(values.square()) - squared_mean

    sum_level, sum_variance = squared_mean_and_variance(prediction + truth)
    error_level, error_variance = squared_mean_and_variance(prediction - truth)
    luminance = _agreement(sum_level, error_level, LUMINANCE_FLOOR)
    return luminance * _agreement(sum_variance, error_variance, CONTRAST_FLOOR), weight


def _agreement(of_sum: Frames, of_difference: Frames, floor: float) -> Frames:
    """Return `(2ab + floor) / (a^2 + b^2 + floor)` from `(a + b)^2` and `(a - b)^2`."""
    base = of_sum + 2 * floor
    return (base - of_difference) / (base + of_difference)


def _gaussian_taps(size: int, sigma: float) -> list[float]:
    offsets = torch.arange(size, dtype=torch.float64, device="cpu") - (size - 1) / 2
    return (-0.5 * (offsets / sigma) ** 2).softmax(0).tolist()
