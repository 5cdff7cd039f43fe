"""Stored axes in any order, to and from frames: `(H, W)`, `(H, W, C)` or, with planes, `(Z, H, W, C)`."""

from math import prod
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from phasecast.errors import InputError

ORDER = "TZYXC"
TO_NAME_AXES = "name its axes with axes= (--axes)"


class Axes(NamedTuple):
    """An array's `shape`, and its axes' `roles`: T time, Z planes, Y rows, X columns and C channels.

    Several axes of planes count as one, and so do several of channels. Without T the array is one frame.
    """

    roles: str
    shape: tuple[int, ...]

    @classmethod
    def named(cls, path: Path, letters: str, shape: tuple[int, ...]) -> Self:
        """Take the roles from the user."""
        roles = letters.upper()
        counted = roles.count("T") <= 1 and roles.count("Y") == roles.count("X") == 1
        if len(roles) != len(shape) or not set(roles) <= set(ORDER) or not counted:
            raise InputError(
                f"axes={letters!r} does not fit {path}, of shape {shape}; give a letter to each axis: "
                "T time, Z planes, C channels, and one Y and one X"
            )
        return cls(roles, shape)

    @property
    def length(self) -> int:
        return self.size("T")

    @property
    def frame_shape(self) -> tuple[int, ...]:
        sizes = tuple(map(self.size, "ZYXC"))
        return sizes if sizes[0] > 1 else sizes[1:] if "C" in self.roles else sizes[1:3]

    def size(self, role: str) -> int:
        return prod(size for given, size in zip(self.roles, self.shape, strict=True) if given == role)

    def lasting(self, length: int) -> Self:
        """Return these axes with only `length` steps of time."""
        sizes = zip(self.roles, self.shape, strict=True)
        return self._replace(shape=tuple(length if role == "T" else size for role, size in sizes))

    def at(self, step: int | slice) -> tuple[int | slice, ...]:
        """Return the index that picks `step` along time."""
        return tuple(step if role == "T" else slice(None) for role in self.roles)

    def to_frame(self, step: np.ndarray) -> np.ndarray:
        """Return one step of the stored array as a frame."""
        return step.transpose(self._order).reshape(self.frame_shape)

    def copy_frame(self, step: np.ndarray) -> np.ndarray:
        """Return that frame in memory of its own, in the machine's byte order."""
        return np.array(self.to_frame(step), step.dtype.newbyteorder("="), order="C")

    def from_frames(self, frames: np.ndarray) -> np.ndarray:
        """Undo `to_frame` for each of `frames`. Time stays first."""
        stored = [size for role, size in zip(self.roles, self.shape, strict=True) if role != "T"]
        split = frames.reshape(len(frames), *(stored[axis] for axis in self._order))
        return split.transpose(0, *np.argsort(self._order) + 1)

    @property
    def _order(self) -> list[int]:
        roles = self.roles.replace("T", "")
        return sorted(range(len(roles)), key=lambda axis: ORDER.index(roles[axis]))


def usual_axes(shape: tuple[int, ...]) -> Axes:
    """Return the axes of a frame as phasecast holds it."""
    return Axes({2: "YX", 3: "YXC", 4: "ZYXC"}[len(shape)], shape)
