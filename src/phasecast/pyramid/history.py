"""What each cell remembers of its own past, and the autoregression of its velocity on it."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops import CELL, smooth, warp
from phasecast.ops.arrays import (
    PIXELS,
    Array,
    PerClip,
    Planes,
    Steps,
    Vectors,
    chosen,
    concatenate,
    constant,
    detached,
    kernels,
    lerp,
    namespace,
    possible,
    zeros,
)
from phasecast.ops.vectors import Choices, compress, squared_length
from phasecast.pyramid.camera import TERMS
from phasecast.pyramid.flow import Flow
from phasecast.pyramid.judder import Judder

LAGS = 3
RECENT = LAGS + 1
"""How many velocities are kept one by one."""
_RATE = 0.3  # of the running means; lower steadies them, and makes them slower to follow a turn
_STEADY, _UNSTEADY = 0.1, 0.18  # compressed strays, of 0.02 and 0.03 px; cameras' own motion lies above both
_FADING = 0.75  # of the fit's evidence, each frame; higher steadies it, and is slower to follow a change
_RIDGE = 0.02  # of the evidence's size; higher leans toward constant velocity
_MISTIMED = 0.5  # of the miss that a timestamp leaves, which an even step must beat to overrule it
_HUSH = 0.2  # a compressed mismatch of about `QUIET`, under which a forecast mostly adds rounding
_HELPED = 10.0  # the weight of what forecasts did save, so that a slow drift is still followed
_CALM = 0.02  # squared pixels; past it, a cell that swerves harder gets no more say


class Autoregression(NamedTuple):
    """Which mix of past velocities would have foretold the newest, across the whole frame.

    A steady camera, a swaying one and a clip whose frame rate was converted each have their own answer.
    """

    moments: Annotated[Array, "batch lags+1 lags+1"]
    """The normal equations, summed over cells and frames."""
    mix: Annotated[Array, "batch lags"]
    """Their solution: how far the next velocity leans from the newest toward each one before it."""
    misses: Annotated[Array, "batch 2"]
    """Running squared errors of the mix as it was before each frame, and of constant velocity."""

    def refitted(self, steps: Choices, weight: Planes) -> Self:
        """Add a frame's evidence: the older velocities and then the newest, each less the one between."""
        say = weight / (weight.sum((2, 3), keepdims=True) * ((steps * steps).sum((1, 2))[:, None] + _CALM))
        rows = (len(steps), RECENT, -1)
        evidence = (steps * say[:, None]).reshape(rows) @ steps.reshape(rows).mT
        residual = concatenate([-self.mix, 1 + 0 * self.mix[:, :1]])[:, None]
        missed = concatenate([residual @ evidence @ residual.mT, evidence[:, -1:, -1:]], 2)[:, 0]
        moments, identity = evidence + _FADING * self.moments, constant(np.eye, steps, RECENT)
        system = moments + identity * ((moments * identity).sum((1, 2), keepdims=True) * _RIDGE + 1e-6)
        mix = kernels(steps).solve(system[:, :LAGS, :LAGS], moments[:, :LAGS, LAGS:])[..., 0]
        return type(self)(moments, mix.clip(-1.5, 1.5), missed + _FADING * self.misses)

    def summary(self) -> Annotated[Array, "batch lags+2"]:
        """Return the mix, how much better than constant velocity it has done, and how badly that has."""
        misses = namespace(self.mix).log(self.misses.clip(0) + 1e-3)
        own, constant = misses[:, :1], misses[:, 1:]
        return concatenate([2 * self.mix, 2 * (constant - own).clip(-1.0, 1.5), 0.3 * constant + 1])


class History(NamedTuple):
    """It follows the content, not the grid."""

    velocities: Annotated[Array, "batch recent+1 2 rows columns"]
    """The latest velocities, newest first, and then their running mean."""
    cameras: Annotated[Array, "batch recent+1 2 terms"]
    """The same for the camera."""
    errors: Annotated[Array, "batch 4 rows columns"]
    """Running means: how far the velocity strayed from the last and from the mean, the mismatch, and with
    hindsight how much worse the forecast was than the last frame."""
    brightening: Annotated[Array, "batch 2 rows columns"]
    """The newest step's change in the content's brightness, and the running mean of those before it."""
    elapsed: PerClip
    """The steps that the newest velocity was measured over."""
    age: PerClip
    """Rises from 0, before any motion is seen, toward 1."""
    fit: Autoregression

    @classmethod
    def empty(cls, cells: Planes) -> Self:
        grid = cells.shape[2:]
        fit = Autoregression(zeros(cells, RECENT, RECENT), zeros(cells, LAGS), zeros(cells, 2))
        shapes = (RECENT + 1, 2, *grid), (RECENT + 1, 2, TERMS), (4, *grid), (2, *grid), *[(1, 1, 1)] * 2
        return cls._make([*(zeros(cells, *shape) for shape in shapes), fit])

    @property
    def has_past(self) -> PerClip:
        """Whether more than one velocity has been seen."""
        return self.age > 1.5 * _RATE

    def steadiness(self) -> Planes:
        """Return 1 where two or more velocities have all been the same, falling to 0 where they stray."""
        strayed = smooth(detached(self.errors[:, 1:2]))
        return ((_UNSTEADY - strayed) / (_UNSTEADY - _STEADY)).clip(0, 1) * self.has_past

    def quietness(self) -> Planes:
        """Return 1 where nothing changes but for the least of noise, and in hindsight no forecast helped."""
        errors = smooth(detached(self.errors[:, 2:]))
        return (2 - (errors[:, :1] - _HELPED * errors[:, 1:].clip(-1, 0)) / _HUSH).clip(0, 1)

    def evened(self, judder: Judder) -> Self:
        """Return the past as it would be if each frame had covered one step."""
        if not possible(judder.found):
            return self
        strides = (judder.strides @ constant(_ages, self.age, judder.strides.shape[1]))[..., None, None]
        velocities = self.velocities / strides[..., None]
        errors = concatenate([_strayed(velocities[:, 1:], velocities[:, :1]), self.errors[:, 2:]])
        fit = self.fit._replace(mix=0 * self.fit.mix)  # it has learned the judder too
        even = self._replace(velocities=velocities, cameras=self.cameras / strides, errors=errors, fit=fit)
        return chosen(judder.found, even, self)

    def extended(self, flow: Flow, elapsed: Steps, maps: Planes, contrast: PerClip) -> Self:
        """Fetch each cell's past from where it came from, and add the newest step to it.

        `maps` start with the flow's errors, compressed.
        """
        velocity, unmoved, mismatch = flow.shift / elapsed, maps[:, :1], maps[:, 1:2]
        own = self.velocities.reshape(len(maps), -1, *maps.shape[2:])
        earlier = lerp(self.brightening[:, 1:], self.brightening[:, :1], _RATE / self.age.clip(_RATE))
        own = warp(concatenate([own, self.errors, earlier]), detached(flow.shift) * (1 / CELL), 1)
        newest, age = velocity[:, None], self.age * (1 - _RATE) + _RATE
        past = chosen(self.age == 0, newest, own[:, :-5].reshape(self.velocities.shape))
        camera = flow.camera[:, None] / elapsed
        strayed = _strayed(past, newest)
        steps = concatenate([past[:, 1:RECENT], newest]) - past[:, :1]
        return type(self)(
            _pushed(past, newest, (_RATE / age)[..., None]),
            _pushed(chosen(self.age == 0, camera, self.cameras), camera, _RATE / age),
            lerp(own[:, -5:-1], concatenate([strayed, mismatch, maps[:, 2:3] - unmoved]), _RATE / age),
            concatenate([flow.brightening * (contrast / elapsed), own[:, -1:]]),
            0 * age + elapsed,
            age,
            self.fit.refitted(detached(steps), detached(unmoved - mismatch).clip(0.01)),
        )


def true_spacing(flow: Flow, prior: Vectors, elapsed: Steps) -> Steps:
    """Return one step for a frame that has plainly moved by one, whatever its timestamp says."""
    if isinstance(elapsed, float) and elapsed == 1:
        return elapsed
    shift, prior = detached(flow.shift), detached(prior)
    moved = detached(flow.errors[:, :1] - flow.errors[:, 1:2]).clip(0, 1)
    stamped, even = ((abs(shift - x) * moved).sum(PIXELS, keepdims=True) for x in (prior, prior / elapsed))
    return namespace(shift).where(even < _MISTIMED * stamped, 1.0, elapsed + 0 * even)


def _strayed(past: Choices, newest: Choices) -> Planes:
    """Return how far the newest velocity lies from the one before it, and from the running mean."""
    return compress(squared_length(detached(past[:, :: past.shape[1] - 1] - newest))[:, :, 0], 1e-3)


def _ages(frames: int) -> np.ndarray:
    """Return each frame's share in each of the velocities that are kept."""
    return np.column_stack([np.eye(frames, RECENT), _RATE * (1 - _RATE) ** np.arange(frames)])


def _pushed(past: Array, newest: Array, rate: Array) -> Array:
    return concatenate([newest, past[:, :LAGS], lerp(past[:, -1:], newest, rate)])
