"""A row for each frame of a clip: its surprise, and its error one frame ahead."""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from phasecast.api import Forecaster
from phasecast.api.surprise import ALARM
from phasecast.api.surprise.features import root_mean_square, squared_error
from phasecast.ops.arrays import as_numpy

_PAUSE = 5  # quiet frames that do not end an event
_BRIEFEST = 3  # frames of alarm that make an event, unless one of them scores twice as much as that takes


class Anomaly(NamedTuple):
    """An event: its first and last frame, and its most surprising one, with that one's score and place."""

    start: int
    end: int
    peak: int
    score: float
    x: float
    y: float


class Timeline(NamedTuple):
    """The fields of `Surprise` for each frame, and the error of repeating the last frame, as `change`."""

    score: np.ndarray
    x: np.ndarray
    y: np.ndarray
    error: np.ndarray
    change: np.ndarray

    def events(self, length: int) -> list[Anomaly]:
        """Return the runs of alarms, in order. None goes past the end of a sequence of `length` frames."""
        alarms = np.flatnonzero(self.score >= ALARM)
        ends = (np.diff(alarms) > _PAUSE + 1) | (np.diff(alarms // length) > 0)
        events = []
        for run in filter(len, np.split(alarms, np.flatnonzero(ends) + 1)):
            peak = int(run[self.score[run].argmax()])
            if len(run) >= _BRIEFEST or self.score[peak] >= 2 * ALARM:
                events.append(Anomaly(int(run[0]), int(run[-1]), peak, *(float(x[peak]) for x in self[:3])))
        return events


class Recorder:
    """Notes a `Timeline`'s row when called with the frame that the forecaster just took in."""

    def __init__(self, forecaster: Forecaster) -> None:
        self._forecaster = forecaster
        self._previous: np.ndarray | None = None
        self.rows: list[tuple[float, ...]] = []

    def __call__(self, frame: Tensor) -> None:
        score, x, y, error = map(np.atleast_1d, self._forecaster.surprise)
        plane = np.nan_to_num(score, nan=-1).argmax()  # a stack is as surprising as its worst plane
        change, values = math.nan, as_numpy(frame)
        if self._previous is not None:
            change = _pooled(root_mean_square(squared_error(self._previous, values)))
        self.rows.append((score[plane], x[plane], y[plane], _pooled(error), change))
        self._previous = values


def _pooled(errors: np.ndarray) -> float:
    known = errors[np.isfinite(errors)]
    return math.sqrt(np.square(known).mean()) if len(known) else math.nan
