"""Optical flow as finished pictures: on one scale, faded by confidence, and with a legend."""

import math
from collections.abc import Iterable

import numpy as np

from phasecast.viz.arrows import arrow_length, with_arrows
from phasecast.viz.legends import Legend
from phasecast.viz.panels import GROUND, TITLE
from phasecast.viz.sizes import Size, resized
from phasecast.viz.wheel import colour_motion

Field = tuple[np.ndarray, np.ndarray]
"""A shift (H, W, 2) and its confidence (H, W), or both with planes first."""

_CONFIDENT = 0.5
_FAST_PERCENTILE = 99.5  # lower gives the usual motion more colour, and saturates small fast things
_SLOWEST_SCALE = 0.2  # pixels a step; on a finer scale the noise of a still scene would look like motion
_ROUND_NUMBERS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)


def speed_scale(fields: Iterable[Field]) -> float:
    """Return a round speed that nearly all the confident shifts of each field stay under."""
    fastest = _SLOWEST_SCALE
    for shift, confidence in fields:
        if (speeds := np.linalg.norm(shift[confidence > _CONFIDENT], axis=-1)).size:
            fastest = max(fastest, float(np.percentile(speeds, _FAST_PERCENTILE)))
    unit = 10 ** math.floor(math.log10(fastest))
    return next(number * unit for number in _ROUND_NUMBERS if number * unit >= 0.95 * fastest)


class WheelPainter:
    """Paints fields in the Middlebury wheel's colours, which fade to grey where they are unsure."""

    def __init__(self, size: Size, full_speed: float) -> None:
        self._size, self._full_speed, self._legend = size, full_speed, Legend.for_video(size)
        self._legend.wheel(full_speed)
        ramp = colour_motion(np.full((1, 64, 2), (1, 0)), confidence=np.linspace(0, 1, 64)[None])
        self._legend.ramp(ramp[0], "confidence", "0 to 1")

    def paint(self, field: Field) -> np.ndarray:
        shift, confidence = surest_plane(field)
        colours = colour_motion(shift, full_speed=self._full_speed, confidence=confidence)
        return self._legend.under(resized(colours, self._size))


class ArrowPainter:
    """Paints fields as arrows over their frames, which fade away where they are unsure."""

    def __init__(self, size: Size, full_speed: float, aspect: float = 1) -> None:
        self._size, self._full_speed, self._aspect = size, full_speed, aspect
        self._legend = Legend.for_video(size)
        self._legend.arrow(arrow_length(size), full_speed)
        self._legend.ramp(np.linspace(GROUND, TITLE, 64).round(), "confidence", "0 to 1")

    def paint(self, field: Field, picture: np.ndarray) -> np.ndarray:
        images = (resized(image, self._size) for image in (picture, *surest_plane(field)))
        return self._legend.under(with_arrows(*images, full_speed=self._full_speed, aspect=self._aspect))


def surest_plane(field: Field) -> Field:
    """Return a field with no planes: each pixel takes the one that is most confident there."""
    shift, confidence = field
    if confidence.ndim == 2:
        return field
    best = confidence.argmax(0)[None, ..., None]
    return np.take_along_axis(shift, best, 0)[0], confidence.max(0)
