"""From a NetCDF variable's stored numbers to its values, with NaN for no data.

xarray would ignore valid ranges and default fill values, miss a mark whose type is not the variable's, and
let an integer scale overflow.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from phasecast.io.choice import Choice

if TYPE_CHECKING:
    import netCDF4

ROUNDING = 0.51  # of a count: how far packing may have moved a valid value past its limit


class Packing(NamedTuple):
    """`marks` of no data and the valid `limits` are in `stored` numbers."""

    stored: np.dtype
    scale: np.ndarray
    offset: np.ndarray
    marks: np.ndarray
    limits: tuple[float, float]

    @classmethod
    def of(cls, variable: netCDF4.Variable) -> Self:
        attrs, written = variable.__dict__, variable.dtype.newbyteorder("=")
        scale, offset = (_numbers(attrs.get(name))[:1] for name in ("scale_factor", "add_offset"))
        ends = _valid_range(attrs)
        stored = _stored_type(written, str(attrs.get("_Unsigned")).lower(), ends, scale, offset)
        if stored.kind == "u" and written.kind == "i":
            ends[1] = _unwrapped(ends[1], written)
        stated = [_numbers(attrs.get(name)) for name in ("_FillValue", "missing_value")]
        marks = np.concatenate(
            [_as_stored(mark, kind).view(stored) for mark in stated for kind in {stored, written}]
        )
        packing = cls(stored, scale, offset, marks, _limits(ends, stored, written, scale, offset))
        # Where values are spread over the whole type, the default fill is one of them.
        spread = stored.itemsize == 1 or offset.any() or stored != written
        if "_FillValue" in attrs or packing.dtype.kind != "f" or spread:
            return packing
        return packing._replace(marks=np.append(marks, default_fill(stored)))

    def overruled(self, choice: Choice) -> Self:
        """Put what the user says of the coding before what the file does."""
        scale, offset = (
            own if given is None else np.array([given], np.float32)
            for own, given in ((self.scale, choice.scale), (self.offset, choice.offset))
        )
        marks = np.append(self.marks, _as_stored(np.array(choice.no_data, float), self.stored))
        return self._replace(scale=scale, offset=offset, marks=marks)

    @property
    def dtype(self) -> np.dtype:
        """That of the values: a float, unless they are integers of which none can mean no data."""
        factors = [factor.dtype for factor in (self.scale, self.offset) if factor.size]
        if self.stored.kind != "f" and not factors and not self.marks.size:
            whole = np.iinfo(self.stored)
            if self.limits[0] <= whole.min and whole.max <= self.limits[1]:
                return self.stored
        return np.result_type(self.stored, np.float32, *factors)

    def unpacked(self, frame: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Return the values of a frame that is in the machine's byte order."""
        numbers = frame.view(self.stored)
        values = numbers.astype(dtype)
        if self.dtype.kind == "f":
            low, high = self.limits
            values[np.isin(numbers, self.marks) | (numbers < low) | (numbers > high)] = np.nan
        if self.scale.size:
            values *= self.scale
        if self.offset.size:
            values += self.offset
        return values


def default_fill(dtype: np.dtype) -> np.ndarray:
    """Return what NetCDF leaves where nothing was written, in a variable that names no fill value."""
    import netCDF4

    return np.array(netCDF4.default_fillvals[f"{dtype.kind}{dtype.itemsize}"], dtype)


def _numbers(attribute: Any) -> np.ndarray:
    """Return an attribute's numbers, which some tools write as text."""
    if attribute is not None and not isinstance(attribute, str):
        return np.ravel(attribute)
    try:
        return np.array([float(word) for word in (attribute or "").replace(",", " ").split()])
    except ValueError:
        return np.empty(0)


def _as_stored(marks: np.ndarray, stored: np.dtype) -> np.ndarray:
    """Return the marks that can occur among the stored numbers, in their type."""
    if (marks := _cast(marks, stored)).dtype == stored:
        return marks
    whole = np.iinfo(stored)
    return marks[(marks == np.rint(marks)) & (marks >= whole.min) & (marks <= whole.max)].astype(stored)


def _cast(numbers: np.ndarray, stored: np.dtype) -> np.ndarray:
    """Round to a float's precision, and wrap the signed form of an unsigned integer."""
    with np.errstate(over="ignore"):
        return numbers.astype(stored) if stored.kind == "f" or _is_like(numbers, stored) else numbers


def _is_like(numbers: np.ndarray, stored: np.dtype) -> bool:
    return numbers.itemsize == stored.itemsize and (numbers.dtype.kind == "f") == (stored.kind == "f")


def _valid_range(attrs: Mapping[str, Any]) -> list[np.ndarray]:
    """Return the least and the greatest valid number, each as an array that is empty if it is not stated."""
    if (both := _numbers(attrs.get("valid_range"))).size == 2:
        return [both[:1], both[1:]]
    return [_numbers(attrs.get(name))[:1] for name in ("valid_min", "valid_max")]


def _stored_type(
    written: np.dtype, unsigned: str, ends: list[np.ndarray], scale: np.ndarray, offset: np.ndarray
) -> np.dtype:
    """Classic files have only signed types. `_Unsigned` says otherwise, and so does a range that needs it."""
    if written.kind == "f":
        return written
    other = np.dtype(f"u{written.itemsize}")
    if unsigned in ("true", "false"):
        return other if unsigned == "true" else np.dtype(f"i{written.itemsize}")
    low, high = ends
    if written.kind == "u" or not high.size or (low < 0).any() or not (low.size or written.itemsize == 1):
        return written
    if (scale.any() or offset.any()) and _are_values(ends, written, scale, offset):
        return written
    top = (_unwrapped(high, written) if low.size else high)[0]
    return other if np.iinfo(written).max < top <= np.iinfo(other).max else written


def _unwrapped(end: np.ndarray, signed: np.dtype) -> np.ndarray:
    """Return the unsigned number that a negative one of the type `signed`, or a wider, stands for."""
    wrapped = end.dtype.kind == "i" and (end < 0).any() and (end >= np.iinfo(signed).min).all()
    return end.astype(signed).view(f"u{signed.itemsize}") if wrapped else end


def _are_values(ends: list[np.ndarray], stored: np.dtype, scale: np.ndarray, offset: np.ndarray) -> bool:
    """Tell whether limits look unpacked: they are floats, or they fit the type once the offset is off."""
    stated = np.concatenate([end for end in ends if end.size])
    if stored.kind == "f" or stated.dtype.kind == "f":
        return True
    whole, numbers = np.iinfo(stored), _packed(stated, scale, offset)
    return bool(offset.any() and (whole.min <= numbers).all() and (numbers <= whole.max).all())


def _packed(values: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (values.astype(float) - offset.sum()) / (scale.prod() or 1)


def _limits(
    ends: list[np.ndarray], stored: np.dtype, written: np.dtype, scale: np.ndarray, offset: np.ndarray
) -> tuple[float, float]:
    """CF wants limits in stored numbers. Where they may be values instead, allow for both."""
    low = float(_cast(ends[0], stored)[0]) if ends[0].size else -np.inf
    high = float(_cast(ends[1], stored)[0]) if ends[1].size else np.inf
    stated = [end for end in ends if end.size]
    if not (scale.any() or offset.any()) or all(_is_like(end, stored) for end in stated):
        return low, high
    # Python writes a plain list as 64-bit integers, whichever its author meant.
    plain = stated[0].itemsize == 8 or (scale.size and scale.dtype == stated[0].dtype)
    unsigned = stored != written and np.iinfo(written).max < high <= np.iinfo(stored).max
    if not ((plain and not unsigned) or _are_values(ends, stored, scale, offset)):
        return low, high
    least, most = np.sort(_packed(np.array([low, high]), scale, offset))
    return min(low, least - ROUNDING), max(high, most + ROUNDING)
