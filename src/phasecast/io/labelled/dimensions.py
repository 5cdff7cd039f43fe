"""What a `DataArray`'s dimensions are, by their names and CF attributes."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from phasecast.errors import InputError
from phasecast.io.axes import Axes
from phasecast.io.timing import seconds_in

if TYPE_CHECKING:
    from xarray import DataArray

NAMES = {
    "T": {"t", "time", "times", "valid_time", "date", "datetime", "frame", "frames", "step"},
    "Y": {"y", "yc", "ny", "lat", "latitude", "rlat", "row", "rows", "northing", "south_north"},
    "X": {"x", "xc", "nx", "lon", "longitude", "rlon", "col", "column", "columns", "easting", "west_east"},
    "C": {"c", "channel", "channels", "band", "bands", "rgb", "rgba", "colour", "color"},
}
STANDARD_NAMES = {
    "T": {"time"},
    "Y": {"latitude", "grid_latitude", "projection_y_coordinate"},
    "X": {"longitude", "grid_longitude", "projection_x_coordinate"},
}
REFERENCE_TIME, PERIOD, VALID_TIME = "forecast_reference_time", "forecast_period", "valid_time"
# What a weather model's output calls the start of its run, and the time since.
START_NAMES = {REFERENCE_TIME, "reference_time", "reftime", "init", "init_time", "analysis_time", "time"}
LEAD_NAMES = {PERIOD, "lead", "leadtime", "lead_time", "forecast_hour", "step"}


def is_labelled(value: Any) -> TypeGuard[DataArray]:
    return "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].DataArray)


def is_dataset(value: Any) -> bool:
    return "xarray" in sys.modules and isinstance(value, sys.modules["xarray"].Dataset)


def is_time(variable: DataArray) -> bool:
    """Tell whether a coordinate holds dates or durations, or says that it counts time."""
    return _holds_dates(variable) or holds_durations(variable) or role_of(variable) == "T"


def holds_durations(variable: DataArray) -> bool:
    """Tell whether a coordinate holds timedeltas, or leads as numbers in a unit of time."""
    if variable.dtype.kind in "iuf" and _is_called(variable, LEAD_NAMES):
        return seconds_in(str(variable.attrs.get("units"))) is not None
    return variable.dtype.kind == "m"


def role_of(variable: DataArray) -> str | None:
    """Return the role in `Axes` that a coordinate claims, if any."""
    name, attrs = str(variable.name).casefold(), variable.attrs
    if str(attrs.get("axis")) in ("T", "Y", "X"):
        return attrs["axis"]
    by_standard = (role for role, names in STANDARD_NAMES.items() if str(attrs.get("standard_name")) in names)
    return next(by_standard, None) or next((role for role, names in NAMES.items() if name in names), None)


def clock_of(array: DataArray, along: tuple[Hashable, ...]) -> DataArray | None:
    """Return the coordinate with the valid times `along` one dimension or, for a single frame, none."""
    clocks = [
        coordinate
        for name, coordinate in array.coords.items()
        if coordinate.dims == along
        and is_time(coordinate)
        and (_holds_dates(coordinate) or coordinate.dtype.kind in "iufm")
        and (along or name not in (REFERENCE_TIME, PERIOD))
    ]
    return max(clocks, key=_clock_rank, default=None)


def time_dimension(array: DataArray) -> Hashable | None:
    """Return the dimension of time: one that says so, else the only one that is left. None in a frame."""
    timed = [dim for dim in array.dims if role_of(array[dim]) == "T" or clock_of(array, (dim,)) is not None]
    if timed:
        valid = array[VALID_TIME].dims if VALID_TIME in array.coords else ()
        return max(timed, key=lambda dim: (array.sizes[dim] > 1, dim in valid, role_of(array[dim]) == "T"))
    if array.ndim < 3 or clock_of(array, ()) is not None:
        return None
    others = [dim for dim, role in zip(array.dims, axes_of(array).roles, strict=True) if role == "Z"]
    if len(others) > 1:
        raise InputError(f"none of the dimensions {array.dims} is known to be time; rename one to 'time'")
    return others[0] if others else None


def with_valid_times(array: DataArray, along: tuple[Hashable, ...]) -> DataArray:
    """Date the leads `along` a dimension, or a frame's one, by their run's start, which is then no axis."""
    starts = [
        coordinate
        for name, coordinate in array.coords.items()
        if coordinate.size == 1
        and _holds_dates(coordinate)
        and not {*coordinate.dims} & {*along}
        and (name in array.dims or _is_called(coordinate, START_NAMES))
    ]
    if not starts or not any(x.dims == along and holds_durations(x) for x in array.coords.values()):
        return array
    start = max(starts, key=lambda coordinate: _is_called(coordinate, {REFERENCE_TIME}))
    clock, array = clock_of(array, along), array.squeeze(start.dims)
    if clock is None or not holds_durations(clock) or clock.isnull().any():
        return array
    leads = clock.values
    if unit := leads.dtype.kind != "m" and seconds_in(clock.attrs["units"]):
        leads = np.rint(leads.astype(float) * unit * 1e6).astype("m8[us]")
    if start.dtype.kind == "O":  # the dates of other calendars take only Python's timedeltas
        leads = np.asarray(leads, "m8[us]").astype(object)
    dates = start.values.reshape(()) + leads
    return array.drop_vars(start.name).assign_coords({VALID_TIME: (along, dates)})


def axes_of(array: DataArray, time: Hashable | None = None) -> Axes:
    """Return each dimension's role. Rows and columns that no name gives away are the last two that are free.

    Any other dimension, such as a level or an ensemble's member, holds planes.
    """
    claims = ["T" if dim == time else role_of(array[dim]) for dim in array.dims]
    roles = [
        claim if dim == time or claim == "C" or (claim in ("Y", "X") and claims.count(claim) == 1) else "Z"
        for dim, claim in zip(array.dims, claims, strict=True)
    ]
    for role in "XY":
        if role not in roles and "Z" in roles:
            roles[len(roles) - 1 - roles[::-1].index("Z")] = role
    if "X" not in roles or "Y" not in roles:
        raise InputError(f"the dimensions {array.dims} hold no grid; expected two such as 'y' and 'x'")
    return Axes("".join(map(str, roles)), array.shape)


def _holds_dates(variable: DataArray) -> bool:
    if variable.dtype.kind == "O" and variable.ndim <= 1 and variable.size:
        return hasattr(variable.values.flat[0], "timetuple")  # cftime's calendars, or Python's datetimes
    return variable.dtype.kind == "M"


def _clock_rank(coordinate: DataArray) -> tuple[bool, ...]:
    issued = _is_called(coordinate, {REFERENCE_TIME})
    return not issued, _holds_dates(coordinate), role_of(coordinate) == "T", coordinate.name != PERIOD


def _is_called(variable: DataArray, names: set[str]) -> bool:
    return bool({str(variable.name).casefold(), str(variable.attrs.get("standard_name"))} & names)
