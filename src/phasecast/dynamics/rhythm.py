"""Hindcasting: which mix of past velocities would have foretold the newest, across the whole frame.

A steady camera, a swaying one and a clip whose frame rate was converted each have their own answer.
"""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

LAGS = 3
_FADING = 0.75  # of the evidence, each frame; higher steadies the fit, and is slower to follow a change
_RIDGE = 0.02  # of the evidence's size; higher leans toward constant velocity
_CALM = 0.02  # squared pixels; past it, a cell that swerves harder gets no more say


class Rhythm(NamedTuple):
    moments: Float[Tensor, "batch lags+1 lags+1"]
    """The normal equations, summed over cells and frames."""
    mix: Float[Tensor, "batch lags"]
    """Their solution: how far the next velocity leans from the newest toward each one before it."""
    misses: Float[Tensor, "batch 2"]
    """Running squared errors of the mix as it was before each frame, and of constant velocity."""

    @classmethod
    def empty(cls, like: Tensor) -> Self:
        batch = len(like)
        return cls(
            like.new_zeros(batch, LAGS + 1, LAGS + 1), like.new_zeros(batch, LAGS), like.new_zeros(batch, 2)
        )

    def refitted(self, steps: Float[Tensor, "batch lags+1 2 rows columns"], weight: Tensor) -> Self:
        """Add a frame's evidence: the older velocities and then the newest, each less the one between."""
        steps, weight = steps.flatten(3), weight.flatten(2)[:, None]
        say = weight / (weight.sum(3, keepdim=True) * (steps.square().sum((1, 2), keepdim=True) + _CALM))
        evidence = (steps * say).flatten(2) @ steps.flatten(2).mT
        residual = F.pad(-self.mix, (0, 1), value=1)[:, None]
        missed = torch.cat([residual @ evidence @ residual.mT, evidence[:, -1:, -1:]], 2)[:, 0]
        moments = evidence.add_(self.moments, alpha=_FADING)
        ridge = moments.diagonal(dim1=1, dim2=2).sum(1, keepdim=True) * _RIDGE + 1e-6
        system = moments[:, :LAGS, :LAGS] + ridge.expand(-1, LAGS).diag_embed()
        mix = torch.linalg.solve_ex(system, moments[:, :LAGS, LAGS:]).result[..., 0]
        return type(self)(moments, mix.clamp(-1.5, 1.5), missed.add_(self.misses, alpha=_FADING))

    def lean(
        self, older: Float[Tensor, "batch lags 2 rows columns"]
    ) -> Float[Tensor, "batch 1 2 rows columns"]:
        """Return the change of velocity to expect, given the older velocities less the newest."""
        return (self.mix[..., None, None, None] * older).sum(1, keepdim=True)

    def summary(self) -> Float[Tensor, "batch lags+2"]:
        """Return the mix, how much better than constant velocity it has done, and how badly that has."""
        own, constant = (self.misses.relu() + 1e-3).log().split(1, 1)
        return torch.cat([2 * self.mix, 2 * (constant - own).clamp(-1, 1.5), 0.3 * constant + 1], 1)
