"""A frame's features on a grid of patches: its speed in each direction, what stopped, and what was missed."""

import math
from typing import Annotated, NamedTuple, Self, TypeAlias

import numpy as np

from phasecast.ops import dilate, shrink, smooth

Features: TypeAlias = Annotated[np.ndarray, "batch directions+2 rows columns"]

DIRECTIONS = 8
MOTION, STOP, ERROR = np.s_[:, :DIRECTIONS], np.s_[:, -2:-1], np.s_[:, -1:]
_PATCHES, _LEAST_PATCH = 45, 3  # along the longer side, and pixels; finer sees smaller things, and more noise
_RATE = 0.4  # a frame's share in the velocity; lower evens out the swing of limbs, and is later to alarm
_CONFIDENT = 0.5  # the confidence from which a shift counts in full
_STILL, _NEAR = 0.25, 2  # of a patch's speed; if none within so many patches has kept that, it has stopped
_STOP_FADING = 0.95  # of a stop, each frame; higher marks it for longer
_AT_THE_EDGE = 0.5  # of an error in the outermost patches, where things come into view


def patch_side(size: tuple[int, ...]) -> int:
    return max(_LEAST_PATCH, math.ceil(max(size[-2:]) / _PATCHES))


class Movement(NamedTuple):
    """What is kept of each patch's motion, in pixels a step."""

    velocity: np.ndarray
    speed: np.ndarray
    """The speed that it last had. That fades once all near it is still."""
    stopped: np.ndarray
    frames: int

    @classmethod
    def after(cls, before: Self | None, shift: np.ndarray, confidence: np.ndarray) -> Self:
        newest = smooth(shrink(shift * (confidence / _CONFIDENT).clip(0, 1), patch_side(shift.shape)))
        velocity, speed, _, count = before or (newest, 0 * newest[:, :1], None, 0)
        velocity = velocity + max(_RATE, 1 / (count + 1)) * (newest - velocity)
        now, lately = (np.linalg.norm(each, axis=1, keepdims=True) for each in (newest, velocity))
        stopped, inner = 0 * speed, np.s_[..., _NEAR:-_NEAR, _NEAR:-_NEAR]  # at the border, things leave
        stopped[inner] = (speed * (widened(now, _NEAR) < _STILL * speed))[inner]
        return cls(velocity, np.maximum(np.minimum(now, lately), _STOP_FADING * stopped), stopped, count + 1)

    def features(self, squares: np.ndarray) -> Features:
        """Add the root mean square of the forecast's error. No data counts as no error."""
        angles = np.arange(DIRECTIONS, dtype=np.float32)[:, None, None] * (math.tau / DIRECTIONS)
        speeds = (self.velocity[:, :1] * np.cos(angles) + self.velocity[:, 1:] * np.sin(angles)).clip(0)
        squares = np.where(squares >= 0, squares, 0)
        most = squares.max((1, 2, 3), keepdims=True) + np.finfo(squares.dtype).tiny
        means = smooth(shrink((squares / most).astype(np.float32), patch_side(squares.shape)))
        errors = np.sqrt(means) * np.sqrt(most, dtype=float) * _AT_THE_EDGE
        errors[..., 1:-1, 1:-1] /= _AT_THE_EDGE
        return np.concatenate([speeds, self.stopped, errors], 1, dtype=np.float32, casting="same_kind")


def widened(planes: np.ndarray, reach: int) -> np.ndarray:
    """Return the largest value within `reach` patches."""
    for _ in range(reach):
        planes = dilate(planes)
    return planes


def squared_error(expected: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Return `(batch, 1, y, x)`: the mean over the channels with data, or NaN where there is none."""
    if frame.dtype == np.uint8:
        return (
            sum(np.square(a - b.astype(np.float32)) for a, b in _channels(expected, frame)) / frame.shape[1]
        )
    with np.errstate(invalid="ignore"):
        squares = np.square(frame.astype(float) - expected)
        known = np.isfinite(squares)
        return np.where(known, squares, 0).sum(1, keepdims=True) / known.sum(1, keepdims=True)


def root_mean_square(squares: np.ndarray) -> np.ndarray:
    """Return one value for each clip of a batch, over the pixels with data."""
    known = squares >= 0
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.where(known, squares, 0).sum((1, 2, 3), float) / known.sum((1, 2, 3)))


def _channels(*frames: np.ndarray) -> "zip[tuple[np.ndarray, ...]]":
    """Adding channel to channel is several times as fast as a reduction over so short an axis."""
    return zip(*(np.split(frame, frame.shape[1], 1) for frame in frames), strict=True)
