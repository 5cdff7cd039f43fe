"""Scores that compare each pixel by itself."""

from collections.abc import Callable

import torch

from phasecast.errors import InputError
from phasecast.metrics._pairs import Frames, Scores, check_pair, mean_score
from phasecast.ops.arrays import clamp


def mse(prediction: Frames, truth: Frames) -> Scores:
    """Return each frame's mean squared error."""
    return _mean_error(lambda p, t: (p - t).square(), prediction, truth)


def l1(prediction: Frames, truth: Frames) -> Scores:
    """Return each frame's mean absolute error."""
    return _mean_error(lambda p, t: (p - t).abs(), prediction, truth)


def psnr(prediction: Frames, truth: Frames, *, ceiling: float = 100.0) -> Scores:
    """Return each frame's peak signal-to-noise ratio, `-10 log10(mse)`, in decibels.

    An exact frame scores `ceiling`, so that one repeated frame does not make a clip's mean infinite.
    """
    return -10 * mse(prediction, truth).clamp_min(10 ** (-ceiling / 10)).log10()


def bce(prediction: Frames, truth: Frames, *, margin: float = 1e-7) -> Scores:
    """Return each frame's mean binary cross-entropy, in nats.

    Probabilities count as at least `margin`, which bounds the cost of a pixel that is sure and wrong.
    """
    if not 0 < margin < 0.5:
        raise InputError(f"margin={margin} is not between 0 and 0.5; use a small probability such as 1e-7")

    def cross_entropy(p: Frames, t: Frames) -> Frames:
        return -torch.lerp(clamp(1 - p, margin, 1).log(), clamp(p, margin, 1).log(), t)

    return _mean_error(cross_entropy, prediction, truth)


def _mean_error(error: Callable[[Frames, Frames], Frames], prediction: Frames, truth: Frames) -> Scores:
    check_pair(prediction, truth)
    return mean_score(lambda p, t, known: (error(p, t), known), prediction, truth)
