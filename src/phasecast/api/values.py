"""Any real dtype, to and from the uint8 or float32 that models take."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from phasecast.errors import InputError

# Values this many times their spread away from zero are centred. Nearer ones keep their own zero, which
# means something (no rain, a black ground), at the cost of at most 6 of float32's 24 bits.
FAR_FROM_ZERO = 64

# Sums of larger values overflow float32. Values past it are nearly always a file's mark for no data.
LARGEST = 1e30

_WIDE = (torch.float64, torch.int32, torch.uint32, torch.int64, torch.uint64)


@dataclass(frozen=True)
class Units:
    """How a sequence's values relate to the model's: `value = offset + encoded`.

    Only dtypes wider than float32 have an offset. It is a tensor, with an entry for each clip of a batch,
    so that a device never waits for the host.
    """

    dtype: torch.dtype
    offset: Tensor | None = None

    @classmethod
    def fit(cls, frame: Tensor) -> Self:
        """Choose units in which float32 keeps the detail of frames like this (B, C, H, W) one."""
        if frame.dtype not in _WIDE:
            return cls(frame.dtype)
        low, high = finite_range(frame.detach().double(), dim=(1, 2, 3))
        far = low.isfinite() & (low.abs() > FAR_FROM_ZERO * (high - low))
        return cls(frame.dtype, low.where(far, 0))

    def encode(self, frame: Tensor) -> Tensor:
        if self.dtype == torch.uint8:
            return frame
        frame = frame.float() if self.offset is None else frame.double() - self.offset
        if frame.is_cpu and not -LARGEST <= frame.amin() <= frame.amax() <= LARGEST:
            huge = frame[(frame.abs() > LARGEST) & frame.isfinite()]
            if len(huge):
                raise InputError(
                    f"a frame holds {huge[0].item():g}, beyond the limit of {LARGEST:g}; "
                    "mark no data with NaN, or rescale the frames"
                )
        return frame.float()

    def decode(self, frame: Tensor) -> Tensor:
        """Return the caller's values. Integers are rounded, and nothing wraps or overflows."""
        if frame.dtype == self.dtype:
            return frame
        if self.offset is not None:
            frame = frame.to(self.offset.device).double() + self.offset
        if not self.dtype.is_floating_point:
            frame = frame.round()
        return frame.clamp(*dtype_range(self.dtype)).to(self.dtype)


def dtype_range(dtype: torch.dtype) -> tuple[float, float]:
    """Return the least and the greatest float that `dtype` holds."""
    if dtype == torch.bool:
        return 0.0, 1.0
    info = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    high = float(info.max)  # rounds up for 64-bit integers
    return float(info.min), high if high <= info.max else math.nextafter(high, 0)


def finite_range(values: Tensor, dim: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Return the least and the greatest finite value along `dim`, or (inf, -inf) where there is none."""
    finite = values.isfinite()
    low = values.where(finite, math.inf).amin(dim, keepdim=True)
    return low, values.where(finite, -math.inf).amax(dim, keepdim=True)
