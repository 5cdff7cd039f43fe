"""A heavy-tailed field, and the compressed values in which it is measured and damped."""

import math
from typing import NamedTuple, Self

import numpy as np

from phasecast.ops.arrays import (
    PIXELS,
    Array,
    PerClip,
    Planes,
    clamp,
    constant,
    detached,
    floats,
    gather,
    lerp,
    namespace,
    sort,
)

_GLANCE = 5_000  # pixels, about, that find the dry ground; more are slower and hardly more exact
_KNEE = 0.25  # of the level, from which values are compressed; lower gives faint patches more say
_HIGHEST = 1e6  # times the level; it keeps a much brighter earlier frame finite
_GROUND = 0.05  # the share of a frame that must have one value for it to be the dry ground


class Field(NamedTuple):
    values: Planes
    seen: Planes
    """1 where there was data, and 0 where a gap was filled or a value lay under the floor."""
    floor: PerClip
    level: PerClip
    """The height above the floor at which the bulk of the total lies: the mean, weighted by height."""

    @classmethod
    def of(cls, values: Planes, seen: Planes | None) -> Self:
        xp, values = namespace(values), floats(values)
        seen = xp.ones_like(values) if seen is None else seen
        floor = _floor(detached(values), seen)
        heights = detached(values) - floor
        peak, seen = xp.amax(heights, PIXELS, keepdims=True), seen * (heights >= 0)
        heights = heights * seen / xp.where(peak > 0, peak, 1)  # so that squares cannot overflow
        total = heights.sum(PIXELS, keepdims=True)
        level = peak * ((heights * heights).sum(PIXELS, keepdims=True) / total.clip(1e-30))
        return cls(values, seen, floor, xp.where(level > 0, level, 1))

    def heights(self, values: Planes) -> Planes:
        """Return values of this field's kind as multiples of its level, above its floor."""
        return clamp((values - self.floor) / self.level, 0, _HIGHEST)

    def compressed(self, other: Self) -> Planes:
        """Return another frame's compressed heights, as evidence: no gradient passes."""
        return compress(self.heights(detached(other.values)))


def compress(heights: Planes) -> Planes:
    return namespace(heights).log1p(heights * (1 / _KNEE))


def expand(compressed: Planes) -> Planes:
    return namespace(compressed).expm1(compressed) * _KNEE


def quantiles(picture: Planes, seen: Planes, shares: Array, count: int) -> Array:
    """Return `(batch, share)` quantiles of about `count` of the pixels that were seen."""
    xp, step = namespace(picture), max(1, round((math.prod(picture.shape[2:]) / count) ** 0.5))
    values, seen = (detached(x)[..., ::step, ::step].reshape(len(x), -1) for x in (picture, seen))
    last = (seen.sum(1, keepdims=True) - 1).clip(0)
    ordered, places = sort(xp.where(seen > 0, values, math.inf)), last * shares
    ordered = xp.where(ordered < math.inf, ordered, 0)
    return lerp(gather(ordered, places), gather(ordered, xp.minimum(places + 1, last)), places % 1)


def _floor(values: Planes, seen: Planes) -> PerClip:
    """Return the dry ground's value, else the least. What lies under a ground is noise, or marks no data."""
    xp = namespace(values)
    steps = quantiles(values, seen, constant(np.arange, values, 0.01, 1, _GROUND), _GLANCE)[..., None, None]
    least = xp.amin(values, PIXELS, keepdims=True)
    ground = xp.where(steps[:, :1] == steps[:, 1:2], steps[:, :1], least)
    return xp.where((steps == 0).sum(1, keepdims=True) > 1, 0, ground)
