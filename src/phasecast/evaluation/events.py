"""How well forecasts place the values that reach a threshold."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasecast import metrics
from phasecast.evaluation.scaling import widened


class Skill(NamedTuple):
    """One value a lead, from counts pooled over all forecasts. It is NaN where there was no event at all."""

    csi: np.ndarray
    fss: np.ndarray


class Events(NamedTuple):
    """The skill of a `model` and of the repeated `last_frame`, for values of at least `threshold`."""

    threshold: float
    window: int
    model: Skill
    last_frame: Skill


def event_sums(forecast: Tensor, truth: Tensor, threshold: float, window: int) -> np.ndarray:
    """Return CSI's and FSS's (numerator, denominator) for (B, C, H, W) frames in their own units."""
    forecast, truth = comparable(forecast), comparable(truth)
    csi = metrics.csi_sums(forecast, truth, threshold)
    fss = metrics.fss_sums(forecast, truth, threshold, window=window)
    return torch.stack([*csi, *fss]).cpu().double().sum(1).view(2, 2).numpy()


def comparable(frame: Tensor) -> Tensor:
    """Return floats, with NaN for no data. They keep their precision, so a stored 0.1 reaches 0.1."""
    if frame.is_floating_point():
        return frame.where(frame.isfinite(), math.nan)
    return widened(frame)
