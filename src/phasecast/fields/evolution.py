"""Hindcasting: how the newest frame differs from the one before, once that has drifted with the flow."""

from typing import Annotated, NamedTuple, Self

from phasecast.fields.flow import TINY, carried, widely
from phasecast.ops import laplacian_pyramid, shrink, smooth, smooth_widely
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
_QUICKENING = 1.5  # the power of the lead in the decay; above 1, as an error of motion adds up over steps
_MOST_LASTING = 0.75  # the share of growth left after a step, at most; higher trusts a trend for longer
_LEAST_CORRELATION = 0.01
_CALM = 0.1  # of the mean energy, under which a cell decays as the field does
_BLANK = 1e-12  # energy; a band with none counts as lasting


class Evolution(NamedTuple):
    """Running means over the pairs of frames."""

    decay: Annotated[Array, "batch octaves 1 1"]
    """How fast each band loses its correlation: minus its logarithm, a step."""
    growth: Planes
    """How much the compressed values round each cell rise in a step. It travels with them."""
    misses: Planes
    """Round each cell, the squared error of the hindcast, and the energy of the detail. They travel too."""
    foretold: Annotated[Array, "batch 2 1 1"]
    """Sums of that growth times the rise which came next, and of its square."""
    pairs: PerClip
    """How many pairs the means rest on, the older ones counting for less."""

    @classmethod
    def empty(cls, cells: Planes) -> Self:
        """Return that of a field which never changes."""
        shapes = (OCTAVES, 1, 1), (1, *cells.shape[2:]), (2, *cells.shape[2:]), (2, 1, 1), (1, 1, 1)
        return cls(*(zeros(cells, *shape) for shape in shapes))

    def correlation_after(self, lead: Steps) -> Annotated[Array, "batch octaves 1 1"]:
        return namespace(self.decay).exp(self.decay * -(lead**_QUICKENING))

    def unrest(self) -> Planes:
        """Return by how many doublings each cell decays faster than the field, as showers by a front do."""
        shares = widely(self.misses / (self.misses.mean((2, 3), keepdims=True) + TINY), 2) + _CALM
        return namespace(shares).log2(shares[:, :1] / shares[:, 1:]).clip(-0.7, 1)

    def growth_after(self, lead: Steps) -> Planes:
        """Return the rise to expect, if growth goes on dying away at the rate that it has so far."""
        lasting = (self.foretold[:, :1] / (self.foretold[:, 1:] + _BLANK)).clip(0, _MOST_LASTING)
        return self.growth * (lasting * (1 - lasting**lead) / (1 - lasting))

    def extended(
        self, moved: Planes, after: Planes, weight: Planes, shift: Vectors, cell: int, elapsed: Steps
    ) -> Self:
        """Add a pair of compressed frames, the earlier one `moved` by `shift`, where they have `weight`."""
        error, detail = (after - moved) * weight, (after - smooth_widely(smooth_widely(after))) * weight
        rise, growth = smooth(shrink(error, cell)) / elapsed, carried(self.growth, shift, cell)
        misses = concatenate([shrink(error * error, cell) / elapsed, shrink(detail * detail, cell)])
        say = (after * weight).sum(PIXELS, keepdims=True) / (after.sum(PIXELS, keepdims=True) + TINY)
        pairs = self.pairs * FADING + say
        share = say / (pairs + TINY)
        return type(self)(
            lerp(self.decay, -namespace(rise).log(_correlations(moved, after, weight)) / elapsed, share),
            lerp(growth, rise, share),
            lerp(carried(self.misses, shift, cell), misses, share),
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
