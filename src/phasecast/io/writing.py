"""Choose an output's format from its name, and write it without losing anything."""

import math
import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.clip import Clip
from phasecast.io.gif import write_gif
from phasecast.io.images import FRAME_NAME, list_images, write_images
from phasecast.io.npy import write_npy
from phasecast.io.video.writer import MUXERS, write_video

SUFFIXES = (*MUXERS, ".gif", ".npy")
DEFAULT_RATE = Fraction(10)  # slow enough to follow a short forecast that has no timing of its own
TO_REPLACE = "pass overwrite=True (--overwrite)"


def write(
    path: str | os.PathLike[str],
    frames: Iterable[ArrayLike],
    *,
    like: Clip | None = None,
    rate: Fraction | float | None = None,
    overwrite: bool = False,
) -> None:
    """Stream `(H, W)` or `(H, W, C)` frames to `path`, which appears whole or not at all.

    The extension picks the format; none, or an existing directory, means a folder of PNGs. `.npy` holds
    the frames exactly. The others take grey or RGB, as uint8, uint16 or floats in [0, 1].

    Args:
        like: the clip whose rate, pixel aspect and colour the output keeps, and which is never replaced.
            By default `frames`, if that is a clip.
        rate: frames a second. By default that of `like`, or 10.
        overwrite: whether an existing output may be replaced.
    """
    if like is None and isinstance(frames, Clip):
        like = frames
    check_destination(path, like=like, overwrite=overwrite)
    rate = _output_rate(rate, like)
    stream, suffix = _uniform(frames), Path(path).suffix.lower()
    if _names_folder(path):
        write_images(Path(path), stream)
        return
    with atomic_path(path) as draft:
        if suffix == ".npy":
            write_npy(draft, stream)
        elif suffix == ".gif":
            write_gif(draft, stream, rate=rate)
        else:
            write_video(draft, stream, muxer=MUXERS[suffix], rate=rate, like=like)


def check_destination(
    path: str | os.PathLike[str], *, like: Clip | None = None, overwrite: bool = False
) -> None:
    """Raise the `InputError` that `write` would raise for this destination, before any work is done."""
    target = Path(path)
    _check_writable(target)
    replaced = _replaced_in_folder(target) if _names_folder(path) else _replaced_file(target)
    if like is not None and any(_same_file(like.path, file) for file in (target, *replaced)):
        raise InputError(f"writing {target} would replace the input; choose another name")
    if like is not None and like.pixel_aspect != 1 and target.suffix.lower() == ".webm":
        # Only the container could hold it, and PyAV has no way to set it there.
        raise InputError(f"{target} cannot keep the input's pixel aspect of {like.pixel_aspect}; use .mp4")
    if replaced and not overwrite:
        raise InputError(f"{replaced[0]} already exists; {TO_REPLACE} to replace it")


def _names_folder(path: str | os.PathLike[str]) -> bool:
    return Path(path).is_dir() or not Path(path).suffix or os.fspath(path).endswith(("/", os.sep))


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _check_writable(path: Path) -> None:
    try:
        folder = path if path.is_dir() else path.resolve().parent
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error
    if not folder.is_dir():
        raise InputError(f"{path} cannot be written: the folder {folder} does not exist; create it first")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written: the folder {folder} is read-only")


def _replaced_file(path: Path) -> list[Path]:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path} cannot be written as {path.suffix}; use {', '.join(SUFFIXES)}, or no extension for a "
            "folder of PNGs"
        )
    return [path] if path.exists() else []


def _replaced_in_folder(folder: Path) -> list[Path]:
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, so it cannot be a folder of PNGs; choose another name")
    images = list_images(folder)
    for image in images:
        if not FRAME_NAME.fullmatch(image.name):
            raise InputError(f"{folder} holds other images, such as {image.name}; choose another folder")
    return images


def _output_rate(rate: Fraction | float | None, like: Clip | None) -> Fraction:
    if rate is None:
        return (like.rate if like is not None else None) or DEFAULT_RATE
    if not 1e-4 <= rate <= 1e6:
        raise InputError(f"rate={rate} is not a frame rate; give 0.0001 to 1,000,000 frames a second")
    if isinstance(rate, Fraction):
        return rate
    ntsc = Fraction(round(rate * 1.001) * 1000, 1001)  # 29.97 is short for 30000/1001
    return ntsc if math.isclose(rate, ntsc, rel_tol=2e-4) else Fraction(float(rate)).limit_denominator(10**4)


def _uniform(frames: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Yield `frames` as arrays, having checked that there are some and that all are alike."""
    expected = None
    for index, frame in enumerate(map(np.asarray, frames)):
        found = f"{frame.dtype} of shape {frame.shape}"
        if frame.ndim not in (2, 3) or not frame.size or frame.dtype.kind not in "buif":
            raise InputError(f"frame {index} is {found}; expected real numbers of shape (H, W) or (H, W, C)")
        expected = expected or found
        if found != expected:
            raise InputError(f"frame {index} is {found}, but those before it are {expected}")
        yield frame
    if expected is None:
        raise InputError("there are no frames to write")
