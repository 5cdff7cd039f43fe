"""Labelled pictures in a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GROUND, TITLE, NOTE, ACCENT = (13, 17, 23), (240, 246, 252), (145, 152, 161), (255, 176, 46)
GAP, HEADER, FONT_SIZE, OUTLINE = 8, 30, 15, 2  # pixels


class Panel(NamedTuple):
    """A picture with a `title` and a fainter `note` above it."""

    picture: np.ndarray
    title: str
    note: str = ""
    highlighted: bool = False


def side_by_side(panels: Sequence[Panel]) -> np.ndarray:
    """Return the panels in a row on a dark ground, each picture untouched."""
    width = GAP + sum(panel.picture.shape[1] + GAP for panel in panels)
    height = HEADER + max(panel.picture.shape[0] for panel in panels) + GAP
    canvas, left = Image.new("RGB", (width, height), GROUND), GAP
    for panel in panels:
        _draw(canvas, panel, left)
        left += panel.picture.shape[1] + GAP
    return np.array(canvas)


def _draw(canvas: Image.Image, panel: Panel, left: int) -> None:
    height, width = panel.picture.shape[:2]
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(FONT_SIZE)
    if panel.highlighted:
        right, bottom = left + width - 1, HEADER + height - 1
        pen.rectangle((left - OUTLINE, HEADER - OUTLINE, right + OUTLINE, bottom + OUTLINE), ACCENT)
    canvas.paste(Image.fromarray(panel.picture), (left, HEADER))
    baseline = HEADER - GAP - OUTLINE
    pen.text((left, baseline), panel.title, TITLE, font, anchor="ls")
    after_title = left + pen.textlength(panel.title, font) + GAP
    pen.text((after_title, baseline), panel.note, ACCENT if panel.highlighted else NOTE, font, anchor="ls")
