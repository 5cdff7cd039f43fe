"""Frames as CF NetCDF, on the grid that they came from."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from errno import EIO
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any, Final, TypeAlias

import numpy as np

from phasecast.errors import InputError
from phasecast.io.axes import usual_axes
from phasecast.io.clip import Clip
from phasecast.io.grids.grid import Grid
from phasecast.io.grids.reader import FORECAST_SOURCE, MOTION_SOURCE
from phasecast.io.labelled.dimensions import PERIOD, clock_of, is_labelled, time_dimension
from phasecast.io.labelled.frames import times_of
from phasecast.io.labelled.labels import Labels

if TYPE_CHECKING:
    import netCDF4
    from xarray import DataArray, Dataset

Timeline: TypeAlias = Callable[[Labels, range], dict[Hashable, Any]]
"""Gives the time coordinates of a run of the frames."""

DIMENSIONS = {"Z": "plane", "Y": "y", "X": "x", "C": "channel"}
UNNAMED = "frames"
WIDENED = {"bool": "uint8", "float16": "float32"}  # NetCDF has neither
DEFLATE_LEVEL: Final = 1  # higher levels take several times as long to save a few percent
CHUNK_SIDE = 1024
# These describe the times of the input file.
STALE_PREFIXES = ("time_coverage", "date_", "nominal_product_time")
MOTION = ("shift", "confidence")
SHIFT_ATTRIBUTES = {
    "long_name": "shift toward higher column (dx) and row (dy) numbers, in cells, until the next frame",
    "ancillary_variables": "confidence",
}


def timeline_of(frames: object, like: Clip | None, leads: Sequence[float] | None) -> Timeline:
    """A clip keeps its own times. Any other frames are a forecast that follows `like`."""

    def own(labels: Labels, run: range) -> dict[Hashable, Any]:
        assert isinstance(frames, Clip)
        clip = frames[run.start : run.stop]
        times = clip.times if clip.grid is None else clip.grid.times
        return labels.observed(times)

    def following(labels: Labels, run: range) -> dict[Hashable, Any]:
        if leads is not None and len(leads) < run.stop:
            raise InputError(f"got {len(leads)} leads for {run.stop} frames; give one lead to each frame")
        steps = [index + 1 if leads is None else leads[index] for index in run]
        if like is None or like.times is None or like.rate is None:
            return {} if like is None and leads is None else labels.foreseen(None, None, steps)
        times = like.times if like.grid is None else like.grid.times
        spacings = np.diff(like.times).tolist() or [float(1 / like.rate)]
        return labels.foreseen(np.asarray(times)[-1], median_low(spacings), steps)

    return own if isinstance(frames, Clip) and leads is None else following


def check_leads(leads: Sequence[float], like: Clip | None) -> None:
    """Refuse leads that would not give each frame a time of its own, as CF and the reader ask."""
    if not np.isfinite(leads).all():
        raise InputError(f"leads holds {next(x for x in leads if not np.isfinite(x))}; give numbers of steps")
    labels = labels_for(np.zeros((1, 1)), None) if like is None or like.grid is None else like.grid.labels
    coordinates = timeline_of(None, like, leads)(labels, range(len(leads)))
    # As they are stored, since leads that differ by less than a microsecond get one date.
    _, times, _ = coordinates.get(labels.time_name) or coordinates[PERIOD]
    if (index := _repeated(times)) is not None:
        raise InputError(
            f"lead {leads[index]:g} is repeated, but NetCDF holds one frame to a time; give each lead once"
        )


def write_netcdf(
    path: Path, frames: Iterator[np.ndarray], *, grid: Grid | None, timeline: Timeline, start: int = 0
) -> None:
    """Append frames as they come, and then their coordinates. The first is number `start` of `timeline`."""
    first = next(frames)
    labels = labels_for(first, grid)
    steps = ([labels.axes.from_frames(frame[None])[0]] for frame in chain([first], frames))
    blank = labels.blank.copy(deep=False, data=np.broadcast_to(first.dtype.type(), labels.blank.shape))
    coordinates = _append(path, [blank], steps, labels, timeline, start)
    finish(path, with_bounds(coordinates, grid), grid)


def write_motion_netcdf(path: Path, fields: Iterator[tuple[np.ndarray, np.ndarray]], clip: Clip) -> None:
    """Append a shift and its confidence for each frame of `clip`, on its grid and at its times."""
    labels = labels_for(np.broadcast_to(np.float32(), clip.shape[1:]), clip.grid)
    steps = (
        [labels.on_fields(name, array[None], {})[0] for name, array in zip(MOTION, field, strict=True)]
        for field in fields
    )
    first = next(steps)
    first[0].attrs |= SHIFT_ATTRIBUTES
    arrays = ([field.values for field in step] for step in chain([first], steps))
    coordinates = _append(path, first, arrays, labels, timeline_of(clip, None, None), 0)
    finish(path, coordinates.assign_attrs(source=MOTION_SOURCE), clip.grid)


def _append(
    path: Path,
    blanks: Sequence[DataArray],
    steps: Iterator[Sequence[np.ndarray]],
    labels: Labels,
    timeline: Timeline,
    start: int,
) -> Dataset:
    """Write a variable like each of `blanks`, a step at a time, and return the coordinates that they name."""
    with created(path, {labels.time_name: None, **blanks[0].sizes}) as file:  # the first has them all
        variables = [new_variable(file, blank, labels.time_name) for blank in blanks]
        for step, arrays in enumerate(steps):
            for variable, array in zip(variables, arrays, strict=True):
                variable[step] = array.astype(variable.dtype, copy=False)
        times = timeline(labels, range(start, start + len(variables[0])))
        for variable, blank in zip(variables, blanks, strict=True):
            variable.setncatts(attributes(blank, blank.coords.to_dataset().assign_coords(times)))
    return blanks[0].coords.to_dataset().assign_coords(times)


@contextmanager
def created(path: Path, sizes: Mapping[Any, int | None]) -> Iterator[netCDF4.Dataset]:
    import netCDF4

    with _reporting_failure(), netCDF4.Dataset(path.absolute(), "w") as file:
        for dim, size in sizes.items():
            file.createDimension(str(dim), size)
        yield file


def new_variable(file: netCDF4.Dataset, blank: DataArray, *outer: Hashable) -> netCDF4.Variable:
    """Make room for frames like `blank` along the `outer` dimensions. No chunk holds parts of two."""
    stored = np.dtype(WIDENED.get(blank.dtype.name, blank.dtype.name))
    name, dims = str(blank.name or UNNAMED), [str(dim) for dim in (*outer, *blank.dims)]
    fill = np.nan if stored.kind == "f" else False
    chunks = [1] * len(outer) + [min(size, CHUNK_SIDE) for size in blank.shape]
    return file.createVariable(
        name, stored, dims, "zlib", complevel=DEFLATE_LEVEL, fill_value=fill, chunksizes=chunks
    )


def finish(path: Path, coordinates: Dataset, grid: Grid | None) -> None:
    with _reporting_failure():
        # As plain variables, because the fields already name their coordinates.
        _in_context(coordinates, grid).reset_coords().to_netcdf(path.absolute(), "a", engine="netcdf4")


def write_labelled(path: Path, data: Any, *, grid: Grid | None) -> None:
    """Write a `DataArray` or a `Dataset`, which brings its own coordinates."""
    dataset = data.to_dataset(name=data.name or UNNAMED) if is_labelled(data) else data
    for field in dataset.data_vars.values():
        _check_times(field)
    dataset = with_bounds(dataset, grid)
    with _reporting_failure():
        _in_context(dataset, grid).to_netcdf(path.absolute(), engine="netcdf4")


def _check_times(field: DataArray) -> None:
    try:
        clock = clock_of(field, (time_dimension(field),))
    except InputError:  # no dimension says that it is time
        return
    if field.ndim > 2 and clock is not None and (index := _repeated(clock.values)) is not None:
        raise InputError(
            f"the time {clock.values[index]} is repeated, but NetCDF holds one frame to a time; give each "
            "lead once"
        )


def _repeated(times: np.ndarray) -> int | None:
    """Return the index of a time that occurs twice, if one does."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    again = np.flatnonzero(ordered[1:] == ordered[:-1])
    return int(order[again[0] + 1]) if len(again) else None


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("NetCDF"):
            raise
        raise OSError(EIO, f"{error}; the disk may be full") from error


def labels_for(frame: np.ndarray, grid: Grid | None) -> Labels:
    import xarray as xr

    if grid is None:
        return Labels.of(
            xr.DataArray(frame, dims=[DIMENSIONS[role] for role in usual_axes(frame.shape).roles])
        )
    if frame.shape != grid.labels.axes.frame_shape:
        raise InputError(
            f"frames of shape {frame.shape} do not fit the grid of like=, {grid.labels.axes.frame_shape}; "
            "leave like= out, or give a DataArray"
        )
    return grid.labels


def attributes(blank: DataArray, coordinates: Dataset) -> dict[str, Any]:
    attrs = {str(key): value for key, value in (blank.attrs | blank.encoding).items()}
    mappings = str(attrs.get("grid_mapping", "")).replace(":", " ").split()[:1]
    auxiliary = [str(name) for name in coordinates.coords if name not in (*coordinates.dims, *mappings)]
    return attrs | ({"coordinates": " ".join(auxiliary)} if auxiliary else {})


def with_bounds(dataset: Dataset, grid: Grid | None) -> Dataset:
    """Give times the bounds of the clip that they continue, unless they are unlike its or have their own."""
    if grid is None or grid.bounds is None or grid.times is None or grid.bounds.name in dataset.variables:
        return dataset
    name = grid.labels.time_name
    if name not in dataset.coords or dataset[name].ndim != 1:
        return dataset
    times = times_of(dataset[name])
    if type(times[0]) is not type(grid.times[0]):
        return dataset
    known = PERIOD in dataset.coords or np.isin(times, grid.times).all()
    return grid.bounds.added(dataset, name, grid.times) if known else dataset


def _in_context(dataset: Dataset, grid: Grid | None) -> Dataset:
    attrs = {"Conventions": "CF-1.11"}
    if grid is not None:
        attrs |= {
            key: value for key, value in grid.context.attrs.items() if not key.startswith(STALE_PREFIXES)
        }
        dataset = dataset.assign(
            {name: v for name, v in grid.context.variables.items() if name not in dataset}
        )
    dataset = dataset.assign_attrs(attrs | dataset.attrs).copy()
    for name in dataset.coords:
        dataset[name].encoding.setdefault("_FillValue", None)  # CF allows no gaps in coordinates
    for variable in dataset.variables.values():
        if variable.encoding.get("_FillValue") is not None:  # xarray reads two marks, but writes only one
            variable.encoding.pop("missing_value", None)
    return dataset.assign_attrs(source=FORECAST_SOURCE) if PERIOD in dataset.coords else dataset
