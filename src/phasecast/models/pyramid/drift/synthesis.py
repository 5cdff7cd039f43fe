"""Draw a drifting field at each lead: damp it, give it back its range of values, and move it."""

import torch
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS
from phasecast.models.pyramid.drift.evolution import OCTAVES, Evolution
from phasecast.models.pyramid.drift.field import Field, compress, expand
from phasecast.models.pyramid.drift.histogram import areas, quantiles, remapped
from phasecast.motion import carried, sourced, travel
from phasecast.resampling import enlarge, join_octaves, shrink, smooth, split_octaves, warp

_QUICKENING = 1.4  # the power of the lead in the decay; above 1, as an error of motion adds up over steps
_PEAKS = 0.7  # of the level, above which values fade; higher keeps more heavy rain, and misplaces more
_INFLOW_CELLS = 4  # a side of the blocks whose mean stands in for what flows in unseen


class DriftSynthesis:
    """What all leads share. `velocity` is in pixels a step, on cells that are `cell` pixels apart."""

    def __init__(self, field: Field, velocity: Tensor, cell: int, evolution: Evolution) -> None:
        self._field, self._velocity, self._cell, self._evolution = field, velocity, cell, evolution
        heights = field.heights(field.values)
        self._octaves = split_octaves(torch.cat([heights, compress(heights)], 1), OCTAVES)
        self._observed = quantiles(heights, field.seen)
        self._ceiling = field.values.detach().amax(PIXELS, keepdim=True)

    def frame(self, lead: float, sharp: bool) -> Tensor:
        shift = travel(self._velocity, lead, self._cell)
        if sharp:
            values = warp(self._field.values, shift[:, None], self._cell, cubic=True)[:, 0]
        else:
            heights = self._moved(self._restored(*self._damped(lead)), shift)
            values = torch.addcmul(self._field.floor, heights, self._field.level)
        return values.clamp(self._field.floor, self._ceiling)

    def _damped(self, lead: float) -> tuple[Tensor, Tensor]:
        """Fade each band to the correlation that it will have left: of the heights, and of them compressed.

        The first is the value to expect. The second, which no lone peak sways, says better where it lies.
        """
        gains = (self._evolution.decay * -(lead**_QUICKENING)).exp()
        expected, pattern = join_octaves(self._octaves, gains).split(1, 1)
        return expected, pattern + enlarge(self._evolution.growth_after(lead), self._cell, pattern.shape)

    def _restored(self, expected: Tensor, pattern: Tensor) -> Tensor:
        """Give ordinary heights the area that they cover now, let the peaks fade, and keep the total.

        Damping alone would spread drizzle everywhere. Restoring the peaks too would put them in wrong places.
        """
        seen, observed = self._field.seen, self._observed
        wanted = torch.lerp(
            quantiles(expected, seen).relu(), observed, 1 / (1 + (observed / _PEAKS).square())
        )
        wanted = wanted.cummax(1).values
        total, left = ((heights * areas(heights)).sum(1, keepdim=True) for heights in (observed, wanted))
        wanted = wanted * (total + 1e-9) / (left + 1e-9)
        return expand(remapped(pattern, quantiles(pattern, seen), compress(wanted)))

    def _moved(self, heights: Tensor, shift: Tensor) -> Tensor:
        cell, blocks = self._cell, shrink(heights, self._cell * _INFLOW_CELLS)
        nearby = carried(enlarge(smooth(blocks), _INFLOW_CELLS, shift.shape), shift, cell)
        unseen = 1 - sourced(shift / cell, 1, shrink(self._field.seen, cell))
        nearby, unseen = enlarge(torch.cat([nearby, unseen], 1), cell, heights.shape).split(1, 1)
        return torch.lerp(warp(heights, shift[:, None], cell)[:, 0], nearby, unseen)
