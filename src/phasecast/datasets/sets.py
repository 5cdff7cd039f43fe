"""Sets of short sequences: the papers', drawn on the fly, and those stored in a file."""

import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from phasecast.datasets.digits import draw_lin, draw_rot_lin_scale
from phasecast.datasets.mnist import load_digits
from phasecast.datasets.moving_mnist import draw_bouncing, draw_family
from phasecast.datasets.solar import HORIZON, context_frames, draw_solar
from phasecast.datasets.stored import read_sequences
from phasecast.errors import InputError

SetLike: TypeAlias = str | os.PathLike[str] | np.ndarray
Sample: TypeAlias = dict[str, np.ndarray]
"""`frames`, float32 `(time, height, width[, channel])` from 0 to 1, and whatever else is known of them."""

SET_NAMES = ("lin_1", "rot_lin_scale_2", "moving_mnist", "moving_mnist_family", "solar_N")
MOST_BODIES = 32
_ENDLESS = 2**31
_HELD_OUT = 0.1
_NARROWEST = 5  # pixels; a shorter side is taken for colours on the wrong axis
_SAMPLED = 16  # sequences that the range of floats is taken from


class SequenceSet(Protocol):
    context: int
    """The frames of each sequence that a model is shown, by the set's own protocol."""
    training: range
    validation: range
    fingerprint: Any

    def frames(self, index: int) -> np.ndarray:
        """Return float32 `(time, height, width[, channel])`."""


class _Recipe(NamedTuple):
    draw: Callable[..., Sample]
    context: int
    length: int


_OF_DIGITS = {
    "lin_1": _Recipe(draw_lin, 2, 5000),
    "rot_lin_scale_2": _Recipe(draw_rot_lin_scale, 2, 3500),
    "moving_mnist": _Recipe(draw_bouncing, 10, 10_000),
    "moving_mnist_family": _Recipe(draw_family, 10, 10_000),
}


class GeneratedSet:
    """A paper's set, as a torch-style data set. Its length is the paper's, but any index from 0 on is drawn.

    A `test` set has other sequences than the training set of the same seed, and MNIST's test digits.
    """

    def __init__(
        self, name: str, *, seed: int = 0, test: bool = False, mnist: str | os.PathLike[str] | None = None
    ) -> None:
        if name in _OF_DIGITS:
            draw, self.context, self._count = _OF_DIGITS[name]
            self._draw = partial(draw, digits=load_digits(mnist, test=test))
        elif 1 <= (bodies := _bodies(name)) <= MOST_BODIES:
            self.context, self._count = context_frames(bodies), 2000 if test else 8000
            self._draw = partial(draw_solar, bodies=bodies, frames=self.context + HORIZON)
        else:
            raise InputError(
                f"unknown set {name!r}; use {', '.join(SET_NAMES)} (N bodies, up to {MOST_BODIES})"
            )
        self.fingerprint, self._key = name, [seed, test]
        self.validation, self.training = range(_ENDLESS, 2 * _ENDLESS), range(_ENDLESS)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Sample:
        return self._draw(np.random.default_rng([*self._key, index]))

    def frames(self, index: int) -> np.ndarray:
        return self[index]["frames"]


class StoredSet:
    """Sequences `(count, time, height, width[, channel])`. Half of each is context; a tenth validates."""

    def __init__(self, sequences: np.ndarray, name: str) -> None:
        shape = sequences.shape
        fits = len(shape) in (4, 5) and min(shape[:2]) >= 3 and min(shape[2:4]) >= _NARROWEST and all(shape)
        if not fits or sequences.dtype.kind not in "buf":
            raise InputError(
                f"{name} is {sequences.dtype} of shape {shape}; expected floats or bytes of shape "
                f"(sequences, T, H, W[, C]), at least (3, 3, {_NARROWEST}, {_NARROWEST}). "
                "Put the channels last, and give a single clip as a clip and not as data"
            )
        self._sequences, self._name, self.context = sequences, name, max(2, sequences.shape[1] // 2)
        self._white = _white(sequences)
        split = len(sequences) - max(1, int(_HELD_OUT * len(sequences)))
        self.training, self.validation = range(split), range(split, len(sequences))
        self.fingerprint = [*sequences.shape, zlib.crc32(sequences[-1].tobytes())]

    def frames(self, index: int) -> np.ndarray:
        frames = self._sequences[index].astype(np.float32) / self._white
        if not np.isfinite(frames).all():
            raise InputError(f"sequence {index} of {self._name} holds NaN or infinity; fill it or drop it")
        return frames


def open_set(source: SetLike, *, seed: int = 0, mnist: str | os.PathLike[str] | None = None) -> SequenceSet:
    """Return the training set of this name, or the sequences in an array or in a `.npy` or `.npz` file."""
    if isinstance(source, np.ndarray):
        return StoredSet(source, "data")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data is of type {type(source).__name__}; give a set's name, a path or an array")
    if Path(source).suffix:
        return StoredSet(read_sequences(Path(source)), str(source))
    return GeneratedSet(str(source), seed=seed, mnist=mnist)


def _white(sequences: np.ndarray) -> float:
    """Return the value that becomes 1. The losses assume that range, and floats often run to 255."""
    if sequences.dtype.kind == "u":
        return np.iinfo(sequences.dtype).max
    sampled = (sequences[index] for index in np.linspace(0, len(sequences) - 1, _SAMPLED, dtype=int))
    return max(float(frames.max(initial=1, where=np.isfinite(frames))) for frames in sampled)


def _bodies(name: str) -> int:
    match = re.fullmatch(r"solar_([0-9]{1,4})", name)
    return int(match[1]) if match else 0
