"""Choose an output's format from its name, and write it without losing anything."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.clip import Clip
from phasecast.io.destinations import check_file, check_folder, check_not_input, inputs_of, names_folder
from phasecast.io.folders import atomic_frames, frame_name
from phasecast.io.grids.reader import check_name, require_libraries
from phasecast.io.grids.writer import Timeline, check_leads, timeline_of, write_labelled, write_netcdf
from phasecast.io.hdr import tone_map
from phasecast.io.labelled import frame_values, is_dataset, is_labelled, split_frames
from phasecast.io.names import as_path
from phasecast.io.npy import write_npy, write_npz
from phasecast.io.pixels import as_picture
from phasecast.io.suffixes import ANIMATIONS, TIFFS
from phasecast.io.video.writer import MUXERS, write_video

SUFFIXES = (*MUXERS, ".gif", *ANIMATIONS, *TIFFS, ".nc", ".npy", ".npz")
DEFAULT_RATE = Fraction(10)  # slow enough to follow a short forecast that has no timing of its own
SLOWEST_RATE = Fraction(1, 10**4)  # a much longer frame overflows the clock of an MP4 file


def write(
    path: str | os.PathLike[str],
    frames: Iterable[ArrayLike],
    *,
    like: Clip | None = None,
    rate: Fraction | float | None = None,
    leads: Sequence[float] | None = None,
    overwrite: bool = False,
) -> None:
    """Stream frames to `path`, which appears whole or not at all.

    The extension picks the format; none, or an existing directory, means a folder with a file to a frame.
    TIFF, NetCDF and NumPy hold the frames exactly. The others take grey or RGB, as uint8, uint16 or floats
    in [0, 1].

    Args:
        frames: An array, a clip, any iterable of frames, or a `DataArray`. NetCDF also takes a `Dataset`.
        like: The clip whose rate, pixel aspect, colour, calibration or grid the output keeps, and which is
            never replaced. By default `frames`, if that is a clip.
        rate: Frames a second. By default that of `like`, or 10.
        leads: For NetCDF's times, the steps by which each frame follows `like`. By default 1, 2, 3, ...
        overwrite: Whether an existing output may be replaced.
    """
    if like is None and isinstance(frames, Clip):
        like = frames
    check_destination(path, like=like, leads=leads, overwrite=overwrite)
    check_not_input(Path(path), [], _files_behind(frames))
    timeline = timeline_of(frames, like, leads)
    if names_folder(path):
        _write_folder(Path(path), _uniform(frames), like, timeline)
        return
    with atomic_path(path) as draft:
        grid = None if like is None else like.grid
        if Path(path).suffix.lower() != ".nc":
            _write_file(draft, Path(path), _uniform(frames), like, rate)
        elif is_labelled(frames) or is_dataset(frames):
            write_labelled(draft, frames, grid=grid)
        else:
            write_netcdf(draft, _uniform(frames), grid=grid, timeline=timeline)


def check_destination(
    path: str | os.PathLike[str],
    *,
    like: Clip | None = None,
    leads: Sequence[float] | None = None,
    overwrite: bool = False,
) -> None:
    """Raise the `InputError` that `write` would raise for this destination, before any work is done."""
    target = as_path(path)
    suffix = target.suffix.lower()
    if not isinstance(like, Clip | None):
        raise InputError(f"like is of type {type(like).__name__}; expected a clip from phasecast.read")
    if (_frame_suffix(like) if names_folder(path) else suffix) == ".nc":
        require_libraries(target)
        check_name(target)
        if leads is not None:
            check_leads(leads, like)
    if names_folder(path):
        check_folder(target, _frame_suffix(like), inputs_of(like), overwrite=overwrite)
        return
    if suffix not in SUFFIXES:
        raise InputError(
            f"{path} cannot be written as {target.suffix}; use {', '.join(SUFFIXES)}, or no extension for a "
            "folder of PNGs"
        )
    check_file(target, inputs_of(like), overwrite=overwrite)


def usual_suffix(clip: Clip) -> str:
    """Return the extension of a format that holds frames like those of `clip`, with what describes them."""
    if clip.grid is not None:
        return ".nc"
    if clip.calibration is not None:
        return ".ome.tif" if clip.calibration.ome else ".tif"
    if clip.dtype not in (np.uint8, np.uint16) or clip.shape[3:] not in ((), (1,), (3,)):
        try:
            as_picture(clip[-1])
        except InputError:
            return ".npy"
    return ".mp4"


def _write_file(
    draft: Path, path: Path, frames: Iterator[np.ndarray], like: Clip | None, rate: Fraction | float | None
) -> None:
    suffix, played = path.suffix.lower(), output_rate(rate, like)
    if suffix in (".npy", ".npz"):
        (write_npy if suffix == ".npy" else write_npz)(draft, frames)
    elif suffix in TIFFS:
        from phasecast.io.tiff.writer import write_tiff

        timed = rate is not None or (like is not None and like.rate is not None)
        ome, calibration = path.stem.lower().endswith(".ome"), None if like is None else like.calibration
        write_tiff(draft, frames, ome=ome, rate=played if timed else None, like=calibration)
    elif suffix in MUXERS:
        write_video(draft, frames, muxer=MUXERS[suffix], rate=video_rate(played), like=like)
    elif suffix == ".gif":
        from phasecast.io.gif import write_gif

        write_gif(draft, _untagged(frames, like), rate=played)
    else:
        from phasecast.io.animation import write_animation

        write_animation(draft, _untagged(frames, like), suffix=suffix, rate=played)


def _write_folder(folder: Path, frames: Iterator[np.ndarray], like: Clip | None, timeline: Timeline) -> None:
    from phasecast.io.images import write_png

    suffix, grid = _frame_suffix(like), None if like is None else like.grid
    with atomic_frames(folder, suffix) as draft:
        for index, frame in enumerate(_untagged(frames, like)):
            file = draft / frame_name(index, suffix)
            if grid is None:
                write_png(file, frame)
            else:
                write_netcdf(file, iter([frame]), grid=grid, timeline=timeline, start=index)


def _untagged(frames: Iterator[np.ndarray], like: Clip | None) -> Iterator[np.ndarray]:
    """Return frames for a format that has no way to say that they are HDR."""
    return (tone_map(frame, None if like is None else like.colour) for frame in frames)


def _frame_suffix(like: Clip | None) -> str:
    return ".png" if like is None or like.grid is None else ".nc"


def _files_behind(frames: object) -> list[Path]:
    if isinstance(frames, Clip):
        return inputs_of(frames)
    source = (
        getattr(frames, "encoding", {}).get("source") if is_labelled(frames) or is_dataset(frames) else None
    )
    return [Path(source)] if source else []


def output_rate(rate: Fraction | float | None, like: Clip | None) -> Fraction:
    """Return the frames a second that an output plays at."""
    if rate is None:
        return (like.rate if like is not None else None) or DEFAULT_RATE
    if not SLOWEST_RATE <= rate <= 1e6:
        raise InputError(f"rate={rate} is not a frame rate; give 0.0001 to 1,000,000 frames a second")
    if isinstance(rate, Fraction):
        return rate
    ntsc = Fraction(round(rate * 1.001) * 1000, 1001)  # 29.97 is short for 30000/1001
    return ntsc if math.isclose(rate, ntsc, rel_tol=2e-4) else Fraction(float(rate)).limit_denominator(10**4)


def video_rate(rate: Fraction) -> Fraction:
    """Return a rate that video can hold: daily or monthly frames play as untimed ones do."""
    return rate if rate >= SLOWEST_RATE else DEFAULT_RATE


def _uniform(frames: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Yield `frames` as arrays, having checked that there are some and that all are alike."""
    if is_dataset(frames):
        raise InputError("frames is a Dataset, which only a .nc file holds; pick one of its variables")
    if not np.iterable(frames):
        raise InputError(
            f"frames is of type {type(frames).__name__}; expected an array, a clip or an iterable"
        )
    expected = None
    for index, given in enumerate(split_frames(frames) if is_labelled(frames) else frames):
        frame = frame_values(given) if is_labelled(given) else np.asarray(given)
        found = f"{frame.dtype} of shape {frame.shape}"
        if frame.ndim not in (2, 3, 4) or not frame.size or frame.dtype.kind not in "buif":
            raise InputError(f"frame {index} is {found}; expected real numbers of shape (H, W) or (H, W, C)")
        expected = expected or found
        if found != expected:
            raise InputError(f"frame {index} is {found}, but those before it are {expected}")
        yield frame
    if expected is None:
        raise InputError("there are no frames to write")
