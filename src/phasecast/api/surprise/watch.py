"""A stream's surprise: each frame's features over their limits, from ordinary footage or its own past."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from phasecast.api.layouts import Layout, TensorLayout
from phasecast.api.surprise.features import (
    DIRECTIONS,
    ERROR,
    Features,
    Movement,
    patch_side,
    root_mean_square,
    squared_error,
    widened,
)
from phasecast.api.surprise.normal import REACH, Normal
from phasecast.api.values import finite_range
from phasecast.errors import InputError
from phasecast.ops.arrays import PIXELS, as_tensor, is_tensor

ALARM = 1.5
"""The score from which a frame is part of an event."""
_SHORTEST_NORMAL = 20  # frames of ordinary footage, in all
_MOST = 100.0
_SETTLING = 16  # frames at the start of a stream that are taken for usual as they come
_DELAY = 6  # frames before any later one is; an event that builds up more slowly may pass unnoticed
_SUSPECT = 1.3  # the score that holds learning back; at ALARM, an event just under that would become usual
_DOUBT = 120  # frames before what was suspect is; more hold an event longer, and a false alarm too
_FADING = 0.9997  # of what a stream has learnt, each frame
_CRAWL = 0.03  # patches a step, which are usual anywhere
_FAINTEST = 0.01  # of the frame's range: an error that is usual anywhere
_SPAN_SAMPLES = 128  # along the longer side, that a frame's range is taken from


class Surprise(NamedTuple):
    """How unexpected a frame was. Each is a float, or has an entry for each clip of a batch or each plane.

    The `score` is how many times the usual the speed, a stop or the forecast's error was, in the worst patch,
    whose centre is the pixel (`x`, `y`). `error` is the whole forecast's root mean square error, in the
    frames' units. Each is NaN while there is nothing to judge by: at the start, or with no data.
    """

    score: Any
    x: Any
    y: Any
    error: Any


class Taught(NamedTuple):
    """The `limits` that ordinary footage set, and what that was like. Its `step` is in seconds."""

    limits: Features
    shape: tuple[int, ...]
    dtype: str
    step: float | None

    def check(self, frame: np.ndarray) -> None:
        ours, theirs = _in_words(frame.shape, frame.dtype.name), _in_words(self.shape, self.dtype)
        if frame.dtype.name != self.dtype or self.shape not in (frame.shape, (1, *frame.shape[1:])):
            raise InputError(
                f"a frame is {ours} but the normal footage is {theirs}; give footage of one kind"
            )


@dataclass(frozen=True)
class Watch:
    """All that a stream keeps for its surprise. It is a value."""

    taught: Taught | None = None
    studying: bool = False
    """Whether the frames are ordinary footage, to be learnt and not judged."""
    normal: Normal | None = None
    movement: Movement | None = None
    recent: tuple[tuple[Features, np.ndarray], ...] = ()
    """The frames that wait to be learnt, each with where it was suspect."""
    doubted: tuple[Features | None, ...] = ()
    newest: np.ndarray | None = None

    def unready(self, frame: np.ndarray, step: float | None) -> Self:
        """Take in one of the first frames, `(batch, channel, y, x)`, for which nothing was expected."""
        if self.taught:
            self.taught.check(frame)
        taught = self.taught
        if self.studying:  # the first clip sets the kind and the step; the limits come last
            taught = Taught(frame[:0], frame.shape, frame.dtype.name, (taught and taught.step) or step)
        return replace(self, taught=taught, movement=None, newest=np.full((len(frame), 4), math.nan))

    def after(
        self, expected: np.ndarray, frame: np.ndarray, motion: list[np.ndarray], step: float | None
    ) -> Self:
        """Judge a frame by what was `expected` of it, and by its shift and the confidence in that."""
        squares, (shift, confidence) = squared_error(expected, frame), motion
        pace = self.taught.step / step if self.taught and self.taught.step and step else 1.0
        movement = Movement.after(self.movement, shift * np.float32(pace), confidence)
        features, error = movement.features(squares * min(pace, 1.0) ** 2), root_mean_square(squares)
        normal = self.normal or Normal.empty(features)
        if self.studying:
            return replace(self, movement=movement, normal=normal.including(features))
        allowance = max(1, _SETTLING / max(normal.frames, 1)) ** 0.5  # so few frames have shown little
        limits = self.taught.limits if self.taught else allowance * normal.limits(patch_side(frame.shape))
        ratios = features / np.maximum(limits, _least(features, expected, frame))
        judged = np.isfinite(error) & bool(self.taught or normal.frames)
        newest = np.column_stack(
            [np.where(judged[:, None], _worst(ratios.max(1), frame.shape), math.nan), error]
        )
        watch = replace(self, movement=movement, newest=newest)
        return watch if self.taught else watch._learning(normal, features, ratios > _SUSPECT)

    def studied(self) -> Self:
        """Return a watch that judges by the ordinary footage that this one has been shown."""
        check_normal_length(self.normal.frames + 2 if self.normal else 0)
        assert self.taught
        assert self.normal
        return type(self)(self.taught._replace(limits=self.normal.limits(patch_side(self.taught.shape))))

    def surprise(self, layout: Layout) -> Surprise:
        assert self.newest is not None
        if len(layout.shape) < 4:
            return Surprise(*self.newest[0].tolist())
        if isinstance(layout, TensorLayout):
            return Surprise(*layout.copy_out(as_tensor(self.newest.astype(np.float32))).T)
        return Surprise(*self.newest.T.copy())

    def _learning(self, normal: Normal, features: Features, suspect: np.ndarray) -> Self:
        """Learn each frame a little late, and much later wherever it or those after it were suspect."""
        if normal.frames < _SETTLING:
            return replace(self, normal=normal.including(features))
        recent, doubted = (*self.recent, (features, suspect)), self.doubted
        if len(recent) > _DELAY:
            near = widened(np.any([each for _, each in recent], 0).astype(np.float32), REACH) > 0
            (oldest, _), recent = recent[0], recent[1:]
            due = doubted[0] if len(doubted) == _DOUBT else None
            normal = normal.including(np.maximum(oldest * ~near, 0 if due is None else due), _FADING)
            doubted = (*doubted, oldest if near.any() else None)[-_DOUBT:]
        return replace(self, normal=normal, recent=recent, doubted=doubted)


def check_normal_length(frames: int) -> None:
    if frames < _SHORTEST_NORMAL:
        raise InputError(
            f"the normal footage has {frames or 'under 3'} frames; give at least {_SHORTEST_NORMAL}, "
            "and better a few hundred"
        )


def clips_of(normal: Any) -> list:
    """Return a list of clips, also for one clip by itself or a list of its frames."""
    several = isinstance(normal, list | tuple) and not any(map(_is_frame, normal[:1]))
    return [*normal] if several else [normal]


def _is_frame(item: Any) -> bool:
    """Three axes may also be a grey clip, but not in a tensor, nor where the last is as short as colour's."""
    axes = getattr(item, "ndim", 0)
    return axes == 2 or (axes == 3 and (is_tensor(item) or item.shape[-1] <= 4))


def _least(features: Features, *frames: np.ndarray) -> np.ndarray:
    """Return the limits that hold where nothing has ever happened."""
    stride = math.ceil(max(frames[0].shape[-2:]) / _SPAN_SAMPLES)
    low, high = finite_range(
        np.concatenate([x[..., ::stride, ::stride] for x in frames], 1).astype(float), PIXELS
    )
    error = np.maximum((high - low).clip(0), features[ERROR].max(PIXELS, keepdims=True)) * _FAINTEST + 1e-300
    crawl = np.full((len(error), DIRECTIONS + 1, 1, 1), _CRAWL * patch_side(frames[0].shape))
    return np.concatenate([crawl, error], 1)


def _worst(ratios: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return each clip's largest ratio, and the centre of its patch as (x, y)."""
    flat, side = ratios.reshape(len(ratios), -1), patch_side(shape)
    row, column = np.divmod(flat.argmax(1), ratios.shape[-1])
    x, y = (
        ((index + 0.5) * side - 0.5).clip(max=end - 1)
        for index, end in ((column, shape[-1]), (row, shape[-2]))
    )
    return np.column_stack([flat.max(1).clip(max=_MOST), x, y])


def _in_words(shape: tuple[int, ...], dtype: str) -> str:
    planes, channels, height, width = shape
    return (
        f"{width}x{height} {dtype} with {channels} channel{'s' * (channels > 1)}"
        + f" in {planes} planes" * (planes > 1)
    )
