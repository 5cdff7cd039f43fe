"""Judder: where frames were dropped to lower their rate, all motion takes long and short strides in turn."""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    concatenate,
    constant,
    floats,
    kernels,
    namespace,
    possible,
    zeros,
)
from phasecast.ops.vectors import Choices, squared_length

_PERIODS = range(2, 7)
_CYCLE = math.lcm(*_PERIODS)
_KEPT = 10
_SLOW = 0.02  # squared pixels a step; slower motion is too unsure to tell a stride by
_NOISE = 0.03  # in the logarithm of a stride; a fainter pattern proves nothing
_STOP = 1.5  # in that logarithm; such a change is a start, a stop or a held frame, and ends any pattern
_TURNING = 4.0  # how much a change of direction, which no judder makes, speaks against a pattern
_PROOF = 5.0  # log odds; higher finds judder later, and takes a sway for it less often


class Judder(NamedTuple):
    changes: Annotated[Array, "batch 3 kept"]
    """For the latest frames, newest first: the logarithm of the factor by which all speeds changed, the
    squared angle by which they turned, and 1 once those were measured."""
    strides: Annotated[Array, "batch cycle"]
    """Each frame's, newest first, for a mean of 1. They repeat, so the last is the next frame's too."""

    @classmethod
    def none(cls, like: Planes) -> Self:
        return cls(zeros(like, 3, _KEPT), zeros(like, _CYCLE) + 1)

    @property
    def found(self) -> PerClip:
        return abs(self.strides - 1).sum(1)[:, None, None, None] > 0

    def extended(self, velocities: Choices, moved: Planes, known: PerClip) -> Self:
        """Compare the newest two velocities, if both are `known`, in the cells that have `moved`."""
        later, earlier = velocities[:, 0], velocities[:, 1]
        squares = squared_length(velocities[:, :2])[:, :, 0] + _SLOW
        earlier = earlier / namespace(moved).sqrt(squares[:, :1] * squares[:, 1:])
        cosine = (later * earlier).sum(1, keepdims=True)
        sine = later[:, :1] * earlier[:, 1:] - later[:, 1:] * earlier[:, :1]
        growth = 0.5 * kernels(moved).log(squares[:, :1] / squares[:, 1:])
        say = (moved * cosine.clip(0) ** 2) ** 2 + 1e-6
        growth, turn, total = ((x * say).sum((2, 3)) for x in (growth, sine, 1))
        newest = concatenate([growth, turn * turn / total, total])[..., None] / total[..., None]
        going_on = known[:, 0] & (abs(newest[:, :1]) < _STOP)
        changes = concatenate([newest, self.changes[..., :-1]], 2) * going_on
        return type(self)(changes, _strides(changes))

    def covered(self, frames: Annotated[Array, "batch lead"]) -> Annotated[Array, "batch lead"]:
        """Return the steps that so many frames to come will cover."""
        if not possible(self.found):
            return frames
        taken = (frames[..., None] % _CYCLE - (_CYCLE - 1 - constant(np.arange, frames, _CYCLE))).clip(0, 1)
        return frames + (taken * (self.strides[:, None] - 1)).sum(2)


def _strides(changes: Array) -> Array:
    """Find a period after which the changes differ far less than from frame to frame, or from none."""
    xp, before = namespace(changes), changes[:, None] @ constant(_delays, changes, 0)
    now, then, pairs = changes[:, None, 0], before[:, :, 0], before[:, :, 2]
    rough = concatenate([now[..., :-1] - now[..., 1:], 0 * now[..., :1]], 2) ** 2
    rough = 0.5 * (rough + (rough[:, None] @ constant(_delays, changes, 1))[:, :, 0])
    doubt, count = _TURNING * (changes[:, None, 1] + before[:, :, 1]) + _NOISE**2, pairs.sum(2)
    squares = rough, 2 * (now * now + then * then), (now - then) ** 2
    rough, size, missed = (((x + doubt) * pairs).sum(2) + 1e-9 for x in squares)
    proof = count * (count > 1) * xp.log(xp.minimum(rough, size) / missed)
    best = floats(proof >= xp.amax(proof, 1, keepdims=True).clip(_PROOF))[..., None]
    pattern = (now + 0.5 * (then - now) * pairs) * best / best.sum(1, keepdims=True).clip(1)
    strides = xp.exp((pattern[:, :, None] @ constant(_running_sums, changes)).sum((1, 2)))
    return strides / strides.mean(1, keepdims=True)


def _delays(less: int) -> np.ndarray:
    return np.stack([np.eye(_KEPT, k=less - period) for period in _PERIODS])


def _running_sums() -> np.ndarray:
    """Return, for each period, what turns the latest changes into the logarithms of the strides."""
    ages, frames = np.indices((_KEPT, _CYCLE))
    return np.stack([(ages < n) * (frames % n / n - (ages < frames % n)) for n in _PERIODS])
