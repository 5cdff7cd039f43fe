"""Arrays that hold a set of short sequences, as `phasecast generate` writes them, and not one clip."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phasecast.errors import InputError
from phasecast.io.choice import Choice
from phasecast.io.clip import Clip, Source
from phasecast.io.coding import recoded
from phasecast.io.npy import TIMES, fits_channels_last, read_npy, read_npz, shapes_in

_TIME_FIRST = (20, 10_000, 64, 64)  # the shape of mnist_test_seq.npy, the standard Moving MNIST test set
_READERS = {".npy": read_npy, ".npz": read_npz}


class Sequences(NamedTuple):
    """A set's sequences end to end in one `clip`, each of `length` frames."""

    clip: Clip
    length: int


def read_set(path: Path, choice: Choice) -> Sequences | None:
    """Open a set lazily, or return None for anything else. Among `choice.axes`, N counts the sequences."""
    if (read := _READERS.get(path.suffix.lower())) is None or not path.is_file():
        return None
    shape, others = shapes_in(path, choice)
    roles = choice.axes.upper() if choice.axes else _plain_roles(path, shape, others)
    if "N" not in roles:
        return None
    if sorted(roles) != sorted("NTYXC"[: len(shape)]) or len(shape) not in (4, 5):
        raise InputError(
            f"axes={choice.axes!r} does not fit {path}, of shape {shape}; give a letter to each axis: "
            "N sequences, T time, Y, X and any C channels"
        )
    # The readers step along T and keep Z within a step, so each of their steps is a whole sequence.
    source = read(path, choice._replace(axes=roles.replace("T", "Z").replace("N", "T")))
    count, length, *frame = (shape[roles.index(role)] for role in "NTYXC" if role in roles)
    decode = partial(_decode, source, (length, *frame))
    joined = replace(source, shape=(count * length, *frame), decode=decode, timing=None)
    return Sequences(Clip(recoded(joined, choice)), length)


def is_time_first(path: Path, shape: tuple[int, ...]) -> bool:
    """Know `mnist_test_seq.npy` by its shape or, if it has been cut down, by its name and its 20 frames."""
    return shape == _TIME_FIRST or (path.stem == "mnist_test_seq" and len(shape) == 4 and shape[0] == 20)


def _plain_roles(path: Path, shape: tuple[int, ...], others: dict[str, tuple[int, ...]]) -> str:
    """Return a set's axes, or none where the array is a clip or could as well be one."""
    if others.get(TIMES) == shape[:1]:
        return ""
    match shape:
        case _ if is_time_first(path, shape):
            return "TNYX"
        case (_, length, height, width) if length > 4 and not fits_channels_last(shape):
            return "NTYX" if length < min(height, width) or length != height == width else ""
        case (count, _, _, _, _) if any(other[:1] == (count,) for other in others.values()):
            return "NTYXC"  # with facts of each sequence; by itself it may be a stack of planes
    return ""


def _decode(source: Source, shape: tuple[int, ...], start: int, stop: int) -> Iterator[np.ndarray]:
    first, skipped = divmod(start, shape[0])
    sequences = (step.reshape(shape) for step in source.decode(first, (stop - 1) // shape[0] + 1))
    return islice(chain.from_iterable(sequences), skipped, skipped + stop - start)
