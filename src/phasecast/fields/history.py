"""Follow a field from scan to scan: measure its flow, bridge outages, and hindcast."""

from typing import NamedTuple, Self

from phasecast.fields.evolution import FADING, Evolution
from phasecast.fields.field import Field
from phasecast.fields.flow import TINY, measured, solved, travel
from phasecast.fields.nowcast import Nowcast
from phasecast.fields.outages import blocks, clear_of, outage
from phasecast.ops import CELL, Equations, dilate, shrink, smooth, sourced, warp
from phasecast.ops.arrays import (
    PIXELS,
    PerClip,
    Planes,
    Steps,
    Vectors,
    chosen,
    concatenate,
    floats,
    lerp,
    possible,
    zeros,
)

_MOST_MISSED = 4  # steps that an outage is bridged for; after that the rain has ended
_WHOLE = 0.8  # of the rain, from which an outage spoils the whole scan
_LARGER = 250_000, 5_000_000  # pixels, past each of which flow is measured at half the size again
_PATCH = 0.5  # how sharp the forecast is that fills an outage, and is then damped again
_SWERVE = 0.1  # pixels a step, the least error of the velocity


class History(NamedTuple):
    """All that is kept from one scan to the next."""

    field: Field
    cell: int
    equations: Equations
    velocity: Vectors
    """The steady flow, in pixels a step, on cells that are `cell` pixels apart."""
    swerve: PerClip
    """How far the newest pair's own flow was from it."""
    evolution: Evolution
    missed: Planes
    """The steps for which each cell has been out, and filled by a forecast."""
    guessed: Planes
    """1 where that was before any flow was known. Elsewhere the next scan can be held against it."""
    late: PerClip
    """The steps from `field` to the last of the empty or repeated scans after it."""

    @classmethod
    def first(cls, field: Field) -> Self:
        cell = CELL * 2 ** sum(field.seen.shape[-2] * field.seen.shape[-1] > most for most in _LARGER)
        none = 0 * shrink(field.seen, cell)
        equations, velocity, zero = (
            zeros(none, 5, *none.shape[2:]),
            concatenate([none, none]),
            none[..., :1, :1],
        )
        return cls(field, cell, equations, velocity, zero, Evolution.empty(none), none, none, zero)

    def nowcast(self) -> Nowcast:
        return Nowcast(self.field, self.velocity, self.cell, self.evolution)

    def ahead(self, lead: float) -> Steps:
        """Return the steps from `field` to a lead."""
        return lead + self.late if possible(self.late > 0) else lead

    def extended(self, later: Field, elapsed: Steps, given: Vectors | None = None) -> Self:
        """Take in a scan that came `elapsed` steps after the last. A `given` velocity outranks its flow."""
        earlier, cell, scale, steps = self.field, self.cell, self.cell // CELL, self.late + elapsed
        before, after = later.compressed(earlier), later.compressed(later)
        small = [smooth(shrink(picture, scale)) for picture in (before, after)]
        both, usable = shrink(earlier.seen * later.seen, scale), clear_of(self.guessed)
        equations, shift = measured(small[0], small[1], both * blocks(usable, CELL, both))

        (rain, lost), (_, back) = outage(earlier, later, shift, cell), outage(later, earlier, -shift, cell)
        lost = lost * (self.missed + steps <= _MOST_MISSED)
        if possible(lost + back > 0):
            usable = usable * clear_of(floats(lost + back > 0))
            equations, shift = measured(small[0], small[1], both * blocks(usable, CELL, both))

        equations = concatenate([equations[:, :3], equations[:, 3:] / steps]) + FADING * self.equations
        velocity = solved(equations, shift / steps) * scale if given is None else given
        swerve = _mean((shift * scale / steps - velocity) ** 2, rain * usable) ** 0.5 + _SWERVE
        shift = travel(velocity, steps, cell)
        weight = later.seen * sourced(shift, cell, earlier.seen) * blocks(usable, cell, after)
        moved = warp(before, shift, cell, cubic=True)
        evolution = self.evolution.extended(moved, after, weight, shift, cell, steps)

        void = _is_zero(later.seen) | (_mean(lost, rain) > _WHOLE)
        if possible((lost > 0) & ~void):
            patch = Nowcast(earlier, velocity, cell, evolution).frame(steps, _PATCH)
            gap = blocks(dilate(lost), cell, after) * (after * later.seen == 0)
            later = Field.of(lerp(later.values, patch, gap), lerp(later.seen, earlier.seen, gap))
        missed, guessed = (
            lost * (self.missed + steps),
            lost * ((self.evolution.pairs == 0) | (self.guessed > 0)),
        )
        new = type(self)(later, cell, equations, velocity, swerve, evolution, missed, guessed, 0 * steps)

        # A repeated scan is a stale one, unless nothing has moved for long, or ever.
        repeated = _is_zero(abs(after - before))
        stale = repeated & (steps <= _MOST_MISSED) & (self.evolution.pairs > 0)
        first = self.first(later)._replace(velocity=0 * velocity if given is None else given)
        new = chosen((repeated & ~stale) | _is_zero(earlier.seen), first, new)
        return chosen(void | stale, self._replace(late=steps), new)


def _is_zero(planes: Planes) -> PerClip:
    return planes.sum(PIXELS, keepdims=True) == 0


def _mean(values: Planes, weight: Planes) -> PerClip:
    return (values * weight).mean(PIXELS, keepdims=True) / (weight.mean(PIXELS, keepdims=True) + TINY)
