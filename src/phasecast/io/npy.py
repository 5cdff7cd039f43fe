"""NumPy's `.npy`: any dtype and any number of channels, exactly."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from phasecast.errors import InputError
from phasecast.io.clip import Source
from phasecast.io.limits import check_frame_size


def read_npy(path: Path) -> Source:
    """Open an array of shape `(T, H, W)` or `(T, H, W, C)` without loading it."""
    array = _map(path)
    if array.dtype.kind not in "buif":
        raise InputError(f"{path} holds {array.dtype} values, but frames are real numbers")
    _check_layout(path, array.shape)
    check_frame_size(path, height=array.shape[1], width=array.shape[2])
    dtype = array.dtype.newbyteorder("=")
    return Source(path, array.shape, dtype, partial(_decode, path, dtype))


def write_npy(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Append frames of one shape and dtype as they come."""
    with path.open("wb") as file:
        for count, frame in enumerate(frames, start=1):
            # NumPy pads the header so that the first axis can grow in place.
            file.seek(0)
            header = {"descr": dtype_to_descr(frame.dtype), "fortran_order": False}
            write_array_header_1_0(file, header | {"shape": (count, *frame.shape)})
            file.seek((count - 1) * frame.nbytes, 1)
            file.write(frame.tobytes())


def _map(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged or is not an array of numbers ({error})") from error


def _check_layout(path: Path, shape: tuple[int, ...]) -> None:
    match shape:
        case (height, width, 3 | 4) if min(height, width) > 16:
            problem = "which looks like one colour image"
        case (_, 1 | 2 | 3 | 4, height, width) if min(height, width) > 8:
            problem = "which looks like channels first"
        case (_, _, _) | (_, _, _, _) if all(shape):
            return
        case _:
            problem = "which is not a sequence of frames"
    raise InputError(f"{path} has shape {shape}, {problem}; save it as (T, H, W) or (T, H, W, C)")


def _decode(path: Path, dtype: np.dtype, start: int, stop: int) -> Iterator[np.ndarray]:
    for frame in _map(path)[start:stop]:
        yield np.array(frame, dtype, order="C")
