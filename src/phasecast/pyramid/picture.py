"""A frame as flow is measured on it: one plane, at the working size."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops import CELL, shrink, smooth, to_planes
from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    chosen,
    constant,
    detached,
    floats,
    kernels,
    namespace,
    possible,
    zeros,
)
from phasecast.ops.vectors import sampled

_DULL = 0.2  # of the variance along the best mix of channels; a mean that shows less gives way to that mix
_WEIGHTS = 5, 6, 4  # just uneven enough to tell pure colours apart. Luma's would drown a dye in blue


class Picture(NamedTuple):
    grey: Planes
    """Nearly the mean of the frame's channels, shrunk by `scale`."""
    scale: int
    whole: Planes | None
    """1 for each cell that had data throughout and 0 for the others, unless all are known to."""
    hue: Annotated[Array, "batch channel 1 1"]
    """The mix that takes the mean's place where only hue tells things apart, and otherwise zeros."""

    @classmethod
    def of(cls, frame: Planes, seen: Planes | None, scale: int, hue: Planes | None = None) -> Self:
        """Take the `hue` of the picture before, or find the frame's own."""
        hue, weights = _hue(detached(frame)) if hue is None else hue, grey_weights(frame.shape[1])
        total = kernels(frame).sum_channels(frame, weights)
        if frame.shape[1] > 1 and possible(by_hue := abs(hue).sum(1, keepdims=True) > 0):
            total = chosen(by_hue, (to_planes(frame) * hue).sum(1, keepdims=True), total)
        # Detail that aliases seems to move the wrong way, so it goes before flow is measured.
        grey = (shrink(smooth(total), scale) if scale > 1 else total) * (1 / sum(weights))
        return cls(grey, scale, None if seen is None else floats(shrink(seen, CELL * scale) > 0.999), hue)

    @property
    def is_brightness(self) -> PerClip:
        return abs(self.hue).sum(1, keepdims=True) == 0

    def whole_cells(self) -> Planes:
        return namespace(self.grey).ones_like(shrink(self.grey, CELL)) if self.whole is None else self.whole


def grey_weights(channels: int) -> tuple[int, ...]:
    return (_WEIGHTS * channels)[:channels] if channels > 1 else (1,)


def _hue(frame: Planes) -> Planes:
    """Return the channels' principal component, by power iteration, if their mean is dull beside it."""
    xp, values, channels = namespace(frame), floats(sampled(frame)), frame.shape[1]
    if channels == 1:
        return zeros(values, 1, 1, 1)
    values = values - values.mean(2, keepdims=True)
    values = values / (xp.amax(abs(values), (1, 2), keepdims=True) + 1e-30)
    mix = constant(_uneven, values, channels)
    for _ in range(4):
        mix = values @ (values.mT @ mix)
        mix = mix / (xp.sqrt((mix * mix).sum(1, keepdims=True)) + 1e-30)
    best, mean = (((x * values).sum(1) ** 2).sum(1) for x in (mix, channels**-0.5))
    return (mix * channels**0.5 * (mean < _DULL * best)[:, None, None])[..., None]


def _uneven(channels: int) -> np.ndarray:
    return np.cos(np.arange(channels) * 2.4)[:, None]
