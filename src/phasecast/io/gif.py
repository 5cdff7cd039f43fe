"""Frames as an animated GIF."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from phasecast.errors import InputError
from phasecast.io.pixels import as_picture, in_eight_bits

TICK_MS = 10
SHORTEST_MS, LONGEST_MS = 20, 0xFFFF * TICK_MS  # browsers ignore a shorter delay
MAX_SIDE = 0xFFFF
TRAILER = b";"


def write_gif(path: Path, frames: Iterable[np.ndarray], *, rate: Fraction) -> None:
    """Write a looping GIF with a palette for each frame.

    It is put together block by block, because `Image.save` holds all frames and merges equal ones.
    """
    ticks = min(max(float(1000 / rate), SHORTEST_MS), LONGEST_MS) / TICK_MS
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            image = _with_palette(as_picture(frame))
            if index == 0:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            delay = (round((index + 1) * ticks) - round(index * ticks)) * TICK_MS  # rounding must not add up
            file.writelines(GifImagePlugin.getdata(image, duration=delay, include_color_table=True))
        file.write(TRAILER)


def _with_palette(picture: np.ndarray) -> Image.Image:
    if max(picture.shape) > MAX_SIDE:
        raise InputError(f"frames of shape {picture.shape} exceed GIF's {MAX_SIDE} pixels a side; use .npy")
    image = Image.fromarray(in_eight_bits(picture))
    if image.mode == "L":
        return image.convert("P")  # a grey palette, with every level
    return image.quantize(method=Image.Quantize.MEDIANCUT)  # exact up to 256 colours, unlike the octree
