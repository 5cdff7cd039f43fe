"""A TIFF's frames, by its axes and at its own depth."""

import logging
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from tifffile import TiffFile, TiffPageSeries

from phasecast.errors import InputError
from phasecast.io.axes import TO_NAME_AXES, Axes
from phasecast.io.choice import Choice
from phasecast.io.clip import Source
from phasecast.io.limits import check_axes, check_frame_size
from phasecast.io.listing import check_one_series, shared_trait
from phasecast.io.tiff.calibration import describe
from phasecast.io.tiff.density import Density
from phasecast.io.tiff.series import UNDESCRIBED, as_written, files_of, page_numbers, series_of, with_tags
from phasecast.io.timing import stated_timing

NO_DATA_TAG = 42113  # GDAL's
# tifffile takes a tag's value as it comes, so a damaged one can raise nearly anything.
DAMAGE = (
    ValueError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ArithmeticError,
    tifffile.TiffFileError,
    struct.error,
    zlib.error,
)
UNLABELLED = "QI"  # tifffile's letters for an axis that the file does not explain
# tifffile only logs these, and goes on with the pages that are left, or without their description (tag 270),
# their place on the map (33550 to 34737) or GDAL's coding (42112 and 42113).
LOST_DATA = re.compile(
    r"invalid (page )?offset|corrupted tag list|shaped series .*corrupted file|failed to reshape|no pages"
    r"|OME series failed to read|TiffTag (270|33550|33922|34264|3473[567]|4211[23]) .*invalid value offset"
)


class _Part(NamedTuple):
    """A series of a file: all of the clip, or one stretch of it."""

    file: Path
    series: int
    axes: Axes
    dtype: np.dtype
    paletted: bool = False
    no_data: float | None = None
    density: Density | None = None

    def __str__(self) -> str:
        # A stack among single frames is more likely a summary or an earlier forecast than more of them.
        return f"{self.dtype} of shape {self.frame_shape}" + " in a stack" * (self.axes.length > 1)

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (*self.axes.frame_shape, 3) if self.paletted else self.axes.frame_shape


def read_tiff(path: Path, files: list[Path], choice: Choice) -> Source:
    """Open one stack, or several files that follow one another in time."""
    given = {file.resolve() for file in files}
    with _open(files[0]) as (tiff, found):
        linked = {file for series in found for file in files_of(series)}
        alone = len(files) == 1 or given <= linked
        parts = _parts(files[0], tiff, found, choice, given, alone=alone)
        calibration, seconds = describe(tiff, found[parts[0].series], parts[0].series, parts[0].axes)
    check_one_series(() if alone else files)
    for file in () if alone else files[1:]:
        with _open(file) as (tiff, found):
            parts += _parts(file, tiff, found, choice, given, alone=False)
    shared_trait({part.file: str(part) for part in parts}, "files")
    return Source(
        path,
        shape=(sum(part.axes.length for part in parts), *parts[0].frame_shape),
        dtype=parts[0].dtype,
        decode=partial(_decode, parts),
        timing=stated_timing(path, seconds) if seconds is not None and len(parts) == 1 else None,
        files=(*files, *sorted(linked - given)),
        calibration=calibration,
    )


@contextmanager
def _open(path: Path) -> Iterator[tuple[TiffFile, list[TiffPageSeries]]]:
    try:
        with raising_on_loss():
            tiff = TiffFile(path)
        with tiff:
            with raising_on_loss():
                page = tiff.pages.first
                check_frame_size(path, height=page.imagelength, width=page.imagewidth)
                found = series_of(tiff)
            yield tiff, found
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{path} is damaged, or is a TIFF that cannot be decoded ({error})") from error


@contextmanager
def raising_on_loss() -> Iterator[None]:
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    tifffile.logger().addFilter(keep)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(keep)
    if lost := next(filter(LOST_DATA.search, messages), None):
        raise ValueError(lost.rpartition("> ")[2])


def _parts(
    file: Path, tiff: TiffFile, found: list[TiffPageSeries], choice: Choice, given: set[Path], *, alone: bool
) -> list[_Part]:
    indices = _chosen_series(file, found, choice, given)
    alone = alone and len(indices) == 1
    return [_part(file, tiff, found[index], index, choice, alone=alone) for index in indices]


def _chosen_series(file: Path, found: list[TiffPageSeries], choice: Choice, given: set[Path]) -> list[int]:
    """Of a set with a file to each stage position, the `given` files mean their own."""
    kinds = {(series.shape, series.dtype) for series in found}
    if len(kinds) == 1 and found[0].kind not in ("ome", "mmstack") and choice.variable is None:
        return list(range(len(found)))  # a file that was appended to has a series for each time
    numbered = {str(index): series for index, series in enumerate(found)}
    full = [number for number, series in numbered.items() if not series.keyframe.is_reduced]
    own = [number for number in full if files_of(numbered[number]) & given]
    return [int(choice.pick(file, own or full, among=list(numbered), kind="series"))]


def _part(
    file: Path, tiff: TiffFile, series: TiffPageSeries, index: int, choice: Choice, *, alone: bool
) -> _Part:
    if choice.axes:
        axes = Axes.named(file, choice.axes, series.shape)
    else:
        axes = Axes(_roles(file, series, alone=alone), series.shape)
    check_axes(file, axes)
    if series.dtype.kind not in "buif":
        raise InputError(f"{file} holds {series.dtype} values, but frames are real numbers")
    axes = as_written(series, axes)
    if density := Density.of(tiff, series):
        return _Part(file, index, axes, density.table().dtype, density=density)
    grey = "C" not in axes.roles
    if grey and len(axes.frame_shape) == 2 and _is_paletted(tiff, series):
        return _Part(file, index, axes, np.dtype(np.uint8), paletted=True)
    mark = series.keyframe.tags.valueof(NO_DATA_TAG)
    if mark is None or not (grey or series.dtype.kind == "f"):  # a picture's mark is also one of its levels
        return _Part(file, index, axes, series.dtype)
    dtype = np.result_type(series.dtype, np.float32)
    return _Part(file, index, axes, dtype, no_data=float(mark.replace(",", ".")))


def _is_paletted(tiff: TiffFile, series: TiffPageSeries) -> bool:
    """A microscope's or a map's colour table only tints measurements; elsewhere the numbers need it."""
    plain = series.kind in UNDESCRIBED and not (tiff.is_imagej or tiff.is_geotiff)
    return plain and series.dtype == np.uint8 and series.keyframe.photometric == tifffile.PHOTOMETRIC.PALETTE


def _roles(file: Path, series: TiffPageSeries, *, alone: bool) -> str:
    """Return what each axis is. In a file that is `alone` one must be time; else the files may be."""
    labels = series.axes
    if "Y" not in labels:
        raise InputError(f"{file} has the axes {labels}, which are not pictures; {TO_NAME_AXES}")
    roles = [label if label in "TYXC" else "C" if label == "S" else "Z" for label in labels]
    roles = ["Z" if pair == ("C", 1) else pair[0] for pair in zip(roles, series.shape, strict=True)]  # grey
    stack = [axis for axis, label in enumerate(labels) if label not in "YXCS" and series.shape[axis] > 1]
    unlabelled = [axis for axis in stack if labels[axis] in UNLABELLED]
    if "T" in labels or not (alone or unlabelled):
        return "".join(roles)
    # tifffile stores three or four grey frames as the planes of one colour image, unless told otherwise.
    times = unlabelled or stack or [0] * (labels[0] in "CS")
    if len(times) > 1 or not alone:
        examples = "TZYX or TCYX" if alone else "TYX for a stretch of time or ZYX for one moment's planes"
        raise InputError(
            f"{file} has shape {series.shape} and does not say which axis is time; {TO_NAME_AXES}, "
            f"such as {examples}"
        )
    return "".join("T" if axis in times else role for axis, role in enumerate(roles))


def _decode(parts: list[_Part], start: int, stop: int) -> Iterator[np.ndarray]:
    ends = np.cumsum([part.axes.length for part in parts]).tolist()
    steps = {
        part: range(max(start - end + part.axes.length, 0), min(stop - end, 0) + part.axes.length)
        for part, end in zip(parts, ends, strict=True)
    }
    for file, group in groupby(filter(steps.get, parts), attrgetter("file")):
        with _open(file) as (_, found):
            for part in group:
                yield from _frames(found[part.series], part, steps[part])


def _frames(series: TiffPageSeries, part: _Part, steps: range) -> Iterator[np.ndarray]:
    values = part.density.table() if part.density else None
    for step, stored in zip(steps, _stored_steps(series, part.axes, steps), strict=True):
        frame = part.axes.copy_frame(stored)
        if part.paletted:
            frame = _colours(series, step)[frame]
        elif values is not None:
            frame = values[frame]
        elif part.no_data is not None:
            frame = frame.astype(part.dtype, copy=False)
            with np.errstate(over="ignore"):
                frame[frame == part.no_data] = np.nan
        yield frame


def _colours(series: TiffPageSeries, step: int) -> np.ndarray:
    """Each page has a table of its own, in 16 bits or, by a common slip, in 8."""
    page = series[min(step, len(series) - 1)] or series.keyframe
    table = np.asarray(page.aspage().colormap)
    return (table.T >> 8 * (table.max() > 255)).astype(np.uint8)


def _stored_steps(series: TiffPageSeries, axes: Axes, steps: range) -> Iterator[np.ndarray]:
    tiff, time = series.keyframe.parent, axes.roles.find("T")
    if series.dataoffset is not None:  # also how ImageJ stores over 4 GB: one page, and then bare pixels
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        array: np.ndarray = np.memmap(tiff.filehandle.path, dtype, "r", series.dataoffset, series.shape)
    elif (numbers := page_numbers(series, time)) is not None:
        shape = series.shape[:time] + series.shape[time + 1 :]
        return (_pages(series, numbers[step].tolist()).reshape(shape) for step in steps)
    else:
        array = _pages(series, list(range(len(series)))).reshape(series.shape)
    return (array[axes.at(step)] for step in steps)


def _pages(series: TiffPageSeries, numbers: list[int]) -> np.ndarray:
    if series.kind == "mmstack":  # tifffile guesses where a page's pixels start, and misses in colour
        return np.stack([_own_pixels(series, number) for number in numbers])
    with warnings.catch_warnings():  # tifffile opens an OME set's other files again, and says so
        warnings.filterwarnings("ignore", ".*reading array from closed file")
        return series.keyframe.parent.asarray(numbers, series=series)


def _own_pixels(series: TiffPageSeries, number: int) -> np.ndarray:
    with with_tags(series[number]) as page:
        return page.asarray()
