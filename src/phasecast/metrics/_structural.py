"""Structural similarity (Wang et al. 2004)."""

import torch
from torch import Tensor
from torch.nn import functional

from phasecast.errors import InputError
from phasecast.metrics._pairs import FRAME_AXES, Frames, Scores, check_pair, fill_gaps, quotient

# Wang et al.'s C1 and C2 for a range of 1.
LUMINANCE_FLOOR = 0.01**2
CONTRAST_FLOOR = 0.03**2

# Rows of windows that a CPU scores at a time. Fewer stay in cache; more repeat less work at the seams.
STRIP_ROWS = 64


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
    strips = [
        _score_strip(prediction[..., rows, :], truth[..., rows, :], size, sigma)
        for rows in _strips(truth, size)
    ]
    return quotient(*torch.stack(strips).sum(0))


def dssim(
    prediction: Frames, truth: Frames, *, size: int = 11, sigma: float = 1.5, padded: bool = False
) -> Scores:
    """Return each frame's structural dissimilarity, `(1 - ssim) / 2` (Nogga 2020, eq. 4.3)."""
    return (1 - ssim(prediction, truth, size=size, sigma=sigma, padded=padded)) / 2


def _strips(frames: Frames, size: int) -> list[slice]:
    """Return overlapping ranges of rows that hold each window exactly once."""
    rows = max(frames.shape[-2] - size + 1, 1)
    step = STRIP_ROWS if frames.is_cpu else rows
    return [slice(top, top + step + size - 1) for top in range(0, rows, step)]


def _score_strip(prediction: Frames, truth: Frames, size: int, sigma: float) -> Tensor:
    """Return the weighted sum of the windows' SSIM, stacked on the sum of their weights.

    The moments are those of the frames' sum and difference. That takes four blurs where the textbook form
    takes five, and keeps a small error from vanishing in the difference of two large variances.
    """
    prediction, truth, known = fill_gaps(prediction, truth)
    weight = _blur(known, size, sigma)
    scale = weight.clamp_min(torch.finfo(weight.dtype).eps).reciprocal()

    def squared_mean_and_variance(values: Frames) -> tuple[Frames, Frames]:
        squared_mean = (_blur(values, size, sigma) * scale).square()
        return squared_mean, _blur(values.square(), size, sigma) * scale - squared_mean

    sum_level, sum_variance = squared_mean_and_variance(prediction + truth)
    error_level, error_variance = squared_mean_and_variance(prediction - truth)
    luminance = _agreement(sum_level, error_level, LUMINANCE_FLOOR)
    contrast = _agreement(sum_variance, error_variance, CONTRAST_FLOOR)
    return torch.stack([(luminance * contrast * weight).sum(FRAME_AXES), weight.sum(FRAME_AXES)])


def _agreement(of_sum: Frames, of_difference: Frames, floor: float) -> Frames:
    """Return `(2ab + floor) / (a^2 + b^2 + floor)` from `(a + b)^2` and `(a - b)^2`."""
    base = of_sum + 2 * floor
    return (base - of_difference) / (base + of_difference)


def _blur(frames: Frames, size: int, sigma: float) -> Frames:
    """Return Gaussian means without padding. Shifted sums beat `conv2d` on a CPU and avoid TF32 on a GPU."""
    for axis in (-2, -1):
        first, *rest = _gaussian_taps(min(size, frames.shape[axis]), sigma)
        length = frames.shape[axis] - len(rest)
        blurred = frames.narrow(axis, 0, length) * first
        for offset, tap in enumerate(rest, start=1):
            blurred.add_(frames.narrow(axis, offset, length), alpha=tap)
        frames = blurred
    return frames


def _gaussian_taps(size: int, sigma: float) -> list[float]:
    offsets = torch.arange(size, dtype=torch.float64, device="cpu") - (size - 1) / 2
    return (-0.5 * (offsets / sigma) ** 2).softmax(0).tolist()
