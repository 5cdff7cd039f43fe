"""What each cell remembers of its own past. It follows the content, not the grid."""

from typing import NamedTuple, Self

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.dynamics.rhythm import LAGS, Rhythm
from phasecast.layers import Vectors, compress, squared_length
from phasecast.resampling import smooth, warp

RECENT = LAGS + 1
"""How many velocities are kept one by one."""
_RATE = 0.3  # of the running means; lower steadies them, and makes them slower to follow a turn
_STEADY, _UNSTEADY = 0.1, 0.18  # compressed strays, of 0.02 and 0.03 px; cameras' own motion lies above both


class History(NamedTuple):
    velocities: Float[Tensor, "batch recent+1 2 rows columns"]
    """The latest velocities, newest first, and then their running mean."""
    surprise: Float[Tensor, "batch 3 rows columns"]
    """Running means of how far the velocity strayed from the last and from the mean, and of the mismatch."""
    age: Float[Tensor, "batch 1 1 1"]
    """Rises from 0, before any motion is seen, toward 1."""
    rhythm: Rhythm

    @classmethod
    def empty(cls, like: Tensor) -> Self:
        """Return the history of cells that have never moved, on the grid of a single plane."""
        batch, _, rows, columns = like.shape
        velocities, surprise = (
            like.new_zeros(batch, RECENT + 1, 2, rows, columns),
            like.new_zeros(batch, 3, rows, columns),
        )
        return cls(velocities, surprise, like.new_zeros(batch, 1, 1, 1), Rhythm.empty(like))

    def steadiness(self) -> Float[Tensor, "batch 1 rows columns"]:
        """Return 1 where two or more velocities have all been the same, falling to 0 where they stray."""
        strayed = smooth(self.surprise[:, 1:2].detach())
        return ((_UNSTEADY - strayed) / (_UNSTEADY - _STEADY)).clamp_(0, 1) * (self.age > 1.5 * _RATE)

    def extended(self, velocity: Vectors, travel: Vectors, unmoved: Tensor, mismatch: Tensor) -> Self:
        """Fetch each cell's past from `travel` cells back, and add the newest step to it.

        `unmoved` and `mismatch` say how much the two frames differ there, before and after alignment.
        """
        own = torch.cat([self.velocities.flatten(1, 2), self.surprise], 1)
        velocities, surprise = warp(own, travel.detach()[:, None], 1)[:, 0].split([2 * RECENT + 2, 3], 1)
        newest = velocity[:, None]
        velocities = torch.where(self.age[..., None] > 0, velocities.unflatten(1, (-1, 2)), newest)
        age = self.age * (1 - _RATE) + _RATE
        rate = _RATE / age
        mean = torch.lerp(velocities[:, -1], velocity, rate)
        strayed = compress(squared_length(velocities[:, ::RECENT] - newest)[:, :, 0].detach(), 1e-3)
        surprise = torch.lerp(surprise, torch.cat([strayed, mismatch], 1), rate)
        steps = torch.cat([velocities[:, 1:RECENT], newest], 1) - velocities[:, :1]
        rhythm = self.rhythm.refitted(steps.detach(), (unmoved - mismatch).detach().clamp(min=0.01))
        return type(self)(torch.cat([newest, velocities[:, :LAGS], mean[:, None]], 1), surprise, age, rhythm)
