"""Which frames get pictures, and how many bytes each may take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phasecast.evaluation.study import Result, Survey
from phasecast.evaluation.timeline import Anomaly
from phasecast.viz.sizes import Size, shown_size, spread

MOMENTS = 5  # the most surprising ones of each clip

_BYTES_A_PIXEL = 0.07  # more make cleaner pictures, and fewer of them
_LEAST_BYTES = 1500
MOTION_SHARE = 0.4  # of a picture's bytes; a motion field is smooth
MARKUP_BYTES = 40  # round each picture in the page
_SIDES = (480, 320)  # the longer side of a picture; the first that leaves room for `_ENOUGH` frames
_SMALLEST_SIDE = 256
_ENOUGH, _MOST_FRAMES = 48, 600
_SHORTEST, _LONGEST, _EXCERPTS = 8, 24, 8  # frames in an excerpt, and how many excerpts to aim for


class Excerpt(NamedTuple):
    """A run of `frames` to draw at `size`, where a picture may take `allowance` bytes on average."""

    survey: Survey
    frames: range
    size: Size
    allowance: int


def moments_of(result: Result) -> list[Anomaly]:
    """Return the first model's most surprising events, the most first."""
    return sorted(result.events(), key=lambda event: -event.score)[:MOMENTS]


def top_score(result: Result) -> float:
    """Return the first model's highest surprise, or 0 if no frame has a score."""
    return float(np.nan_to_num(next(iter(result.timelines.values())).score).max())


def excerpts(results: Sequence[Result], leads: int, budget: int) -> list[Excerpt]:
    """Share `budget` bytes among the clips; among the most surprising ones, if it will not go round."""
    chosen, dearest = list[Result](), 0
    for result in sorted(results, key=top_score, reverse=True):
        dearest = max(dearest, _SHORTEST * _frame_bytes(result, leads, _SIDES[-1]))
        if dearest * (len(chosen) + 1) > budget:
            break
        chosen.append(result)
    return [excerpt for result in chosen for excerpt in _of_clip(result, leads, budget // len(chosen))]


def _of_clip(result: Result, leads: int, budget: int) -> list[Excerpt]:
    survey = result.survey
    for side in _SIDES:
        room = min(budget // _frame_bytes(result, leads, side), _MOST_FRAMES)
        if room >= min(survey.length, _ENOUGH):
            break
    size = _size(survey, side)
    return [
        Excerpt(survey, run, size, _allowance(size))
        for run in _runs(survey.length, room, [x.peak for x in moments_of(result)])
    ]


def _runs(length: int, room: int, moments: list[int]) -> list[range]:
    """Return up to `room` frames: all, or those round each moment and then round evenly spread places."""
    if length <= room:
        return [range(length)]
    span = min(max(room // _EXCERPTS, _SHORTEST), _LONGEST)
    others = max(0, room // span - len(moments))
    places = [*moments[: room // span], *spread(length, others + 2)[1:-1]]
    runs: list[range] = []
    for start in sorted(min(max(place - span // 2, 0), length - span) for place in places):
        first = runs.pop().start if runs and start <= runs[-1].stop else start
        runs.append(range(first, start + span))
    return runs


def _frame_bytes(result: Result, leads: int, side: int) -> int:
    """Count the truth, and for each model its motion, and a prediction and an error at each lead."""
    pictures = 1 + len(result.evaluations) * (2 * leads + MOTION_SHARE)
    return int(pictures * (_allowance(_size(result.survey, side)) + MARKUP_BYTES))


def _size(survey: Survey, side: int) -> Size:
    return shown_size(survey.shape[1:], least=_SMALLEST_SIDE, most=side, aspect=survey.pixel_aspect)


def _allowance(size: Size) -> int:
    return max(_LEAST_BYTES, int(size[0] * size[1] * _BYTES_A_PIXEL))
