"""What each cell remembers of its own past, and the autoregression of its velocity on it."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops import smooth, warp
from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    Vectors,
    chosen,
    concatenate,
    constant,
    detached,
    kernels,
    lerp,
    namespace,
    zeros,
)
from phasecast.ops.vectors import Choices, compress, squared_length

LAGS = 3
RECENT = LAGS + 1
"""How many velocities are kept one by one."""
_RATE = 0.3  # of the running means; lower steadies them, and makes them slower to follow a turn
_STEADY, _UNSTEADY = 0.1, 0.18  # compressed strays, of 0.02 and 0.03 px; cameras' own motion lies above both
_FADING = 0.75  # of the fit's evidence, each frame; higher steadies it, and is slower to follow a change
_RIDGE = 0.02  # of the evidence's size; higher leans toward constant velocity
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
        mix = kernels(steps).solve(system[:, :LAGS, :LAGS], moments[:, :LAGS, LAGS])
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
    errors: Annotated[Array, "batch 3 rows columns"]
    """Running means of how far the velocity strayed from the last and from the mean, and of the mismatch."""
    age: PerClip
    """Rises from 0, before any motion is seen, toward 1."""
    fit: Autoregression

    @classmethod
    def empty(cls, cells: Planes) -> Self:
        grid = cells.shape[2:]
        fit = Autoregression(zeros(cells, RECENT, RECENT), zeros(cells, LAGS), zeros(cells, 2))
        return cls(zeros(cells, RECENT + 1, 2, *grid), zeros(cells, 3, *grid), zeros(cells, 1, 1, 1), fit)

    def steadiness(self) -> Planes:
        """Return 1 where two or more velocities have all been the same, falling to 0 where they stray."""
        strayed = smooth(detached(self.errors[:, 1:2]))
        return ((_UNSTEADY - strayed) / (_UNSTEADY - _STEADY)).clip(0, 1) * (self.age > 1.5 * _RATE)

    def extended(self, velocity: Vectors, travel: Vectors, unmoved: Planes, mismatch: Planes) -> Self:
        """Fetch each cell's past from `travel` cells back, and add the newest step to it.

        `unmoved` and `mismatch` say how much the two frames differ there, before and after alignment.
        """
        own = concatenate([self.velocities.reshape(len(travel), -1, *travel.shape[2:]), self.errors])
        own, newest = warp(own, detached(travel), 1), velocity[:, None]
        velocities = chosen(self.age == 0, newest, own[:, :-3].reshape(self.velocities.shape))
        age = self.age * (1 - _RATE) + _RATE
        mean = lerp(velocities[:, -1], velocity, _RATE / age)
        strayed = compress(squared_length(detached(velocities[:, ::RECENT] - newest))[:, :, 0], 1e-3)
        errors = lerp(own[:, -3:], concatenate([strayed, mismatch]), _RATE / age)
        steps = concatenate([velocities[:, 1:RECENT], newest]) - velocities[:, :1]
        fit = self.fit.refitted(detached(steps), detached(unmoved - mismatch).clip(0.01))
        return type(self)(concatenate([newest, velocities[:, :LAGS], mean[:, None]]), errors, age, fit)
