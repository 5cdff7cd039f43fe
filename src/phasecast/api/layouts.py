"""The caller's containers and axis orders, to and from the models' (batch, channel, height, width)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from phasecast.api.limits import check_frame_size, check_result_size
from phasecast.errors import InputError
from phasecast.io.labelled import frame_values, is_labelled
from phasecast.ops.arrays import Planes, as_tensor, is_tensor

if TYPE_CHECKING:
    import torch
    from torch import Tensor

Array: TypeAlias = Any
"""A NumPy array, a tensor or a `DataArray`, whichever the caller gave."""

# An axis this short, opposite a longer one where channels belong, is taken for misplaced channels.
COLOUR_CHANNELS = 4


@dataclass(frozen=True)
class ArrayLayout:
    """NumPy frames of shape (H, W) or (H, W, C), or (Z, H, W, C), whose planes go as a batch."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def __str__(self) -> str:
        return f"a {self.dtype} array of shape {self.shape}"

    def check(self) -> None:
        if len(self.shape) not in (2, 3, 4) or 0 in self.shape:
            raise InputError(
                f"a frame is {self}; expected (H, W) or (H, W, C), so that a sequence is (T, H, W) or "
                "(T, H, W, C), or (Z, H, W, C) for planes; batches go as tensors"
            )
        if self.dtype.kind not in "biuf" or self.dtype.itemsize > 8:
            raise InputError(f"a frame is {self}; expected integers or floats of up to 64 bits; use astype")
        if len(self.shape) > 2 and self.shape[-3] <= COLOUR_CHANNELS < self.shape[-1]:
            raise InputError(
                f"a frame is {self}, which looks channels-first; NumPy frames are (H, W, C), "
                "so use np.moveaxis(frames, -3, -1)"
            )
        if self.shape[1] in (3, 4) and self.shape[0] > COLOUR_CHANNELS and len(self.shape) == 2:
            raise InputError(
                f"a frame is {self}, which looks like one row of a colour image; "
                "give a sequence (T, H, W, C) of at least two frames"
            )
        check_frame_size(*self._batch_shape[1:])

    @property
    def channels(self) -> int:
        return self.shape[-1] if len(self.shape) > 2 else 1

    def copy_in(self, frame: np.ndarray) -> Tensor:
        return as_tensor(self.copy_planes(frame))

    def copy_planes(self, frame: np.ndarray) -> np.ndarray:
        """Return a (Z, C, H, W) view of a private, channels-last copy."""
        copy = frame.astype(f"={self.dtype.kind}{self.dtype.itemsize}", order="C")
        return copy.reshape(*self._batch_shape, -1).transpose(0, 3, 1, 2)

    def copy_out(self, frame: Planes) -> np.ndarray:
        return self._view(frame).astype(self.dtype, order="C")

    def stack(self, frames: Iterable[Planes], count: int) -> np.ndarray:
        check_result_size(count, self.shape, self.dtype.itemsize)
        result = np.empty((count, *self.shape), self.dtype)
        for index, frame in enumerate(frames):
            result[index] = self._view(frame)
        return result

    def one_plane(self, dtype: str = "bool") -> Self:
        return replace(self, shape=self._area, dtype=np.dtype(dtype))

    def copy_field(self, field: Planes) -> np.ndarray:
        """Return a (Z, C, H, W) field as (H, W, C), or as (Z, H, W, C) for planes."""
        return _channels_last(field).reshape(*self._area, -1).copy()

    @property
    def _area(self) -> tuple[int, ...]:
        return self.shape[: 3 if len(self.shape) == 4 else 2]

    @property
    def _batch_shape(self) -> tuple[int, ...]:
        return (1, *self._area)[-3:]

    def _view(self, frame: Planes) -> np.ndarray:
        return _channels_last(frame).reshape(self.shape)


@dataclass(frozen=True)
class TensorLayout:
    """Tensor frames of shape (C, H, W) or (B, C, H, W).

    What goes out is allocated here, outside inference mode, so the caller gets ordinary tensors.
    """

    shape: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device

    def __str__(self) -> str:
        return f"a {self.dtype} tensor of shape {self.shape} on {self.device}"

    def check(self) -> None:
        if len(self.shape) not in (3, 4) or 0 in self.shape:
            raise InputError(
                f"a frame is {self}; expected (C, H, W) or (B, C, H, W), so that a sequence is "
                "(T, C, H, W) or (B, T, C, H, W); give grey frames a channel with unsqueeze(-3)"
            )
        if self.dtype.is_complex:
            raise InputError(f"a frame is {self}; expected real values; use torch.abs or split the parts")
        if self.shape[-1] <= COLOUR_CHANNELS < self.shape[-3]:
            raise InputError(
                f"a frame is {self}, which looks channels-last; tensor frames are (C, H, W), "
                "so use frames.movedim(-1, -3)"
            )
        check_frame_size(*self.shape[-2:])

    @property
    def channels(self) -> int:
        return self.shape[-3]

    def copy_in(self, frame: Tensor) -> Tensor:
        """Return a private (B, C, H, W) copy."""
        return (frame if self._batched else frame[None]).clone()

    def copy_out(self, frame: Tensor) -> Tensor:
        return (frame if self._batched else frame[0]).to(self.device, copy=True)

    def stack(self, frames: Iterable[Tensor], count: int) -> Tensor:
        import torch

        check_result_size(count, self.shape, self.dtype.itemsize)
        shape = (*self.shape[:-3], count, *self.shape[-3:])
        result = torch.empty(shape, dtype=self.dtype, device=self.device)
        for index, frame in enumerate(frames):
            result.select(-4, index).copy_(frame if self._batched else frame[0])
        return result

    def one_plane(self, dtype: str = "bool") -> Self:
        import torch

        return replace(self, shape=(*self.shape[:-3], 1, *self.shape[-2:]), dtype=getattr(torch, dtype))

    def copy_field(self, field: Tensor) -> Tensor:
        """Return a (B, C, H, W) field as (H, W, C) or (B, H, W, C)."""
        return self.copy_out(field.movedim(1, -1)).contiguous()

    @property
    def _batched(self) -> bool:
        return len(self.shape) == 4


Layout: TypeAlias = ArrayLayout | TensorLayout


def as_array(frame: Any) -> Array:
    """Return a tensor as it is, and anything else as a NumPy array with NaN where it was masked."""
    if is_tensor(frame):
        return frame
    if is_labelled(frame):
        return frame_values(frame)
    if type(frame) is not np.ndarray and np.ma.is_masked(frame):  # `np.ma` is slow to import
        if frame.dtype.kind != "f":
            raise InputError(f"a masked {frame.dtype} frame cannot hold NaN for no data; use astype(float)")
        return frame.filled(np.nan)
    try:
        return np.asarray(frame)
    except ValueError as error:
        raise InputError("a frame has rows of different lengths; expected a rectangular array") from error


def layout_of(frame: Array) -> Layout:
    if is_tensor(frame):
        return TensorLayout(tuple(frame.shape), frame.dtype, frame.device)
    return ArrayLayout(frame.shape, frame.dtype)


def checked_layout(frame: Array, earlier: Layout | None) -> Layout:
    """Return the frame's layout, which must be usable and the same as that of any earlier frames."""
    layout = layout_of(frame)
    if earlier is None:
        layout.check()
    elif layout != earlier:
        raise InputError(f"a frame is {layout} but the one before was {earlier}; make all frames alike")
    return layout


def _channels_last(frame: Planes) -> np.ndarray:
    return (frame.numpy(force=True) if is_tensor(frame) else frame).transpose(0, 2, 3, 1)
