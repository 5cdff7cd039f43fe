"""What each cell remembers of its own past. It follows the content, not the grid."""

from typing import NamedTuple, Self

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.layers import Vectors, compress, squared_length
from phasecast.resampling import warp

RECENT = 4
"""How many velocities are kept one by one."""
_RATE = 0.3  # of the running means; lower steadies them, and makes them slower to follow a turn


class History(NamedTuple):
    velocities: Float[Tensor, "batch recent+1 2 rows columns"]
    """The latest velocities, newest first, and then their running mean."""
    surprise: Float[Tensor, "batch 3 rows columns"]
    """Running means of how far the velocity strayed from the last and from the mean, and of the mismatch."""
    age: Float[Tensor, "batch 1 1 1"]
    """Rises from 0, before any motion is seen, toward 1."""

    @classmethod
    def empty(cls, like: Tensor) -> Self:
        """Return the history of cells that have never moved, on the grid of a single plane."""
        batch, _, rows, columns = like.shape
        zeros = like.new_zeros
        return cls(
            zeros(batch, RECENT + 1, 2, rows, columns), zeros(batch, 3, rows, columns), zeros(batch, 1, 1, 1)
        )

    def extended(self, velocity: Vectors, travel: Vectors, mismatch: Tensor) -> Self:
        """Fetch each cell's past from `travel` cells back, and add the newest step to it."""
        past = warp(
            torch.cat([self.velocities.flatten(1, 2), self.surprise], 1), travel.detach()[:, None], 1
        )[:, 0]
        velocities = past[:, :-3].unflatten(1, (-1, 2))
        newest = velocity[:, None]
        velocities = torch.where(self.age[..., None] > 0, velocities, newest)
        age = self.age + _RATE * (1 - self.age)
        rate = _RATE / age
        mean = torch.lerp(velocities[:, -1], velocity, rate)
        strayed = compress(squared_length(velocities[:, ::RECENT] - newest.detach())[:, :, 0], 1e-3)
        surprise = torch.lerp(past[:, -3:], torch.cat([strayed, mismatch], 1), rate)
        return type(self)(torch.cat([newest, velocities[:, : RECENT - 1], mean[:, None]], 1), surprise, age)
