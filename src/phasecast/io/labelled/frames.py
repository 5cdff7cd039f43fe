"""A `DataArray` taken apart into frames, their values and their times."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from datetime import UTC, datetime, timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from phasecast.errors import InputError
from phasecast.io.labelled.dimensions import (
    PERIOD,
    REFERENCE_TIME,
    axes_of,
    clock_of,
    is_labelled,
    is_time,
    time_dimension,
    with_valid_times,
)
from phasecast.io.timing import seconds_in

if TYPE_CHECKING:
    from xarray import DataArray, Variable


def single_frame(frame: DataArray) -> DataArray:
    """Return a frame without the dimension of time that a slice of one step still has."""
    frame = with_valid_times(frame, ())
    timed = [dim for dim in frame.dims if is_time(frame[dim])]
    if clock_of(frame, ()) is None and timed and all(frame.sizes[dim] > 1 for dim in timed):
        raise InputError(f"a frame has the dimensions {frame.dims}; give one step of {timed[0]!r} at a time")
    return (
        frame.squeeze([dim for dim in timed if frame.sizes[dim] == 1])
        if clock_of(frame, ()) is None
        else frame
    )


def frame_values(frame: DataArray) -> np.ndarray:
    frame = single_frame(frame)
    return axes_of(frame).to_frame(frame.values)


def frame_time(frame: Any) -> Any:
    """Return a `DataArray` frame's time: a date, a duration or seconds. Any other frame has None."""
    clock = clock_of(single_frame(frame), ()) if is_labelled(frame) else None
    return None if clock is None else times_of(clock)[()]


def without_time(frame: Any) -> Any:
    """Return a `DataArray` frame with no time of its own, and any other as it is."""
    if not is_labelled(frame):
        return frame
    frame = single_frame(frame)
    return frame.drop_vars(scalar_times(frame))


def split_frames(sequence: DataArray) -> Iterator[DataArray]:
    """Yield each step, with its valid time but no other coordinate that changes."""
    time = time_dimension(sequence)
    if time is None:
        raise InputError(
            f"frames has the dimensions {sequence.dims}, but none of time; join frames along 'time'"
        )
    sequence = with_valid_times(sequence, (time,))
    clock = clock_of(sequence, (time,))
    changing = [name for name, coordinate in sequence.coords.items() if time in coordinate.dims]
    dropped = [name for name in (*changing, *scalar_times(sequence)) if clock is None or name != clock.name]
    sequence = sequence.drop_vars(dropped)
    return (sequence.isel({time: step}) for step in range(sequence.sizes[time]))


def times_of(clock: DataArray | Variable) -> np.ndarray:
    """Return a coordinate's numbers as seconds, its dates in a zone as UTC, and any others as they are."""
    values = np.asarray(clock.values)
    if values.dtype.kind in "iuf":
        return np.asarray(values.astype(float) * seconds_a_unit(clock.attrs.get("units")))
    if values.dtype.kind == "O" and all(isinstance(time, datetime) for time in values.flat):
        return np.array([plain_time(time) for time in values.flat], "M8[ns]").reshape(values.shape)
    return values


def seconds_a_unit(units: object) -> float:
    return seconds_in(str(units).partition(" since")[0]) or 1.0


def scalar_times(array: DataArray) -> list[Hashable]:
    return [
        name
        for name, coordinate in array.coords.items()
        if not coordinate.dims and (is_time(coordinate) or name in (REFERENCE_TIME, PERIOD))
    ]


def plain_time(time: Any) -> Any:
    """Return a time as a float, one of NumPy's times in UTC, or a date of another calendar."""
    if isinstance(time, datetime):
        return np.datetime64(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "ns")
    if isinstance(time, timedelta | np.timedelta64):
        return np.timedelta64(time).astype("m8[ns]")
    return float(time) if isinstance(time, Real) else time
