"""Any real dtype, to and from the uint8 or float32 that models take."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phasecast.api.quantities import Decibels
from phasecast.errors import InputError
from phasecast.ops.arrays import (
    PIXELS,
    PerClip,
    Planes,
    astype,
    clamp,
    detached,
    floats,
    is_tensor,
    namespace,
    on_host,
)

# Values this many times their spread away from zero are centred. Nearer ones keep their own zero, which
# means something (no rain, a black ground), at the cost of at most 6 of float32's 24 bits.
FAR_FROM_ZERO = 64
# A later frame this far from the offset gets a new one. To a model that is a jump, so it is a last resort.
FAR_FROM_OFFSET = 4096

# Sums of larger values overflow float32. Values past it are nearly always a file's mark for no data.
LARGEST = 1e30

_LOUDEST = 60.0  # the logarithm of a rate, at which it nears that

_WIDE = ("float64", "int32", "uint32", "int64", "uint64")


@dataclass(frozen=True)
class Units:
    """How a sequence's values relate to the model's: `value = offset + encoded`.

    Only dtypes wider than float32 have an offset. It has an entry for each clip of a batch, and stays on
    the frames' device, which so never waits for the host.
    """

    dtype: Any
    offset: PerClip | None = None
    spread: PerClip = 0.0
    """Of the newest frame's values."""
    usual: PerClip = 0.0
    """The widest spread of two frames running. A frame that has fallen quiet is judged by it."""
    decibels: Decibels | None = None
    """If the values are these, the model's are rates."""

    @classmethod
    def fit(cls, frame: Planes, earlier: Self | None = None, decibels: Decibels | None = None) -> Self:
        """Choose units in which float32 keeps a frame's detail: the `earlier` ones, while they do."""
        decibels = earlier.decibels if earlier else decibels
        if decibels or _name(frame.dtype) not in _WIDE:
            return cls(frame.dtype, decibels=decibels)
        xp, (low, high) = namespace(frame), finite_range(_doubles(detached(frame)), PIXELS)
        spread = (high - low).clip(0)
        offset = xp.where(xp.isfinite(low) & (abs(low) > FAR_FROM_ZERO * spread), low, 0)
        if earlier is None:
            return cls(frame.dtype, offset, spread)
        usual = spread.clip(max=earlier.spread).clip(earlier.usual)
        lost = (spread > 0) & (abs(low - earlier.offset) > FAR_FROM_OFFSET * xp.maximum(spread, usual))
        return cls(frame.dtype, xp.where(lost, offset, earlier.offset), spread, usual)

    def encode(self, frame: Planes) -> Planes:
        if self.decibels:
            exponent = (floats(frame) - self.decibels.zero) * (math.log(10) / self.decibels.slope)
            xp = namespace(frame)  # minus infinity is a dry ground, and far too much is a mark for no data
            return xp.exp(xp.where(exponent < _LOUDEST, exponent, math.nan))
        if _name(self.dtype) == "uint8":
            return frame
        frame = floats(frame) if self.offset is None else _doubles(frame) - self.offset
        if on_host(frame) and not -LARGEST <= frame.min() <= frame.max() <= LARGEST:
            huge = frame[(abs(frame) > LARGEST) & namespace(frame).isfinite(frame)]
            if len(huge):
                raise InputError(
                    f"a frame holds {huge[0].item():g}, beyond the limit of {LARGEST:g}; "
                    "mark no data with NaN, or rescale the frames"
                )
        return floats(frame)

    def decode(self, frame: Planes) -> Planes:
        """Return the caller's values. Integers are rounded, and nothing wraps or overflows."""
        if self.decibels:
            frame = self.in_decibels(frame)
            if is_float(self.dtype):
                return astype(frame, self.dtype)
        if frame.dtype == self.dtype:
            return frame
        if self.offset is not None:
            frame = _doubles(frame.to(self.offset.device) if is_tensor(frame) else frame) + self.offset
        if not is_float(self.dtype):
            frame = frame.round()
        return astype(clamp(frame, *dtype_range(self.dtype, namespace(frame))), self.dtype)

    def in_decibels(self, rate: Planes) -> Planes:
        """Return rates as the caller's decibels: rounded, so that a dry ground gets back its exact value."""
        assert self.decibels
        with np.errstate(divide="ignore"):
            values = self.decibels.zero + self.decibels.slope * namespace(rate).log10(floats(rate))
        return values if getattr(values, "requires_grad", False) else (values * 1e3).round() / 1e3


def is_float(dtype: Any) -> bool:
    return "float" in _name(dtype)


def dtype_range(dtype: Any, library: Any) -> tuple[float, float]:
    """Return the least and the greatest float that a dtype of `numpy` or `torch` holds."""
    if _name(dtype) == "bool":
        return 0.0, 1.0
    info = library.finfo(dtype) if is_float(dtype) else library.iinfo(dtype)
    high = float(info.max)  # rounds up for 64-bit integers
    return float(info.min), high if high <= info.max else math.nextafter(high, 0)


def finite_range(values: Planes, dim: tuple[int, ...]) -> tuple[Planes, Planes]:
    """Return the least and the greatest finite value along `dim`, or (inf, -inf) where there is none."""
    xp = namespace(values)
    finite = xp.isfinite(values)
    low = xp.amin(xp.where(finite, values, math.inf), dim, keepdims=True)
    return low, xp.amax(xp.where(finite, values, -math.inf), dim, keepdims=True)


def _name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _doubles(frame: Planes) -> Planes:
    """Apple's MPS has no float64, so its frames come to the host for this."""
    return astype(frame.cpu() if getattr(frame, "is_mps", False) else frame, namespace(frame).float64)
