"""Hindcasting: how the newest frame differs from the one before, once that has drifted with the flow."""

from typing import NamedTuple, Self

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS, PerClip, Steps
from phasecast.models.pyramid.drift.field import Field, compress
from phasecast.motion import carried, sourced, travel
from phasecast.resampling import enlarge, shrink, smooth, split_octaves, warp

OCTAVES = 7
"""Bands that are damped. What is wider than the last, 128 pixels, is kept."""
FADING = 0.7  # of the evidence, each frame; higher steadies it, and is slower to follow a change
_MOST_LASTING = 0.75  # the share of growth left after a step, at most; higher trusts a trend for longer
_LEAST_CORRELATION = 0.01
_BLANK = 1e-12  # energy; a band with none counts as lasting


class Evolution(NamedTuple):
    """Running means over the pairs of frames."""

    decay: Float[Tensor, "batch octaves 1 1"]
    """How fast each band loses its correlation: minus its logarithm, a step."""
    growth: Float[Tensor, "batch 1 rows columns"]
    """How much the compressed values round each cell rise in a step. It travels with them."""
    foretold: Float[Tensor, "batch 2 1 1"]
    """Sums of that growth times the rise which came next, and of its square."""
    pairs: PerClip
    """How many pairs the means rest on, the older ones counting for less."""

    @classmethod
    def empty(cls, cells: Tensor) -> Self:
        """Return that of a field which never changes, on the grid of a single plane."""
        zero = cells.new_zeros(len(cells), 1, 1, 1)
        return cls(zero.repeat(1, OCTAVES, 1, 1), torch.zeros_like(cells), zero.repeat(1, 2, 1, 1), zero)

    def growth_after(self, lead: float) -> Tensor:
        """Return the rise to expect, if growth goes on dying away at the rate that it has so far."""
        product, square = self.foretold.split(1, 1)
        lasting = (product / (square + _BLANK)).clamp(0, _MOST_LASTING)
        return self.growth * (lasting * (1 - lasting**lead) / (1 - lasting))

    def extended(self, earlier: Field, later: Field, velocity: Tensor, cell: int, elapsed: Steps) -> Self:
        """Add a pair of frames. `velocity` is in pixels a step, on cells that are `cell` pixels apart."""
        shift = travel(velocity, elapsed, cell)
        before, after = (compress(later.heights(field.values.detach())) for field in (earlier, later))
        before = warp(before, shift[:, None], cell, cubic=True)[:, 0]
        weight = later.seen * sourced(shift, cell, earlier.seen)
        rise = _widely(shrink((after - before) * weight, cell)) / elapsed
        growth = carried(self.growth, shift, cell)
        pairs = self.pairs * FADING + 1
        return type(self)(
            torch.lerp(self.decay, -_correlations(before, after, weight).log() / elapsed, 1 / pairs),
            torch.lerp(growth, rise, 1 / pairs),
            (torch.cat([rise, growth], 1) * growth).mean((2, 3), keepdim=True) + FADING * self.foretold,
            pairs,
        )


def _correlations(before: Tensor, after: Tensor, weight: Tensor) -> Float[Tensor, "batch octaves 1 1"]:
    found = []
    for a, b in zip(*(split_octaves(picture, OCTAVES)[:-1] for picture in (before, after)), strict=True):
        aa, bb, ab = (
            (x * y * weight).mean(PIXELS, keepdim=True) + _BLANK for x, y in ((a, a), (b, b), (a, b))
        )
        found.append(ab / (aa * bb).sqrt())
        weight = shrink(weight, 2)
    return torch.cat(found, 1).clamp(_LEAST_CORRELATION, 1)


def _widely(cells: Tensor) -> Tensor:
    return enlarge(smooth(shrink(cells, 2)), 2, cells.shape)
