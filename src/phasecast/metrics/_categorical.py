"""Categorical scores: of where a threshold is reached, as weather is judged. They pass no gradient.

Each is a quotient of two sums, which are pooled over many frames before dividing.
"""

import math
from numbers import Integral, Real

from torch import Tensor
from torch.nn import functional

from phasecast.errors import InputError
from phasecast.metrics._pairs import FRAME_AXES, Frames, Scores, check_pair, quotient

FSS_WINDOW = 9


def csi(prediction: Frames, truth: Frames, threshold: float) -> Scores:
    """Return each frame's critical success index: hits over hits, misses and false alarms."""
    return quotient(*csi_sums(prediction, truth, threshold))


def fss(prediction: Frames, truth: Frames, threshold: float, *, window: int = FSS_WINDOW) -> Scores:
    """Return each frame's fractions skill score (Roberts and Lean 2008), in squares of side `window`."""
    return quotient(*fss_sums(prediction, truth, threshold, window=window))


def csi_sums(prediction: Frames, truth: Frames, threshold: float) -> tuple[Scores, Scores]:
    """Return the numerator and the denominator of `csi`."""
    forecast, observed, _ = _events(prediction, truth, threshold)
    return (forecast * observed).sum(FRAME_AXES), forecast.maximum(observed).sum(FRAME_AXES)


def fss_sums(
    prediction: Frames, truth: Frames, threshold: float, *, window: int = FSS_WINDOW
) -> tuple[Scores, Scores]:
    """Return the numerator and the denominator of `fss`. A fraction is of the pixels that have data."""
    check_window(window)
    events = _events(prediction, truth, threshold)
    forecast, observed, count = (_window_sums(plane, window) for plane in events)
    weight = events[2] / count.clamp(min=1).square()
    both, either = 2 * forecast * observed, forecast.square() + observed.square()
    return (both * weight).sum(FRAME_AXES), (either * weight).sum(FRAME_AXES)


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise InputError(f"threshold={threshold!r} is not a finite number; give one in the frames' units")


def check_window(window: int) -> None:
    if not isinstance(window, Integral) or window < 1 or window % 2 == 0:
        raise InputError(
            f"window={window!r} has no centre; use an odd number of pixels, such as {FSS_WINDOW}"
        )


def _events(prediction: Frames, truth: Frames, threshold: float) -> list[Frames]:
    """Return 1 where each reaches the threshold and both have data, and then 1 where both have data."""
    check_pair(prediction, truth)
    check_threshold(threshold)
    known = ~(prediction.isnan() | truth.isnan())
    return [mask.float() for mask in ((prediction >= threshold) & known, (truth >= threshold) & known, known)]


def _window_sums(planes: Tensor, window: int) -> Tensor:
    """Sum along each axis in turn as a difference of running totals, in a time that ignores the window."""
    for _ in range(2):
        reach = min(window // 2, planes.shape[-1])
        totals = functional.pad(planes, (reach + 1, reach)).cumsum(-1)
        planes = (totals[..., 2 * reach + 1 :] - totals[..., : planes.shape[-1]]).mT
    return planes
