"""A heavy-tailed field, and the compressed values in which it is measured and damped."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS, PerClip, Verdict

_GLANCE = 5_000  # pixels, about, that tell a patchy frame; more see sparser patches, and slow every frame
_KNEE = 0.5  # of the level, from which values are compressed; lower gives faint patches more say
_HIGHEST = 1e6  # times the level; it keeps a much brighter earlier frame finite
_TAIL = 2.0  # the level over the mean, from which a tail is heavy: an exponential distribution's
_BARE = 0.2  # the share of a frame at its least value, from which it is patches on a ground


class Field(NamedTuple):
    values: Tensor
    seen: Tensor
    """1 where there was data, and 0 where a gap was filled."""
    floor: PerClip
    level: PerClip
    """The height above the floor at which the bulk of the total lies: the mean, weighted by height."""

    @classmethod
    def of(cls, values: Tensor, seen: Tensor | None) -> Self:
        seen = torch.ones_like(values) if seen is None else seen
        floor, heights, peak = _heights(values)
        heights = heights * seen
        level = peak * heights.square().sum(PIXELS, keepdim=True) / heights.sum(PIXELS, keepdim=True)
        return cls(values, seen, floor, level.where(level > 0, 1))

    def heights(self, values: Tensor) -> Tensor:
        """Return values of this field's kind as multiples of its level, above its floor."""
        return ((values - self.floor) / self.level).clamp(0, _HIGHEST)


def compress(heights: Tensor) -> Tensor:
    return (heights * (1 / _KNEE)).log1p()


def expand(compressed: Tensor) -> Tensor:
    return compressed.expm1() * _KNEE


def is_patchy(values: Tensor, seen: Tensor | None) -> Verdict:
    """Tell whether a frame has a heavy tail or a bare ground. Camera pictures seldom have either."""
    heights = _heights(sample(values, _GLANCE))[1]
    weight = torch.ones_like(heights) if seen is None else sample(seen, _GLANCE)
    count, bare, first, second = (
        (weight * term).sum(PIXELS, keepdim=True) for term in (1, heights < 1e-4, heights, heights.square())
    )
    return (second * count > _TAIL * first.square()) | (bare > _BARE * count)


def sample(planes: Tensor, count: int) -> Tensor:
    """Return about `count` pixels, evenly spread."""
    step = max(1, round((planes.shape[-2] * planes.shape[-1] / count) ** 0.5))
    return planes.detach()[..., ::step, ::step].contiguous()


def _heights(values: Tensor) -> tuple[PerClip, Tensor, PerClip]:
    """Return the least value, the values from 0 to 1, whose squares cannot overflow, and their range."""
    values = values.detach()
    floor = values.amin(PIXELS, keepdim=True)
    peak = values.amax(PIXELS, keepdim=True) - floor
    return floor, (values - floor) / peak.where(peak > 0, 1), peak
