"""Draw an advected field at each lead: damp it, move it, and give it back its range of values."""

import numpy as np

from phasecast.fields.evolution import OCTAVES, Evolution
from phasecast.fields.field import Field, compress, expand
from phasecast.fields.flow import TINY, carried, travel, widely
from phasecast.fields.histogram import Quantiles, histogram, remapped, rising, total
from phasecast.ops import collapse, enlarge, laplacian_pyramid, pad, pooled, shrink, sourced, warp, weighted
from phasecast.ops.arrays import PIXELS, Planes, Steps, Vectors, clamp, constant, detached, lerp, namespace

_PEAKS = 0.7  # of the level, above which values fade; higher keeps more heavy rain, and misplaces more
_MARGIN = 32  # cells beyond the frame over which its edge fades into its mean
_INFLOW = 0.8  # of the rain nearby, which is expected of unseen places; higher draws it out further
_ANCHORED = (
    0.5  # of the wide pattern, which stays over its coast or its hills while the cells in it turn over
)
_GROWN = 0.6  # growth that stays in its place, beside that which travels
_CELLS = 2  # the octave, about 8 pixels wide, whose fading stands for that turnover


class Nowcast:
    """`velocity` is in pixels a step, on cells that are `cell` pixels apart."""

    def __init__(self, field: Field, velocity: Vectors, cell: int, evolution: Evolution) -> None:
        self.field, self.velocity, self.cell, self.evolution = field, velocity, cell, evolution
        heights = field.heights(field.values)
        self._plain, self.bands = (laplacian_pyramid(x, OCTAVES) for x in (heights, compress(heights)))
        self.observed, self._seen = histogram(heights, field.seen), shrink(field.seen, cell)
        self._ceiling = namespace(heights).amax(detached(field.values), PIXELS, keepdims=True)

    def frame(self, lead: Steps, sharp: float = 0.0) -> Planes:
        """Return the forecast. `sharp` goes from the field that is expected, 0, to the one that was seen."""
        age = lead * (1 - sharp) + 1e-9  # for which it has been fading; the power of 0 has no gradient
        pattern = self.pattern(age)
        return self.values(
            self.arrived(pattern, lead, age), histogram(pattern, self.field.seen), self._wanted(age)
        )

    def pattern(self, age: Steps) -> Planes:
        """Return compressed heights, each band faded to the correlation that it will have left, and grown."""
        left, size = self.evolution.correlation_after(age), self.field.seen.shape
        damped, further = collapse(self.bands, left), collapse(self.bands, left * left)
        damped = lerp(damped, further, enlarge(self.evolution.unrest(), self.cell, size))
        return damped + enlarge(self.evolution.growth_after(age), self.cell, size)

    def arrived(self, pattern: Planes, lead: Steps, age: Steps) -> Planes:
        """Move a pattern, and add the growth that belongs to the place."""
        return self.moved(pattern, lead, age, _GROWN * self.around(self.evolution.growth_after(age), 2))

    def moved(self, planes: Planes, lead: Steps, age: Steps, added: Planes = 0) -> Planes:
        """Warp, and let in from where nothing was seen the mean of an area as wide as that is far."""
        cell, shift, cells = self.cell, travel(self.velocity, lead, self.cell), shrink(planes, self.cell)
        sums = pad(weighted(cells, self._seen), _MARGIN)
        sums = pooled(sums * constant(_within, sums, *cells.shape[2:]))
        beyond = carried(sums[:, :1] / (sums[:, 1:] + TINY), pad(shift, _MARGIN), cell)
        known = (2 * sourced(shift / cell, 1, self._seen)).clip(max=1)  # a gap's rim was filled well enough
        inflow = beyond[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN] * (_INFLOW * (1 - known))
        anchored = _ANCHORED * (1 - self.evolution.correlation_after(age)[:, _CELLS : _CELLS + 1])
        added = (
            added + inflow + anchored * self.around(cells - carried(cells, shift, cell) * known - inflow, 4)
        )
        known, added = (enlarge(x, cell, planes.shape) for x in (known, added))
        return warp(planes, shift, cell, cubic=True) * known + added

    def around(self, cells: Planes, block: int) -> Planes:
        """Return the mean of the cells that were seen, over about `block` of them to each side."""
        return widely(cells * self._seen, block) / (widely(self._seen, block) + 1e-3)

    def values(self, pattern: Planes, old: Quantiles, heights: Quantiles) -> Planes:
        """Return a pattern in the field's units, with its `old` quantiles taken to those `heights`."""
        floor, level = self.field.floor, self.field.level
        return clamp(floor + expand(remapped(pattern, old, compress(heights))) * level, floor, self._ceiling)

    def _wanted(self, age: Steps) -> Quantiles:
        """Give ordinary heights the area that they cover now, let the peaks fade, and keep the total.

        Damping alone would spread drizzle everywhere. Restoring the peaks too would put them in wrong places.
        """
        expected = histogram(collapse(self._plain, self.evolution.correlation_after(age)), self.field.seen)
        wanted = rising(lerp(expected.clip(0), self.observed, 1 / (1 + (self.observed / _PEAKS) ** 2)))
        return wanted * (total(self.observed) + 1e-9) / (total(wanted) + 1e-9)


def _within(rows: int, columns: int) -> np.ndarray:
    return np.pad(np.ones((rows, columns)), _MARGIN)
