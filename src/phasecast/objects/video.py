"""A clip as the layer finders read it."""

from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from phasecast.objects.levels import FAINT, Range, level_and_noise

FOOTAGE = 0.09
"""The share of the range that footage must differ by, since codecs and light leave more than noise does."""
_SIGNIFICANT = 5.0  # deviations of the noise; fewer let specks through, more lose dim objects
_FINEST = np.array([1, -2, 1]) / 6**0.5  # passes white noise at its own strength
_PAIRS = 6  # of consecutive frames that the noise is measured on
# A stuck pixel is among this share of the darkest or brightest, and changes by less than this of its excess.
_RARE, _STUCK = 1e-3, 0.05
_GLARING = 4  # times that such pixels must widen the range before they are clipped


class Film:
    """Frames `(time, y, x, channel)` in any units, read as float32 from 0 to 1. They are stored as given."""

    def __init__(self, frames: np.ndarray, times: np.ndarray, span: Range | None = None) -> None:
        self._frames, self.times, self.range = frames, times, span or Range.of(frames)
        self.shape, self._clips = frames.shape[1:], False

    @classmethod
    def without_glare(cls, frames: np.ndarray, times: np.ndarray) -> Self:
        """Clip a few hot or dead pixels, which would raise every threshold above the objects."""
        least, most = frames.min(0).astype(np.float32), frames.max(0).astype(np.float32)
        low, middle, high = np.quantile(most, [_RARE, 0.5, 1 - _RARE], method="nearest")
        live = most - least > _STUCK * np.abs(most - middle)
        low, high = least[live].min(initial=low), most[live].max(initial=high)
        glaring = 0 < _GLARING * (high - low) < most.max() - least.min()
        film = cls(frames, times, Range(float(low), float(high)) if glaring else None)
        film._clips = glaring
        return film

    def to_unit(self, frames: np.ndarray) -> np.ndarray:
        """Read any frames as it reads its own."""
        return self.range.to_unit(frames).clip(0, 1) if self._clips else self.range.to_unit(frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int | slice | np.ndarray | tuple) -> np.ndarray:
        return self.to_unit(self._frames[index])

    def spread(self, count: int) -> np.ndarray:
        """Return up to `count` indices, evenly spread from the first frame to the last."""
        return np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a still pixel from frame to frame."""
        changes = (grey(self[index] - self[index - 1]) for index in self.spread(_PAIRS)[1:])
        # Only the finest detail counts, or a picture that moves as a whole would pass for noise.
        finest = (cv2.sepFilter2D(change, -1, _FINEST, _FINEST) for change in changes)
        return max((level_and_noise(each)[1] for each in finest), default=0.0) * (self.shape[2] / 2) ** 0.5

    @cached_property
    def threshold(self) -> float:
        """The least difference that means something."""
        return max(FAINT, _SIGNIFICANT * self.noise)

    @cached_property
    def is_footage(self) -> bool:
        """Whether it was filmed and not drawn. A codec may freeze most pixels, but leaves faint changes."""
        change = distance(self[0], self[-1])
        return bool(self.noise > FAINT or (change > 0).sum() > 1.2 * grown(change > FOOTAGE, 1).sum())


def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the root mean square difference over the last axis, which holds the channels."""
    return np.sqrt(grey(np.square(first - second)))


def grey(image: np.ndarray) -> np.ndarray:
    return image @ np.full(image.shape[-1], 1 / image.shape[-1], np.float32)


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """Dilate a mask by a disc, or erode it if `pixels` is negative."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.astype(np.uint8), disc).view(bool)


def solid(mask: np.ndarray, gap: int) -> np.ndarray:
    """Bridge gaps of up to twice `gap` pixels, and fill what is then enclosed."""
    closed = grown(grown(mask, gap), -gap).view(np.uint8)
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED).view(bool)


def number_blobs(mask: np.ndarray) -> np.ndarray:
    """Label connected shapes from 1."""
    return cv2.connectedComponents(mask.view(np.uint8))[1]


def nearest(labels: np.ndarray) -> np.ndarray:
    """Spread labels over the pixels that have none."""
    return labels[*ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)]
