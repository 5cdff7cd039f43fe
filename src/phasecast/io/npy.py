"""NumPy's `.npy` and `.npz`: any dtype and any number of channels, exactly."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from phasecast.errors import InputError
from phasecast.io.axes import TO_NAME_AXES, Axes
from phasecast.io.choice import Choice
from phasecast.io.clip import Source
from phasecast.io.limits import check_axes
from phasecast.io.timing import Timing, stated_timing

FRAMES, TIMES = "frames", "times"  # the arrays of an archive that go by their names
_FEW_CHANNELS = 8  # a last axis this short is never taken for a frame's width


class _Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype


def read_npy(path: Path, choice: Choice) -> Source:
    """Open an array without loading it."""
    with _refusing_damage(path), path.open("rb") as file:
        header = _header(file)
        axes = _checked_axes(path, header, choice)
        np.load(path, mmap_mode="r")  # fails if the file is shorter than its header says
    shape = (axes.length, *axes.frame_shape)
    return Source(path, shape, header.dtype.newbyteorder("="), partial(_decode, path, axes))


def read_npz(path: Path, choice: Choice) -> Source:
    """Open an archive's array of frames, with its `times` if it has them."""
    with _refusing_damage(path), ZipFile(path) as archive:
        name, headers = _members(path, archive, choice)
        axes = _checked_axes(path, headers[name], choice)
        timed = TIMES in headers and headers[TIMES].shape == (axes.length,)
        timing = _timing(path, archive) if timed and headers[TIMES].dtype.kind in "iufmM" else None
    shape, dtype = (axes.length, *axes.frame_shape), headers[name].dtype.newbyteorder("=")
    return Source(path, shape, dtype, partial(_decode_member, path, f"{name}.npy", axes), timing)


def shapes_in(path: Path, choice: Choice) -> tuple[tuple[int, ...], dict[str, tuple[int, ...]]]:
    """Return the shape of the array that would be read, and by name those of an archive's others."""
    with _refusing_damage(path), path.open("rb") as file:
        if file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
            file.seek(0)
            return _header(file).shape, {}
        with ZipFile(file) as archive:
            name, headers = _members(path, archive, choice)
    return headers.pop(name).shape, {other: header.shape for other, header in headers.items()}


def fits_channels_last(shape: tuple[int, ...]) -> bool:
    """Tell whether the last of four axes is too short, beside the two before it, to be a frame's width."""
    return shape[3] <= max(_FEW_CHANNELS, min(shape[1:3]) // 2)


def write_npy(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Append frames of one shape and dtype as they come."""
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            append_frame(file, frame, index)


def append_frame(file: IO[bytes], frame: np.ndarray, index: int) -> None:
    """Add to an array of `index` frames. NumPy pads the header so that the first axis can grow in place."""
    file.seek(0)
    header = {"descr": npy.dtype_to_descr(frame.dtype), "fortran_order": False}
    npy.write_array_header_1_0(file, header | {"shape": (index + 1, *frame.shape)})
    file.seek(index * frame.nbytes, 1)
    file.write(frame.tobytes())


def write_npy_across(path: Path, steps: Iterable[Iterable[np.ndarray]], count: int, length: int) -> None:
    """Write `(count, length, ...)` from `length` steps of `count` frames each, a frame at a time."""
    start = None
    with path.open("wb") as file:
        for step, frames in enumerate(steps):
            for index, frame in enumerate(frames):
                if start is None:
                    header = {
                        "descr": frame.dtype.str,
                        "fortran_order": False,
                        "shape": (count, length, *frame.shape),
                    }
                    np.lib.format.write_array_header_1_0(file, header)
                    start = file.tell()
                file.seek(start + (index * length + step) * frame.nbytes)
                file.write(frame.tobytes())


def write_npz(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Write a compressed archive whose one array is `frames`."""
    write_archive(path, [FRAMES], zip(frames), ZIP_DEFLATED)


def write_archive(
    path: Path, names: Sequence[str], steps: Iterable[Sequence[np.ndarray]], compression: int
) -> None:
    """Write a `.npz` from a step of each array at a time. They gather on disk: a zip takes them whole."""
    with TemporaryDirectory(".partial", ".", path.parent) as folder:
        members = [Path(folder, f"{name}.npy") for name in names]
        with ExitStack() as stack:
            files = [stack.enter_context(member.open("wb")) for member in members]
            for index, step in enumerate(steps):
                for file, array in zip(files, step, strict=True):
                    append_frame(file, array, index)
        with ZipFile(path, "w", compression) as archive:
            for member in members:
                archive.write(member, member.name)


@contextmanager
def spooled(frames: Iterable[np.ndarray], folder: Path) -> Iterator[np.ndarray]:
    """Gather frames on disk, for a format that must know their number before it takes the first."""
    with TemporaryDirectory(".partial", ".", folder, ignore_cleanup_errors=True) as spool:
        write_npy(file := Path(spool) / "frames.npy", frames)
        yield np.load(file, mmap_mode="r")


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, EOFError, BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{path} is damaged or is not an array of numbers ({error})") from error


def _header(file: IO[bytes]) -> _Header:
    old = npy.read_magic(file) == (1, 0)
    return _Header(*(npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file))


def _members(path: Path, archive: ZipFile, choice: Choice) -> tuple[str, dict[str, _Header]]:
    """Return the name of the array of frames, and every array's header."""
    headers = {
        name.removesuffix(".npy"): _header(archive.open(name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    arrays = [name for name, header in headers.items() if len(header.shape) >= 3]
    return choice.pick(path, [FRAMES] if FRAMES in arrays else arrays, among=arrays, kind="arrays"), headers


def _checked_axes(path: Path, header: _Header, choice: Choice) -> Axes:
    if header.dtype.kind not in "buif":
        raise InputError(
            f"{path} holds {header.dtype} values, so it is not an array of numbers that are real"
        )
    axes = Axes.named(path, choice.axes, header.shape) if choice.axes else _plain_axes(path, header.shape)
    check_axes(path, axes)
    return axes


def _plain_axes(path: Path, shape: tuple[int, ...]) -> Axes:
    match shape:
        case (height, width, 3 | 4) if min(height, width) > 16:
            problem = "which looks like one colour image"
        case (_, 1 | 2 | 3 | 4, height, width) if min(height, width) > 8:
            problem = "which looks like channels first (TCYX)"
        case (_, _, _, _, *more) if len(more) == 1 or not (more or fits_channels_last(shape)):
            as_set, as_clip = ("NTYXC", "TZYXC") if more else ("NTYX", "TYXC")
            raise InputError(
                f"{path} has shape {shape}, which looks like a set of sequences and not one clip; save one "
                f"sequence by itself, or score them all with `phasecast evaluate --axes {as_set}`. "
                f"If it is one clip, {TO_NAME_AXES}, such as {as_clip}"
            )
        case (_, _, _) | (_, _, _, _):
            return Axes("TYXC"[: len(shape)], shape)
        case _:
            problem = "which is not a sequence of frames"
    raise InputError(
        f"{path} has shape {shape}, {problem}; save it as (T, H, W) or (T, H, W, C), or {TO_NAME_AXES}"
    )


def _timing(path: Path, archive: ZipFile) -> Timing | None:
    times = npy.read_array(archive.open(f"{TIMES}.npy"))
    if times.dtype.kind not in "mM":
        return stated_timing(path, times.astype(float))
    elapsed = times - times[0]
    if np.datetime_data(times.dtype)[0] in ("M", "Y"):
        elapsed = elapsed.astype("m8[s]")  # by their mean length, so that they are even steps
    return stated_timing(path, elapsed / np.timedelta64(1, "s"))


def _decode(path: Path, axes: Axes, start: int, stop: int) -> Iterator[np.ndarray]:
    with _refusing_damage(path):
        array = np.load(path, mmap_mode="r")
    return (axes.copy_frame(array[axes.at(step)]) for step in range(start, stop))


def _decode_member(path: Path, name: str, axes: Axes, start: int, stop: int) -> Iterator[np.ndarray]:
    with _refusing_damage(path), ZipFile(path) as archive, archive.open(name) as member:
        shape, fortran_order, dtype = _header(member)
        if fortran_order or axes.roles[0] != "T":  # each frame is spread over the whole array
            array = np.frombuffer(member.read(), dtype).reshape(shape, order="F" if fortran_order else "C")
            yield from (axes.copy_frame(array[axes.at(step)]) for step in range(start, stop))
            return
        size = prod(shape[1:]) * dtype.itemsize
        member.seek(start * size, 1)
        for _ in range(start, stop):
            yield axes.copy_frame(np.frombuffer(member.read(size), dtype).reshape(shape[1:]))
