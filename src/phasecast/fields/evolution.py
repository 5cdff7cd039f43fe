"""Hindcasting: how the newest frame differs from the one before, once that has drifted with the flow."""

from typing import Annotated, NamedTuple, Self

from phasecast.fields.field import Field, compress
from phasecast.fields.streamlines import carried, travel
from phasecast.ops import laplacian_pyramid, shrink, smooth_widely, sourced, warp
from phasecast.ops.arrays import (
    PIXELS,
    Array,
    PerClip,
    Planes,
    Steps,
    Vectors,
    concatenate,
    lerp,
    namespace,
    zeros,
)

OCTAVES = 7
"""Bands that are damped. What is wider than the last, 128 pixels, is kept."""
FADING = 0.7  # of the evidence, each frame; higher steadies it, and is slower to follow a change
_MOST_LASTING = 0.75  # the share of growth left after a step, at most; higher trusts a trend for longer
_LEAST_CORRELATION = 0.01
_BLANK = 1e-12  # energy; a band with none counts as lasting


class Evolution(NamedTuple):
    """Running means over the pairs of frames."""

    decay: Annotated[Array, "batch octaves 1 1"]
    """How fast each band loses its correlation: minus its logarithm, a step."""
    growth: Planes
    """How much the compressed values round each cell rise in a step. It travels with them."""
    foretold: Annotated[Array, "batch 2 1 1"]
    """Sums of that growth times the rise which came next, and of its square."""
    pairs: PerClip
    """How many pairs the means rest on, the older ones counting for less."""

    @classmethod
    def empty(cls, cells: Planes) -> Self:
        """Return that of a field which never changes."""
        shapes = (OCTAVES, 1, 1), (1, *cells.shape[2:]), (2, 1, 1), (1, 1, 1)
        return cls(*(zeros(cells, *shape) for shape in shapes))

    def growth_after(self, lead: float) -> Planes:
        """Return the rise to expect, if growth goes on dying away at the rate that it has so far."""
        lasting = (self.foretold[:, :1] / (self.foretold[:, 1:] + _BLANK)).clip(0, _MOST_LASTING)
        return self.growth * (lasting * (1 - lasting**lead) / (1 - lasting))

    def extended(self, earlier: Field, later: Field, velocity: Vectors, cell: int, elapsed: Steps) -> Self:
        """Add a pair of frames. `velocity` is in pixels a step, on cells that are `cell` pixels apart."""
        shift = travel(velocity, elapsed, cell)
        before, after = (compress(later.heights_of(field)) for field in (earlier, later))
        before = warp(before, shift, cell, cubic=True)
        weight = later.seen * sourced(shift, cell, earlier.seen)
        rise = smooth_widely(shrink((after - before) * weight, cell)) / elapsed
        growth = carried(self.growth, shift, cell)
        pairs = self.pairs * FADING + 1
        return type(self)(
            lerp(self.decay, -namespace(rise).log(_correlations(before, after, weight)) / elapsed, 1 / pairs),
            lerp(growth, rise, 1 / pairs),
            (concatenate([rise, growth]) * growth).mean((2, 3), keepdims=True) + FADING * self.foretold,
            pairs,
        )


def _correlations(before: Planes, after: Planes, weight: Planes) -> Annotated[Array, "batch octaves 1 1"]:
    found = []
    for a, b in zip(*(laplacian_pyramid(picture, OCTAVES)[:-1] for picture in (before, after)), strict=True):
        aa, bb, ab = (
            (x * y * weight).mean(PIXELS, keepdims=True) + _BLANK for x, y in ((a, a), (b, b), (a, b))
        )
        found.append(ab / (aa * bb) ** 0.5)
        weight = shrink(weight, 2)
    return concatenate(found).clip(_LEAST_CORRELATION, 1)
