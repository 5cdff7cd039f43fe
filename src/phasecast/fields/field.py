"""A heavy-tailed field, and the compressed values in which it is measured and damped."""

from typing import NamedTuple, Self

from phasecast.ops.arrays import PIXELS, PerClip, Planes, clamp, detached, namespace

_GLANCE = 5_000  # pixels, about, that tell a patchy frame; more see sparser patches, and slow every frame
_KNEE = 0.5  # of the level, from which values are compressed; lower gives faint patches more say
_HIGHEST = 1e6  # times the level; it keeps a much brighter earlier frame finite
_TAIL = 2.0  # the level over the mean, from which a tail is heavy: an exponential distribution's
_BARE = 0.2  # the share of a frame at its least value, from which it is patches on a ground


class Field(NamedTuple):
    values: Planes
    seen: Planes
    """1 where there was data, and 0 where a gap was filled."""
    floor: PerClip
    level: PerClip
    """The height above the floor at which the bulk of the total lies: the mean, weighted by height."""

    @classmethod
    def of(cls, values: Planes, seen: Planes | None) -> Self:
        xp = namespace(values)
        seen = xp.ones_like(values) if seen is None else seen
        floor, heights, peak = _heights(values)
        heights = heights * seen
        total = heights.sum(PIXELS, keepdims=True)
        level = peak * ((heights * heights).sum(PIXELS, keepdims=True) / total.clip(1e-30))
        return cls(values, seen, floor, xp.where(level > 0, level, 1))

    def heights(self, values: Planes) -> Planes:
        """Return values of this field's kind as multiples of its level, above its floor."""
        return clamp((values - self.floor) / self.level, 0, _HIGHEST)

    def heights_of(self, other: Self) -> Planes:
        """Return another frame's heights, as evidence: no gradient passes."""
        return self.heights(detached(other.values))


def compress(heights: Planes) -> Planes:
    return namespace(heights).log1p(heights * (1 / _KNEE))


def expand(compressed: Planes) -> Planes:
    return namespace(compressed).expm1(compressed) * _KNEE


def is_patchy(values: Planes, seen: Planes | None) -> PerClip:
    """Tell whether a frame has a heavy tail or a bare ground. Camera pictures seldom have either."""
    heights = _heights(sample(values, _GLANCE))[1]
    weight = namespace(values).ones_like(heights) if seen is None else sample(seen, _GLANCE)
    count, bare, first, second = (
        (weight * term).sum(PIXELS, keepdims=True) for term in (1, heights < 1e-4, heights, heights**2)
    )
    return (second * count > _TAIL * first**2) | (bare > _BARE * count)


def sample(planes: Planes, count: int) -> Planes:
    """Return about `count` pixels, evenly spread."""
    step = max(1, round((planes.shape[-2] * planes.shape[-1] / count) ** 0.5))
    return detached(planes)[..., ::step, ::step]


def _heights(values: Planes) -> tuple[PerClip, Planes, PerClip]:
    """Return the least value, the values from 0 to 1, whose squares cannot overflow, and their range."""
    xp, values = namespace(values), detached(values)
    floor = xp.amin(values, PIXELS, keepdims=True)
    peak = xp.amax(values, PIXELS, keepdims=True) - floor
    return floor, (values - floor) / xp.where(peak > 0, peak, 1), peak
