"""Draw an advected field at each lead: damp it, give it back its range of values, and move it."""

from phasecast.fields.evolution import OCTAVES, Evolution
from phasecast.fields.field import Field, compress, expand
from phasecast.fields.histogram import quantiles, remapped, rising, total
from phasecast.fields.streamlines import carried, travel
from phasecast.ops import collapse, enlarge, laplacian_pyramid, shrink, smooth, sourced, warp
from phasecast.ops.arrays import PIXELS, Planes, Vectors, clamp, concatenate, detached, lerp, namespace

_QUICKENING = 1.4  # the power of the lead in the decay; above 1, as an error of motion adds up over steps
_PEAKS = 0.7  # of the level, above which values fade; higher keeps more heavy rain, and misplaces more
_INFLOW_CELLS = 4  # a side of the blocks whose mean stands in for what flows in unseen


class Nowcast:
    """What all leads share. `velocity` is in pixels a step, on cells that are `cell` pixels apart."""

    def __init__(self, field: Field, velocity: Vectors, cell: int, evolution: Evolution) -> None:
        self._field, self._velocity, self._cell, self._evolution = field, velocity, cell, evolution
        heights = field.heights(field.values)
        self._bands = laplacian_pyramid(concatenate([heights, compress(heights)]), OCTAVES)
        self._observed = quantiles(heights, field.seen)
        self._ceiling = namespace(heights).amax(detached(field.values), PIXELS, keepdims=True)

    def frame(self, lead: float, sharp: float) -> Planes:
        field, shift = self._field, travel(self._velocity, lead, self._cell)
        values = warp(field.values, shift, self._cell, cubic=True) if sharp else 0
        if sharp < 1:
            faded = field.floor + self._moved(self._restored(*self._damped(lead)), shift) * field.level
            values = lerp(faded, values, sharp) if sharp else faded
        return clamp(values, field.floor, self._ceiling)

    def _damped(self, lead: float) -> tuple[Planes, Planes]:
        """Fade each band to the correlation that it will have left: of the heights, and of them compressed.

        The first is the value to expect. The second, which no lone peak sways, says better where it lies.
        """
        decay = self._evolution.decay
        both = collapse(self._bands, namespace(decay).exp(decay * -(lead**_QUICKENING)))
        return both[:, :1], both[:, 1:] + enlarge(self._evolution.growth_after(lead), self._cell, both.shape)

    def _restored(self, expected: Planes, pattern: Planes) -> Planes:
        """Give ordinary heights the area that they cover now, let the peaks fade, and keep the total.

        Damping alone would spread drizzle everywhere. Restoring the peaks too would put them in wrong places.
        """
        seen, observed = self._field.seen, self._observed
        wanted = rising(lerp(quantiles(expected, seen).clip(0), observed, 1 / (1 + (observed / _PEAKS) ** 2)))
        wanted = wanted * (total(observed) + 1e-9) / (total(wanted) + 1e-9)
        return expand(remapped(pattern, quantiles(pattern, seen), compress(wanted)))

    def _moved(self, heights: Planes, shift: Vectors) -> Planes:
        cell, blocks = self._cell, shrink(heights, self._cell * _INFLOW_CELLS)
        nearby = carried(enlarge(smooth(blocks), _INFLOW_CELLS, shift.shape), shift, cell)
        unseen = 1 - sourced(shift / cell, 1, shrink(self._field.seen, cell))
        nearby, unseen = (enlarge(cells, cell, heights.shape) for cells in (nearby, unseen))
        return lerp(warp(heights, shift, cell), nearby, unseen)
