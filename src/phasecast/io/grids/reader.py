"""A field of one NetCDF file, or of files that follow one another in time."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phasecast.errors import InputError
from phasecast.io.axes import Axes
from phasecast.io.choice import Choice
from phasecast.io.clip import Source
from phasecast.io.datestamps import moment_in
from phasecast.io.grids.bounds import Bounds, seconds_from
from phasecast.io.grids.classic import stated_size
from phasecast.io.grids.dates import counts_time, with_dates
from phasecast.io.grids.grid import Grid
from phasecast.io.grids.packing import Packing
from phasecast.io.labelled.dimensions import (
    axes_of,
    clock_of,
    is_time,
    role_of,
    time_dimension,
    with_valid_times,
)
from phasecast.io.labelled.frames import split_frames, times_of
from phasecast.io.labelled.labels import Labels
from phasecast.io.limits import MAX_PIXELS, check_axes, too_large
from phasecast.io.listing import shared_trait
from phasecast.io.timing import stated_timing

if TYPE_CHECKING:
    import netCDF4
    from xarray import DataArray, Dataset

SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
FORECAST_SOURCE, MOTION_SOURCE = OWN_SOURCES = "phasecast forecast", "phasecast motion"
BLOCK_BYTES = 2**27  # read at once from chunks that span many steps: more unpacks each chunk less often
UNOPENED = re.compile(r"[\\\ud800-\udfff]")  # the library takes a backslash for a slash, and only UTF-8


class _Part(NamedTuple):
    """One file's share of the clip."""

    file: Path
    name: str
    axes: Axes
    grid: Grid
    packing: Packing


def require_libraries(path: Path) -> None:
    if not (find_spec("xarray") and find_spec("netCDF4")):
        raise InputError(
            f"{path} is NetCDF, which needs an extra; in phasecast's clone, run: pip install '.[grids]'"
        )


def check_name(path: Path) -> None:
    if UNOPENED.search(str(path.absolute()).replace(os.sep, "/")):
        raise InputError(
            f"{str(path.absolute())!r} has a backslash or is not UTF-8, "
            "so NetCDF's library cannot open it; rename it"
        )


def read_netcdf(path: Path, files: list[Path], choice: Choice) -> Source:
    """Open a field as frames in order of time, in its own units and with NaN for no data."""
    require_libraries(path)
    # A forecast or a motion field that was saved beside the observations is not one of them.
    parts = _parts(files, choice, without=OWN_SOURCES) or _parts(files, choice, without=())
    _check_alike(parts)
    steps = [(part, step) for part in parts for step in range(part.axes.length)]
    grid, timing = parts[-1].grid, None
    if grid.times is not None:
        times = np.concatenate([np.asarray(part.grid.times) for part in parts])
        order = np.argsort(times, kind="stable")
        steps, times = [steps[index] for index in order], times[order]
        _check_distinct(steps, times)
        bounds = Bounds.joined([part.grid.bounds for part in parts])
        grid = Grid(grid.labels, times, grid.context, bounds and bounds.at(order))
        timing = stated_timing(path, seconds_from(times[0], times))
    dtype = np.result_type(*{part.packing.dtype for part in parts})
    shape, used = (len(steps), *parts[0].axes.frame_shape), tuple(part.file for part in parts)
    return Source(path, shape, dtype, partial(_decode, steps, dtype), timing, files=used, grid=grid)


@contextmanager
def _open(path: Path) -> Iterator[netCDF4.Dataset]:
    """Yield the file or, if all that it holds is one group, that group."""
    import netCDF4

    check_name(path)
    try:
        with netCDF4.Dataset(path.absolute()) as file:
            group = file
            while not group.variables and len(group.groups) == 1:
                (group,) = group.groups.values()
            _check_header(path, group)
            yield group
    except (InputError, PermissionError):
        raise
    except (OSError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged or is not NetCDF ({error})") from error


def _check_header(path: Path, file: netCDF4.Dataset) -> None:
    for name, dimension in file.dimensions.items():
        if len(dimension) > MAX_PIXELS:  # before xarray loads the coordinate
            raise too_large(path, f"{len(dimension):,} ({name})")
    if file.data_model.startswith("NETCDF3"):
        stated, size = stated_size(path, file), path.stat().st_size
        if stated > size:
            raise InputError(f"{path} is damaged: it ends after {size:,} of at least {stated:,} bytes")


def _labelled(file: netCDF4.Dataset) -> Dataset:
    import xarray as xr

    with warnings.catch_warnings(action="ignore"):  # of lapses from CF in variables that are not read
        store = xr.backends.NetCDF4DataStore(file)
        dataset = with_dates(xr.open_dataset(store, decode_coords="all", decode_times=False, cache=False))
    return dataset.set_coords([name for name in dataset.data_vars if _is_coordinate(dataset[name])])


def _is_coordinate(variable: DataArray) -> bool:
    return (is_time(variable) and variable.ndim <= 1) or role_of(variable) in ("Y", "X")


def _parts(files: list[Path], choice: Choice, *, without: tuple[str, ...]) -> list[_Part]:
    parts = []
    for file in files:
        with _open(file) as stored:
            if str(stored.__dict__.get("source")) not in without:
                parts.append(_part(file, stored, choice))
    return parts


def _part(file: Path, stored: netCDF4.Dataset, choice: Choice) -> _Part:
    dataset = _labelled(stored)
    name = _field_name(file, dataset, choice)
    field = dataset[name].assign_attrs({"units": choice.units} if choice.units else {})
    field.encoding = dataset[name].encoding
    # NWC SAF's products have their time in an attribute.
    issued = moment_in(str(dataset.attrs.get("nominal_product_time")))
    if issued and field.ndim == 2 and clock_of(field, ()) is None:
        field = field.assign_coords(time=np.datetime64(issued, "ns"))
    try:
        time = time_dimension(field)
        axes = axes_of(field, time)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    check_axes(file, axes)
    along = () if time is None else (time,)
    clock = clock_of(with_valid_times(field, along), along)
    labels = Labels.of(field if time is None else next(split_frames(field)))
    labels.blank.load()
    times = None if clock is None else np.atleast_1d(times_of(clock))
    bounds = None if clock is None else Bounds.of(stored, field, clock)
    grid = Grid(labels, times, _context(dataset, labels), bounds)
    return _Part(file, name, axes, grid, Packing.of(stored[name]).overruled(choice))


def _field_name(file: Path, dataset: Dataset, choice: Choice) -> str:
    """Pass over what only serves a field, and over fields that do not change beside one that does."""
    fields = {
        str(name): field
        for name, field in dataset.data_vars.items()
        if field.dtype.kind in "buif"
        and not counts_time(field.variable)
        and sum(not is_time(field[dim]) for dim in field.dims) >= 2
    }
    serving = {
        name for field in fields.values() for name in str(field.attrs.get("ancillary_variables")).split()
    }
    main = [name for name in fields if name not in serving and not name.endswith(("_bnds", "_bounds"))]
    # Of several forms of one rain, such as its class, its rate and its sum, the rate is what drifts.
    meanings = {name: str(fields[name].attrs.get("standard_name")) for name in main}
    if all("precipitation" in meaning for meaning in meanings.values()):
        main = [name for name in main if meanings[name].endswith("_rate")] or main
    return choice.pick(
        file, [name for name in main if fields[name].ndim > 2] or main, among=fields, kind="fields"
    )


def _context(dataset: Dataset, labels: Labels) -> Dataset:
    bounds = {coordinate.encoding.get("bounds") for coordinate in labels.blank.coords.values()}
    kept = [
        name
        for name in dataset.variables
        if name in bounds or (name in dataset.data_vars and not dataset[name].dims)
    ]
    return type(dataset)({name: dataset.variables[name].compute() for name in kept}, attrs=dataset.attrs)


def _check_alike(parts: list[_Part]) -> None:
    shared_trait({part.file: _describe(part) for part in parts}, "files")
    for part in parts[1:]:
        if not part.grid.labels.same_grid(parts[0].grid.labels):
            raise InputError(f"{part.file} has other coordinates than {parts[0].file}; regrid or remove one")


def _describe(part: _Part) -> str:
    blank = part.grid.labels.blank
    units = blank.attrs.get("units", "no units")
    return f"{part.name!r} in {units} on {dict(blank.sizes)} with {_describe_times(part.grid)}"


def _describe_times(grid: Grid) -> str:
    """Times can be put in one order if, and only if, this says the same of them."""
    if grid.times is None or grid.labels.clock is None:
        return "no times"
    if grid.times.dtype.kind == "O":
        return f"dates of the {grid.times[0].calendar} calendar"
    _, since, origin = str(grid.labels.clock.attrs.get("units")).partition(" since ")
    return {"M": "dates", "m": "durations"}.get(grid.times.dtype.kind, f"times counted{since}{origin}")


def _check_distinct(steps: list[tuple[_Part, int]], times: np.ndarray) -> None:
    for index in np.flatnonzero(times[1:] == times[:-1])[:1]:
        files = " and ".join(sorted({str(part.file) for part, _ in steps[index : index + 2]}))
        raise InputError(f"the time {times[index]} occurs twice in {files}; remove one of the two frames")


def _decode(steps: list[tuple[_Part, int]], dtype: np.dtype, start: int, stop: int) -> Iterator[np.ndarray]:
    for part, group in groupby(steps[start:stop], key=lambda pair: pair[0]):
        with _open(part.file) as stored:
            packing, field = part.packing, stored[part.name]
            field.set_auto_maskandscale(False)
            for numbers in _stored_steps(field, part.axes, [step for _, step in group]):
                yield packing.unpacked(part.axes.copy_frame(numbers), dtype)


def _stored_steps(field: netCDF4.Variable, axes: Axes, steps: list[int]) -> Iterator[np.ndarray]:
    if "T" not in axes.roles:
        yield field[...]
        return
    chunks = field.chunking()
    chunk = chunks[axes.roles.index("T")] if isinstance(chunks, list) else 1
    span = max(1, min(chunk, BLOCK_BYTES // (prod(axes.frame_shape) * field.dtype.itemsize)))
    for _, group in groupby(steps, key=lambda step: step // span):
        wanted = list(group)
        block = field[axes.at(slice(min(wanted), max(wanted) + 1))]
        yield from (block[axes.at(step - min(wanted))] for step in wanted)
