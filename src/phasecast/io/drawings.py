"""Pictures that were drawn of a clip, and share neither its size, its colours nor its grid."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.clip import Clip
from phasecast.io.destinations import check_file, check_folder, inputs_of, names_folder
from phasecast.io.hdr import tone_map
from phasecast.io.images import write_png
from phasecast.io.pixels import in_eight_bits
from phasecast.io.suffixes import ANIMATIONS
from phasecast.io.video.writer import MUXERS
from phasecast.io.writing import DEFAULT_RATE, write

STILL = ".png"
SUFFIXES = (*MUXERS, ".gif", *ANIMATIONS, STILL)
_WATCHABLE = (1, 120)  # frames a second; a time-lapse or a high-speed camera lies outside


def check_drawings(path: str | Path, source: Clip, *, overwrite: bool) -> None:
    """Refuse a destination that holds no pictures, or whose writing would lose something."""
    if names_folder(path):
        check_folder(Path(path), STILL, inputs_of(source), overwrite=overwrite)
    elif Path(path).suffix.lower() in SUFFIXES:
        check_file(Path(path), inputs_of(source), overwrite=overwrite)
    else:
        raise InputError(f"{path} is no format for pictures; use {', '.join(SUFFIXES)}, or a folder")


def write_drawings(path: str | Path, pictures: Iterable[np.ndarray], *, rate: Fraction) -> None:
    """Write to a destination that `check_drawings` has passed. A PNG file takes one picture."""
    if is_still(path):
        (picture,) = pictures
        with atomic_path(path) as draft:
            write_png(draft, picture)
    else:
        write(path, pictures, rate=rate, overwrite=True)


def is_still(path: str | Path) -> bool:
    return Path(path).suffix.lower() == STILL and not names_folder(path)


def watchable_rate(clip: Clip) -> Fraction:
    rate = clip.rate
    return rate if rate is not None and _WATCHABLE[0] <= rate <= _WATCHABLE[1] else DEFAULT_RATE


def for_screen(frame: np.ndarray, like: Clip) -> np.ndarray:
    """Return a frame of a video in 8-bit sRGB, and a measurement as it is."""
    return frame if like.colour is None else in_eight_bits(tone_map(frame, like.colour))
