"""A frame's labels, taken off its values and put back on what is made from them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from phasecast.io.axes import Axes
from phasecast.io.labelled.dimensions import (
    PERIOD,
    REFERENCE_TIME,
    axes_of,
    clock_of,
)
from phasecast.io.labelled.frames import plain_time, scalar_times, seconds_a_unit, single_frame, times_of

if TYPE_CHECKING:
    from xarray import DataArray

# These describe the stored numbers, and would misdescribe or mask a forecast.
STALE_ATTRIBUTES = ("actual_range", "valid_range", "valid_min", "valid_max", "ancillary_variables", "bounds")
MEANINGS = {
    "shift": {"long_name": "shift toward higher column (dx) and row (dy) numbers, in cells a step"},
    "uncertainty": {"long_name": "expected root mean square error"},
    "confidence": {"long_name": "confidence in the shift"},
    "valid": {"long_name": "whether the forecast rests on something observed"},
}


@dataclass(frozen=True, eq=False)
class Labels:
    """All of a frame but its values: a `blank` that takes no memory, its `axes`, and its time's `clock`."""

    blank: DataArray
    axes: Axes
    clock: DataArray | None

    @classmethod
    def of(cls, frame: DataArray) -> Self:
        frame = single_frame(frame)
        blank = frame.copy(deep=False, data=np.broadcast_to(np.zeros((), frame.dtype), frame.shape))
        blank = blank.drop_vars(scalar_times(frame))
        blank.attrs = _lasting(frame.attrs)
        blank.encoding = {key: value for key, value in frame.encoding.items() if key == "grid_mapping"}
        return cls(blank, axes_of(frame), clock_of(frame, ()))

    @property
    def time(self) -> Any:
        """The frame's time: a date, a duration, seconds or None."""
        return None if self.clock is None else times_of(self.clock)[()]

    @property
    def time_name(self) -> Hashable:
        return (
            "time" if self.clock is None or self.clock.name in (REFERENCE_TIME, PERIOD) else self.clock.name
        )

    def same_grid(self, other: Labels) -> bool:
        mine, theirs = self.blank, other.blank
        return mine.sizes == theirs.sizes and all(
            mine[dim].variable.equals(theirs[dim].variable) for dim in mine.dims
        )

    def observed(self, times: np.ndarray | None) -> dict[Hashable, Any]:
        """Return the time coordinate of frames at `times`."""
        if times is None:
            return {}
        attrs = {} if self.clock is None else _lasting(self.clock.attrs)
        if times.dtype.kind in "iuf":
            attrs |= {"units": "seconds"} if self.clock is None else {}
            return {self.time_name: (self.time_name, times / self._unit, attrs)}
        attrs.pop("units", None)  # xarray chooses them for dates
        return {self.time_name: (self.time_name, times, attrs | {"standard_name": "time"})}

    def foreseen(self, issued: Any, step: float | None, leads: Sequence[float]) -> dict[Hashable, Any]:
        """Return CF's coordinates of a forecast `issued` at a time, for `leads` of `step` seconds each."""
        name = self.time_name
        if issued is None or step is None:
            return {PERIOD: (name, np.array(leads, float), {"long_name": "lead in steps"})}
        issued, periods = plain_time(issued), np.array(leads) * step
        period_attrs, issue_attrs = {"standard_name": PERIOD}, {"standard_name": REFERENCE_TIME}
        if isinstance(issued, float):
            times, periods, issued = issued + periods, periods / self._unit, issued / self._unit
            if units := self._units:
                period_attrs["units"], issue_attrs["units"] = units.partition(" since")[0], units
        elif (months := _whole_months(issued, periods)) is not None:
            times, issued = (issued + months).astype("M8[s]"), issued.astype("M8[s]")
            periods = times - issued
        else:
            durations = np.rint(periods * 1e6).astype("m8[us]")
            periods = durations.astype("m8[ns]")
            times = issued + (periods if isinstance(issued, np.generic) else durations.astype(object))
        issue = {PERIOD: (name, periods, period_attrs), REFERENCE_TIME: ((), issued, issue_attrs)}
        return self.observed(times) | issue

    def on_frames(self, frames: np.ndarray, times: dict[Hashable, Any]) -> DataArray:
        """Label a sequence like the frame, with time first."""
        blank = self.blank
        dims, values = (self.time_name, *blank.dims), self.axes.from_frames(frames)
        labelled = type(blank)(values, blank.coords, dims, blank.name, dict(blank.attrs)).assign_coords(times)
        labelled.encoding = dict(blank.encoding)
        return labelled

    def on_fields(self, name: str, fields: np.ndarray, times: dict[Hashable, Any]) -> DataArray:
        """Label a sequence of one of `MEANINGS`, which lie on the frame's grid but have no channels."""
        if name == "shift":
            parts = [self._on_scalars(name, fields[..., axis], times) for axis in (0, 1)]
            stacked = parts[0].expand_dims(component=2, axis=-1).assign_coords(component=["dx", "dy"])
            return stacked.copy(data=np.stack(parts, axis=-1))
        return self._on_scalars(name, fields, times)

    def _on_scalars(self, name: str, fields: np.ndarray, times: dict[Hashable, Any]) -> DataArray:
        channels = {dim: 0 for dim, role in zip(self.blank.dims, self.axes.roles, strict=True) if role == "C"}
        blank = self.blank.isel(channels, drop=True).rename(name)
        kept = ("grid_mapping", "units") if name == "uncertainty" else ("grid_mapping",)
        blank.attrs = MEANINGS[name] | {key: value for key, value in blank.attrs.items() if key in kept}
        return Labels(blank, axes_of(blank), self.clock).on_frames(fields, times)

    @property
    def _units(self) -> str:
        return "seconds" if self.clock is None else str(self.clock.attrs.get("units", ""))

    @property
    def _unit(self) -> float:
        return seconds_a_unit(self._units)


def _lasting(attrs: dict[Hashable, Any]) -> dict[Hashable, Any]:
    return {key: value for key, value in attrs.items() if key not in STALE_ATTRIBUTES}


def _whole_months(issued: Any, seconds: np.ndarray) -> np.ndarray | None:
    """Return periods as months of the calendar, if they are whole ones after a date in months or years."""
    if not isinstance(issued, np.datetime64) or np.datetime_data(issued.dtype)[0] not in ("Y", "M"):
        return None
    months = seconds / np.timedelta64(1, "M").astype("m8[s]").astype(float)
    return np.rint(months).astype("m8[M]") if np.allclose(months, np.rint(months)) else None
