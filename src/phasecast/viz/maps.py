"""A field as a map, with its time above it and a stepped colour bar below."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phasecast.viz.panels import FONT_SIZE, GAP, GROUND, NOTE, TITLE, Panel, side_by_side
from phasecast.viz.sizes import Size

DRY, NO_DATA = (246, 246, 246), (150, 150, 150)
_STEPS = 10
_BAR, _SWATCH, _LEAST_WIDTH = 62, 12, 440  # pixels
_STRIPE = 8  # pixels from one line of the hatching to the next
_TOP = 0.999  # of the wet values, which lie under the scale's last step


class Scale(NamedTuple):
    """The `levels` at which the colour changes. What lies under the first is left blank."""

    levels: np.ndarray
    title: str

    @classmethod
    def of_rain(cls, frame: np.ndarray, title: str) -> Self:
        """Go by 1, 2, 5, 10, up to the heaviest rain."""
        wet = frame[frame > 0]
        top = float(np.quantile(wet, _TOP)) if wet.size else 1.0
        levels = np.outer(10.0 ** (math.floor(math.log10(top)) + np.arange(-3, 1)), (1, 2, 5)).ravel()
        return cls(levels[levels <= top * (1 + 1e-6)][-9:], title)

    @classmethod
    def of_values(cls, frame: np.ndarray, title: str) -> Self:
        """Go by round, equal steps."""
        known = frame[np.isfinite(frame)]
        low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
        rough = (high - low or 1) / _STEPS
        step = next(x for x in 10.0 ** math.floor(math.log10(rough)) * np.array([1, 2, 5, 10]) if x >= rough)
        return cls(step * (math.floor(low / step) + 1 + np.arange(max(2, round((high - low) / step)))), title)

    @property
    def colours(self) -> np.ndarray:
        ramp = np.linspace(20, 250, len(self.levels)).astype(np.uint8)
        wet = cv2.applyColorMap(ramp[:, None], cv2.COLORMAP_TURBO)[:, 0, ::-1]
        return np.vstack([np.array([DRY], np.uint8), wet])


REFLECTIVITY = np.arange(5.0, 60, 5)
"""Levels in dBZ."""
PERCENT = np.array([5.0, *range(10, 100, 10)])


def field_map(
    fields: Sequence[tuple[str, np.ndarray]], valid: np.ndarray, scale: Scale, *, time: str, size: Size
) -> np.ndarray:
    """Draw titled fields side by side. No data is grey, and what is not `valid` is hatched."""
    y, x = np.indices(size[::-1])
    hatched = ((x + y) % _STRIPE == 0) & (_resized(valid, size) < 0.5)
    panels = []
    for title, field in fields:
        known = np.isfinite(field) | (field < 0)
        share = _resized(known, size)
        values = _resized(np.where(known, field.clip(-1e30), 0), size) / share.clip(1e-6)
        picture = scale.colours[np.searchsorted(scale.levels * (1 - 1e-6), values, "right")]
        picture[hatched | (share < 0.5)] = NO_DATA
        panels.append(Panel(picture, title))
    return _with_bar(side_by_side(panels), scale, time)


def _resized(field: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(field.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _with_bar(picture: np.ndarray, scale: Scale, time: str) -> np.ndarray:
    height, width = picture.shape[0], max(picture.shape[1], _LEAST_WIDTH)
    canvas = Image.new("RGB", (width, height + _BAR + FONT_SIZE + 1), GROUND)
    canvas.paste(Image.fromarray(picture))
    pen, (font, small) = ImageDraw.Draw(canvas), map(ImageFont.load_default, (FONT_SIZE, FONT_SIZE - 3))
    pen.text((GAP, height), time, TITLE, font)
    top, step = height + FONT_SIZE + GAP, (min(width, 640) - 2 * GAP) // len(scale.colours)
    for index, colour in enumerate(scale.colours.tolist()):
        pen.rectangle((GAP + index * step, top, GAP + (index + 1) * step, top + _SWATCH), tuple(colour))
    for index, level in enumerate(scale.levels, 1):
        pen.text((GAP + index * step, top + _SWATCH + 2), f"{level:.4g}", TITLE, small, anchor="ma")
    pen.text(
        (GAP, top + _SWATCH + 20), f"{scale.title}; grey: no data; hatched: flows in unseen", NOTE, small
    )
    return np.array(canvas)
