"""Animated GIF."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image, ImageSequence

from phasecast.errors import InputError
from phasecast.io.clip import Source
from phasecast.io.images import flatten, open_image
from phasecast.io.pixels import as_picture
from phasecast.io.timing import recover_timing

TICK_MS = 10
# Browsers show a frame with a delay under the shortest for the default time instead.
SHORTEST_MS, DEFAULT_MS = 20, 100
LONGEST_MS = 0xFFFF * TICK_MS
MAX_SIDE = 0xFFFF
TRAILER = b";"


def read_gif(path: Path) -> Source:
    """Open a GIF as RGB frames, timed as a browser plays them."""
    with open_image(path) as image:
        size = image.size
        delays = [_delay_ms(frame) for frame in ImageSequence.Iterator(image)]
        image.load()
        if image.size != size:
            raise InputError(f"{path} is damaged: a frame lies outside its {size[0]}x{size[1]} canvas")
    seconds = np.cumsum([0, *delays[:-1]]) / 1000
    timing = recover_timing(seconds, tick=TICK_MS / 1000, rates=[Fraction(1000, delays[0])])
    shape = (len(delays), size[1], size[0], 3)
    return Source(path, shape, np.dtype(np.uint8), partial(_decode, path), timing)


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


def _delay_ms(frame: Image.Image) -> int:
    delay = int(frame.info.get("duration", 0))
    return delay if delay >= SHORTEST_MS else DEFAULT_MS


def _decode(path: Path, start: int, stop: int) -> Iterator[np.ndarray]:
    with open_image(path) as image:
        for index in range(start, stop):
            image.seek(index)
            yield flatten(image)


def _with_palette(picture: np.ndarray) -> Image.Image:
    if max(picture.shape) > MAX_SIDE:
        raise InputError(f"frames of shape {picture.shape} exceed GIF's {MAX_SIDE} pixels a side; use .npy")
    if picture.dtype == np.uint16:
        picture = np.rint(picture / 257).astype(np.uint8)
    return Image.fromarray(picture).convert("RGB").quantize()
