"""Changes of exposure or of light over the whole frame, as a gain and an offset between two pictures."""

from typing import Annotated, NamedTuple, Self

from phasecast.ops import CELL, inside, shrink, standardised, warp
from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    Vectors,
    concatenate,
    detached,
    floats,
    kernels,
    namespace,
    possible,
    zeros,
)
from phasecast.ops.vectors import middle, sampled
from phasecast.pyramid.picture import grey_weights

_ONE_SIDED = 0.5  # the mean sign of the cells' changes, from which the light is looked at
_EXPLAINED = 0.4  # of the median squared change, which a change of light must leave at the most
_BLOCK = 4  # cells a side; over so many, the error of moving whole cells averages out
_TOLERANCE = 50.0  # median squared residuals, at which a block's say has fallen to a quarter
_FAINT = 2e-3  # of the contrast; smaller changes are rounding
_MOST_GAIN = 4.0  # beyond it, one of the pictures is blank
_UNTOUCHED = 0.1  # of the greatest change in a channel's mean, under which a channel has stayed as it was
_TREND = 3  # changes in a row that make a trend; fewer would take flicker for one
_FARTHEST = 16.0  # steps for which a trend is continued


class Light(NamedTuple):
    """The latest changes, newest first: `later = earlier * exp(log_gains) + offsets`."""

    log_gains: Planes
    offsets: Planes
    drifts: Planes
    """What each did to the mean."""
    lit: Annotated[Array, "batch channel 1 1"]
    """1 for each channel that the newest touched, and 0 for one such as alpha, or a dye that lasts."""
    tints: Annotated[Array, "batch channel 1 1"]
    """What it added to each of those, beyond the offset."""

    @classmethod
    def steady(cls, channels: Planes) -> Self:
        none = zeros(channels, _TREND, 1, 1)
        return cls(none, none, none, 1 + 0 * channels, 0 * channels)

    @property
    def changed(self) -> PerClip:
        return self.drifts[:, :1] != 0

    def extended(self, earlier: Planes, later: Planes, shift: Vectors, allowed: PerClip) -> Self:
        """Add the change between two grey pictures, whose cells are expected to have moved by `shift`."""
        change = _change(detached(earlier), detached(later), detached(shift))
        changes = (concatenate([x * allowed, old[:, :-1]]) for x, old in zip(change, self[:3], strict=True))
        return type(self)._make([*changes, *self[3:]])

    def shared_out(self, earlier: Planes, later: Planes) -> Self:
        """Find what the newest change did to each channel. What motion did to all their means cancels."""
        if later.shape[1] == 1 or not possible(self.changed):
            return self
        before, after = (floats(sampled(detached(x))).mean(2)[..., None, None] for x in (earlier, later))
        xp, moved = namespace(later), abs(after - before)
        lit = floats(moved >= _UNTOUCHED * xp.amax(moved, 1, keepdims=True))
        added = after - before * xp.exp(self.log_gains[:, :1])
        weights = grey_weights(later.shape[1])
        to_grey = kernels(added).sum_channels(added, weights) / sum(weights)
        return self._replace(lit=lit, tints=(added - to_grey) * self.changed)

    def applied(self, earlier: Planes) -> Planes:
        """Return the grey or the channels of the frame before the newest, in the newest's light."""
        if not possible(self.changed):
            return earlier
        lit, tints = (1, 0) if earlier.shape[1] == 1 else (self.lit, self.tints)
        return (
            earlier * namespace(earlier).exp(self.log_gains[:, :1] * lit)
            + (self.offsets[:, :1] + tints) * lit
        )

    def ahead(self, steps: PerClip) -> tuple[Planes, Planes] | None:
        """Return each channel's gain and offset that a steady trend will have made, unless there is none."""
        xp = namespace(steps)
        least, most = (pick(self.drifts, 1, keepdims=True) for pick in (xp.amin, xp.amax))
        if not possible(least * xp.sign(most) > 0):
            return None
        share = xp.where(most > 0, least, -most).clip(0) / (abs(least + most) * 0.5 + 1e-30)
        steps = steps.clip(0.0, _FARTHEST) * share**2 * self.lit
        rate, offset = (changes.mean(1, keepdims=True) for changes in self[:2])
        rate, offset = rate.clip(-0.3, 0.1), offset + self.tints
        return xp.exp(rate * steps), offset * steps * xp.exp(rate * (steps - 1) * 0.5)


def _change(earlier: Planes, later: Planes, shift: Vectors) -> list[PerClip]:
    """Match the mean and the variance of the blocks that agree. Blur would bias a slope, but not those."""
    xp, travel = namespace(later), shift * (1 / CELL)
    change = shrink(shrink(later, CELL) - warp(shrink(earlier, CELL), travel, 1), _BLOCK)
    if not possible(one_sided := abs(xp.sign(change).mean((2, 3), keepdims=True)) > _ONE_SIDED):
        return [zeros(later, 1, 1, 1)] * 3
    pair, contrast, centre = standardised(earlier, later)
    means, squares = shrink(pair, CELL), shrink(pair * pair, CELL)
    before = warp(concatenate([means[:, :1], squares[:, :1]]), travel, 1)
    moments = concatenate([before, means[:, 1:], squares[:, 1:], inside(shift, CELL, later.shape)])
    moments = sampled(shrink(moments, _BLOCK))
    before, after, seen = moments[:, :1], moments[:, 2:3], moments[:, 4:] ** 4 + 1e-3
    squared = (after - before - middle(after - before)) ** 2
    for _ in range(3):
        say = seen / (1 + squared / (_TOLERANCE * middle(squared) + 1e-6)) ** 2
        overall = (moments * say).sum(2, keepdims=True) / say.sum(2, keepdims=True)
        variances = (overall[:, 1:4:2] - overall[:, 0:4:2] ** 2).clip(0) + 1e-6
        gain = xp.sqrt(variances[:, 1:] / variances[:, :1])
        offset, drift = overall[:, 2:3] - gain * overall[:, :1], overall[:, 2:3] - overall[:, :1]
        squared = (after - gain * before - offset) ** 2
    explains = (middle(squared) < _EXPLAINED * middle((after - before) ** 2)) & (abs(drift) > _FAINT)
    plausible = (gain < _MOST_GAIN) & (gain > 1 / _MOST_GAIN)
    holds, gain = floats(one_sided & (explains & plausible)[..., None]), gain[..., None]
    offset = offset[..., None] * contrast + centre * (1 - gain)
    return [xp.log(gain) * holds, offset * holds, drift[..., None] * contrast * holds]
