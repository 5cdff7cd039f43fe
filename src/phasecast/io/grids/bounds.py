"""CF's bounds of time: the interval that each frame sums or averages over."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from phasecast.io.grids.dates import counts_time, dated
from phasecast.io.labelled.dimensions import holds_durations
from phasecast.io.labelled.frames import seconds_a_unit, times_of

if TYPE_CHECKING:
    import netCDF4
    from xarray import DataArray, Dataset

SAME = 1e-3  # seconds within which two instants are one


class Bounds(NamedTuple):
    """A variable's `name` and last `dimension`, and its `offsets` (T, 2) in seconds from each time."""

    name: str
    dimension: str
    offsets: np.ndarray

    @classmethod
    def of(cls, file: netCDF4.Dataset, field: DataArray, clock: DataArray) -> Self | None:
        """Take the bounds of a field's valid times or, in a weather model's run, of its leads."""
        import xarray as xr

        for name, times in field.coords.items():
            if name not in file.variables or not (
                name == clock.name or (times.dims == clock.dims and holds_durations(times))
            ):
                continue
            attrs = file[str(name)].__dict__
            stored = file.variables.get(str(attrs.get("bounds")))
            if stored is None or stored.shape[-1:] != (2,) or stored.size != 2 * times.size:
                continue
            stored.set_auto_maskandscale(False)
            counts = xr.Variable("end", stored[...].ravel(), _units(attrs) | _units(stored.__dict__))
            ends = dated(counts) if counts_time(counts) else counts
            if (ends.dtype.kind in "MO") == (times.dtype.kind in "MO"):
                offsets = seconds_from(times_of(times).reshape(-1, 1), times_of(ends).reshape(-1, 2))
                if np.isfinite(offsets).all():
                    return cls(stored.name, stored.dimensions[-1], np.sort(offsets))
        return None

    @classmethod
    def joined(cls, parts: list[Self | None]) -> Self | None:
        """Return the bounds of several files, if each has them."""
        known = [part for part in parts if part]
        if len(known) < len(parts):
            return None
        return known[-1]._replace(offsets=np.concatenate([part.offsets for part in known]))

    def at(self, frames: slice | np.ndarray) -> Self:
        return self._replace(offsets=self.offsets[frames])

    def added(self, dataset: Dataset, clock: Hashable, observed: np.ndarray) -> Dataset:
        """Give a dataset's `clock` its bounds. These are the bounds of frames at the times `observed`."""
        time = dataset[clock].variable.to_base_variable()
        values = time.values[:, None]
        offsets = self._offsets(
            seconds_from(observed[-1], observed), seconds_from(observed[-1], times_of(time))
        )
        if time.dtype.kind in "iuf":
            ends, encoding = values + offsets / seconds_a_unit(time.attrs.get("units")), {}
        else:
            durations = np.rint(offsets * 1e6).astype("m8[us]")
            ends = values + (durations.astype(object) if time.dtype.kind == "O" else durations)
            units = "seconds" if time.dtype.kind == "m" else f"seconds since {values[0, 0]}"
            encoding = {"units": units, "dtype": "f8"}  # CF wants the same units of a time and its bounds
        time.attrs["bounds"] = self.name
        time.encoding = {key: value for key, value in time.encoding.items() if key != "bounds"} | encoding
        bounds = type(time)((*time.dims, self.dimension), ends, None, encoding | {"_FillValue": None})
        return dataset.assign_coords({clock: time}).assign({self.name: bounds})

    def _offsets(self, observed: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """An observed time keeps its interval, and any other continues the pattern."""
        starts, ends = (observed[:, None] + self.offsets).T
        offsets = np.tile(self.offsets[-1], (len(wanted), 1))
        if len(observed) > 1 and np.ptp(starts) < SAME:  # a running total
            offsets[:, 0] = starts[-1] - wanted
        elif len(observed) > 1 and abs(starts[1:] - ends[:-1]).max() < SAME:  # end to end, as months are
            offsets[:, 0] = offsets[:, 1] - np.quantile(np.diff(observed), 0.5, method="lower")
        nearest = np.searchsorted(observed, wanted - SAME).clip(max=len(observed) - 1)
        return np.where(abs(observed[nearest] - wanted)[:, None] < SAME, self.offsets[nearest], offsets)


def seconds_from(origin: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return how long after `origin` some dates, durations or seconds are."""
    elapsed = times - origin
    return elapsed if times.dtype.kind == "f" else elapsed.astype("m8[us]") / np.timedelta64(1, "s")


def _units(attrs: dict[str, object]) -> dict[str, object]:
    return {key: attrs[key] for key in ("units", "calendar", "dtype") if key in attrs}
