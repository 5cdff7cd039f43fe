"""A NetCDF file's counts of time as dates, one variable at a time, so that an odd one spoils no other."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from phasecast.io.grids.packing import default_fill
from phasecast.io.labelled.dimensions import role_of
from phasecast.io.timing import seconds_in

if TYPE_CHECKING:
    from xarray import Dataset, Variable

WRITTEN_OUT = "day as %Y%m%d.%f"  # the absolute time axis of CDO
COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")  # as in 202406011205
EPOCH = "seconds since 1970-01-01"


def counts_time(variable: Variable) -> bool:
    units = str(variable.attrs.get("units"))
    timed = " since " in units or units == WRITTEN_OUT or "timedelta" in str(variable.attrs.get("dtype"))
    return timed and variable.dtype.kind in "iuf"


def with_dates(dataset: Dataset) -> Dataset:
    dates = {}
    for name, variable in dataset.variables.items():
        if variable.ndim > 1 or not variable.size:
            continue
        if counts_time(variable):
            dates[name] = dated(variable.to_base_variable())
        elif role_of(dataset[name]) == "T" and not seconds_in(str(variable.attrs.get("units"))):
            dates[name] = _from_text(variable.to_base_variable())
    return dataset.assign(dates)


def _from_text(clock: Variable) -> Variable:
    """Read dates in ISO 8601, as WRF writes them, or as bare digits. Leave anything else as it is."""
    try:
        dates = [_parsed(text) for text in clock.values.ravel().astype(str).tolist()]
    except ValueError:
        return clock
    return type(clock)(clock.dims, np.array(dates, "M8[us]").reshape(clock.shape))


def _parsed(text: str) -> datetime:
    if compact := COMPACT.fullmatch(text):
        text = f"{compact[1]}T{compact[2] or '00'}"
    elif "-" not in text:
        raise ValueError(f"{text} is a count")
    date = datetime.fromisoformat(text.strip())
    return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date


def dated(clock: Variable) -> Variable:
    """Times stay numbers where they count months or years, start from no date, or have gaps."""
    import xarray as xr

    counts = clock.values
    missing = np.isnan(counts) | ((counts == default_fill(counts.dtype)) & (counts.itemsize > 1))
    if missing.any():
        return clock.copy(data=np.where(missing, np.nan, counts))
    try:
        exact = _spelled_out(clock) if clock.attrs.get("units") == WRITTEN_OUT else _rounded(clock)
        return xr.decode_cf(xr.Dataset({"clock": exact}))["clock"].variable.load()
    except (ValueError, OverflowError):
        return clock


def _rounded(clock: Variable) -> Variable:
    """Take times to the minute or the second that they are a float's nearest to, as 1/288 day is to 5 min."""
    name, since, origin = str(clock.attrs.get("units")).partition(" since ")
    if clock.dtype.kind != "f" or not since or not (unit := seconds_in(name)):
        return clock
    seconds, error = clock.values.astype(float) * unit, 2 * float(np.spacing(abs(clock.values).max())) * unit
    for grain in (60, 1):
        whole = np.rint(seconds / grain) * grain
        if abs(seconds - whole).max() <= error < grain / 4:
            return _in_seconds(clock, whole, f"seconds since {origin}")
    return clock


def _spelled_out(clock: Variable) -> Variable:
    import cftime

    parts, days = np.modf(clock.values.ravel().astype(float))
    calendar = clock.attrs.get("calendar", "standard")
    dates = [
        cftime.datetime(day // 10**4, day // 100 % 100, day % 100, calendar=calendar)
        for day in map(int, days)
    ]
    seconds = cftime.date2num(dates, EPOCH) + np.rint(parts * 86400)
    return _in_seconds(clock, seconds.reshape(clock.shape), EPOCH)


def _in_seconds(clock: Variable, seconds: np.ndarray, units: str) -> Variable:
    return type(clock)(clock.dims, seconds.astype(np.int64), clock.attrs | {"units": units})
