"""The mean frame over all the places where each sprite may be."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import irfft2, next_fast_len, rfft2

_SLICES = 8  # of the range of brightness; an overlap is too bright by at most a quarter of one
_RIPPLE = 1e-5  # what the Fourier transform may leave where there is nothing


class PositionDistribution(NamedTuple):
    """The probability `(y, x)` of each place for the first pixel of an image, from `corner` `(x, y)` on."""

    corner: np.ndarray
    probability: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray, probability: np.ndarray) -> Self:
        """Gather `places` `(count, 2)`. One that lies between pixels is shared among them."""
        floors = np.floor(places).astype(int)
        corner, fractions = floors.min(0), places - floors
        table = np.zeros((np.ptp(floors, axis=0) + 2)[::-1], np.float32)
        for side in np.ndindex(2, 2):
            shares = np.where(side, fractions, 1 - fractions).prod(1)
            np.add.at(table, tuple((floors - corner + side).T[::-1]), probability * shares)
        return cls(corner, table)

    def likeliest(self) -> "PositionDistribution":
        row, column = np.unravel_index(self.probability.argmax(), self.probability.shape)
        return PositionDistribution(self.corner + np.array([column, row]), np.ones((1, 1), np.float32))


def expected_frame(
    sprites: Sequence[tuple[np.ndarray, PositionDistribution]], shape: tuple[int, ...]
) -> np.ndarray:
    """Return `(y, x, channel)` for signed images from -1 to 1, of which the strongest shows in an overlap."""
    frame = np.zeros(shape, np.float32)
    for channel in range(shape[2]):
        for sign in (1, -1):
            planes = [(sign * image[..., channel], where) for image, where in sprites]
            if planes := [(plane, where) for plane, where in planes if plane.max() > 0]:
                frame[..., channel] += sign * _expected_maximum(planes, shape[:2])
    return frame


def _expected_maximum(
    sprites: Sequence[tuple[np.ndarray, PositionDistribution]], size: tuple[int, ...]
) -> np.ndarray:
    """E[max] is the integral over levels of 1 - P(every sprite stays below), for independent sprites."""
    below = np.ones((_SLICES, *size), np.float32)
    for plane, (corner, probability) in sprites:
        slices = (_SLICES * plane - np.arange(_SLICES, dtype=np.float32)[:, None, None]).clip(0, 1)
        above = _convolved(slices, probability)
        start, stop = (np.clip(end, 0, size) for end in (corner[::-1], corner[::-1] + above.shape[1:]))
        part = above[:, *map(slice, start - corner[::-1], stop - corner[::-1])]
        if (stop > start).all():
            below[:, *map(slice, start, stop)] *= 1 - part * (part > _RIPPLE)
    return 1 - below.mean(0)


def _convolved(planes: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    # scipy.signal has this, and takes longer to import than a hundred forecasts do.
    height, width = np.add(planes.shape[1:], kernel.shape) - 1
    size = next_fast_len(int(height), real=True), next_fast_len(int(width), real=True)
    return irfft2(rfft2(planes, size) * rfft2(kernel, size), size)[:, :height, :width]
