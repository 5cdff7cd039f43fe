"""Which values count as 0 and 1 when frames are scored."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from phasecast.api.layouts import as_array, checked_layout
from phasecast.api.sequences import Frames, each_frame
from phasecast.api.values import dtype_range, finite_range
from phasecast.errors import InputError
from phasecast.ops import to_planes

ValueRange = tuple[float, float]

_IMAGE_DTYPES = (torch.bool, torch.uint8, torch.uint16)


def checked_range(value_range: ValueRange) -> ValueRange:
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"the value range {value_range!r} is not two rising numbers; give (0, 255), say")
    return low, high


def range_of(frames: Frames, dtype: torch.dtype) -> ValueRange:
    """Return an image dtype's whole range; else [0, 1] if that holds the frames; else their extremes."""
    if dtype in _IMAGE_DTYPES:
        return dtype_range(dtype, torch)
    if isinstance(frames, Iterator):
        raise InputError(f"a stream of {dtype} frames has no known range; give value_range=(low, high)")
    low, high = math.inf, -math.inf
    for frame in map(as_array, each_frame(frames)):
        least, greatest = finite_range(widened(checked_layout(frame, None).copy_in(frame)), dim=(0, 1, 2, 3))
        low, high = min(low, least.item()), max(high, greatest.item())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return low, high if high > low else low + max(1, abs(low))


def widened(frame: Tensor) -> Tensor:
    """Return floats that hold the frame's values."""
    return frame.double() if frame.dtype.itemsize > 2 and not frame.is_mps else frame.float()


def to_unit(frame: Tensor, value_range: ValueRange) -> Tensor:
    """Return float32 values clipped to [0, 1], with NaN for no data."""
    low, high = value_range
    wide = to_planes(frame) if frame.dtype == torch.uint8 else widened(frame)
    unit = (wide - low).div_(high - low).clamp_(0, 1).float()
    return unit.where(frame.isfinite(), math.nan) if frame.is_floating_point() else unit
