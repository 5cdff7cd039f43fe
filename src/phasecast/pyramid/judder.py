"""Judder: where frames were dropped to lower their rate, all motion takes long and short strides in turn."""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    chosen,
    concatenate,
    constant,
    floats,
    kernels,
    namespace,
    possible,
    zeros,
)
from phasecast.ops.vectors import Choices, squared_length
from phasecast.pyramid.cuts import PERIODS

_CYCLE = math.lcm(*PERIODS)
_KEPT = 10  # changes of speed: as many as a context of 12 frames shows
_SLOW = 0.02  # squared pixels a step; slower motion is too unsure to tell a stride by
_NOISE = 0.03  # in the logarithm of a stride; a cell that changes by less has kept its speed
_STOP = 1.5  # in that logarithm; such a change is a start, a stop or a held frame
_SURPRISE = 0.6  # of the strides' range, by which a change may miss the pattern
_TURNING, _DISSENT = 4.0, 60.0  # how much a turn, and cells that keep their speed, speak against a pattern
_PROOF = 5.0  # log odds; higher finds judder later, and takes a sway for it less often


class Judder(NamedTuple):
    changes: Annotated[Array, "batch 3 kept"]
    """For the latest frames, newest first: the logarithm of the factor by which all speeds changed, the
    variance that is granted to it, and 1 once those were measured."""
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
        planes = concatenate([growth, sine, floats(abs(growth) < _NOISE), floats(cosine > 0)])
        say = (moved * cosine * cosine) ** 2 + 1e-6
        growth, turn, unchanged, onward = ((planes * say).sum((2, 3)) / say.sum((2, 3))).mT[..., None, None]
        doubt = _TURNING * turn * turn + _DISSENT * (unchanged * growth) ** 2
        changes = concatenate([concatenate([growth, doubt, 1 + 0 * doubt]), self.changes[..., :-1]], 2)
        # A stop ends any pattern, and so do a reversal and a stride out of turn.
        changes = changes * (known[:, 0] & (abs(growth) < _STOP) & (onward > 0.5) & self._allows(growth))
        uneven = (abs(changes[:, 0]) > 2 * _NOISE).any(1)
        even = 1 + 0 * self.strides
        return type(self)(changes, chosen(uneven, _strides(changes), even) if possible(uneven) else even)

    def covered(self, frames: Annotated[Array, "batch lead"]) -> Annotated[Array, "batch lead"]:
        """Return the steps that so many frames to come will cover."""
        if not possible(self.found):
            return frames
        taken = (frames[..., None] % _CYCLE - (_CYCLE - 1 - constant(np.arange, frames, _CYCLE))).clip(0, 1)
        return frames + (taken * (self.strides[:, None] - 1)).sum(2)

    def _allows(self, growth: Array) -> Array:
        xp, logs = namespace(growth), namespace(growth).log(self.strides)[:, None]
        span = xp.amax(logs, 2, keepdims=True) - xp.amin(logs, 2, keepdims=True)
        return (span == 0) | (abs(growth - logs[..., -1:] + logs[..., :1]) < _SURPRISE * span)


def _strides(changes: Array) -> Array:
    """Follow the period with the most proof, if that is enough: `pairs * log(usual / missed)`.

    `missed` is how much changes differ that lie a period apart. `usual` is how much they do from one frame to
    the next, which a smooth sway keeps small, or from no change, which a lone jolt between them does.
    """
    xp, before = namespace(changes), changes[:, None] @ constant(_delays, changes, 0)
    now, then, pairs = changes[:, None, 0], before[:, :, 0], before[:, :, 2]
    steps = concatenate([now[..., :-1] - now[..., 1:], 0 * now[..., :1]], 2) ** 2
    steps = 0.5 * (steps + (steps[:, None] @ constant(_delays, changes, 1))[:, :, 0])
    doubt, count = changes[:, None, 1] + before[:, :, 1] + _NOISE**2, pairs.sum(2)
    squares = steps, 2 * (now * now + then * then), (now - then) ** 2
    rough, size, missed = (((x + doubt) * pairs).sum(2) + 1e-9 for x in squares)
    proof = count * (count > 1) * xp.log(xp.minimum(rough, size) / missed)
    best = floats(proof >= xp.amax(proof, 1, keepdims=True).clip(_PROOF))[..., None]
    pattern = (now + 0.5 * (then - now) * pairs) * best / best.sum(1, keepdims=True).clip(1)
    strides = xp.exp((pattern[:, :, None] @ constant(_running_sums, changes)).sum((1, 2)))
    return strides / strides.mean(1, keepdims=True)


def _delays(less: int) -> np.ndarray:
    return np.stack([np.eye(_KEPT, k=less - period) for period in PERIODS])


def _running_sums() -> np.ndarray:
    """Return, for each period, what turns the latest changes into the logarithms of the strides."""
    ages, frames = np.indices((_KEPT, _CYCLE))
    return np.stack([(ages < n) * (frames % n / n - (ages < frames % n)) for n in PERIODS])
