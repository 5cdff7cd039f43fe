"""The size at which frames are shown, and which of them."""

import math

import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height in pixels."""


def shown_size(shape: tuple[int, ...], *, least: int, most: float = math.inf, aspect: float = 1) -> Size:
    """Return even sides, as video needs, with square pixels and the longer side from `least` to `most`.

    `shape` is that of a frame, whose pixels are `aspect` times as wide as high.
    """
    height, width = shape[1:3] if len(shape) == 4 else shape[:2]
    longer = max(width * aspect, height)
    scale = min(math.ceil(least / longer), most / longer)
    across, down = (2 * math.ceil(round(side * scale) / 2) or 2 for side in (width * aspect, height))
    return across, down


def spread(count: int, most: int) -> list[int]:
    """Return up to `most` of `count` indices, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """Average where it shrinks, and keep pixels crisp where it grows by a whole factor."""
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
