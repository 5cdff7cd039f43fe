"""A TIFF's series, one to a stage position, and how much of each was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from phasecast.io.axes import Axes

POSITION = "R"  # tifffile's letter
MICRO_MANAGER = ("mmstack", "ndtiff")
UNDESCRIBED = ("generic", "uniform")  # also what tifffile falls back on where a description does not fit


def series_of(tiff: TiffFile) -> list[TiffPageSeries]:
    first, *_ = found = list(tiff.series)
    if first.kind == "mmstack" and POSITION in first.axes:
        return _positions(first)
    if tiff.is_imagej and first.kind in ("imagej", *UNDESCRIBED):
        fits = first.is_truncated or len(first) * first.keyframe.size == first.size
        return found if first.kind == "imagej" and fits else [_stopped_hyperstack(tiff)]
    return found


def files_of(series: TiffPageSeries) -> set[Path]:
    """Return the files that hold a series. In an OME or Micro-Manager set, each file opens all of them."""
    pages = series if series.kind in ("ome", *MICRO_MANAGER) else [series.keyframe]
    paths = {page.parent.filehandle.path for page in pages if page is not None}
    return {Path(path).resolve() for path in paths}


def page_numbers(series: TiffPageSeries, axis: int) -> np.ndarray | None:
    """Return a row of pages for each index along an axis, or None if there is none outside the pages."""
    if axis < 0 or len(series) % prod(series.shape[: axis + 1]):
        return None
    numbers = np.arange(len(series)).reshape(prod(series.shape[:axis]), series.shape[axis], -1)
    return numbers.swapaxes(0, 1).reshape(series.shape[axis], -1)


def as_written(series: TiffPageSeries, axes: Axes) -> Axes:
    """Return `axes` up to the last whole time point.

    A run that stopped early describes pages that it never wrote. A file that was cut short points past its
    own end, and raises a ValueError.
    """
    if series.dataoffset is not None:
        _check_end(series.keyframe, series.dataoffset + series.nbytes)
        return axes
    for page in series:
        if page is not None:
            if series.kind in MICRO_MANAGER and not any(page.dataoffsets):  # tifffile's stand-in
                raise ValueError("its index lists images past its end")
            _check_end(page, max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))))
    written = np.array([page is not None for page in series])
    if written.all():
        return axes
    if (numbers := page_numbers(series, axes.roles.find("T"))) is None:
        raise ValueError("a page is missing")
    length = int(written[numbers].all(axis=1).argmin())
    if not length or written[numbers[length:]].all(axis=1).any():
        raise ValueError(f"time point {length} lacks a page")
    return axes.lasting(length)


@contextmanager
def with_tags(page: TiffPage | TiffFrame | None) -> Iterator[TiffPage]:
    """Yield a page as its own tags describe it, from a file of the set that tifffile may have closed."""
    assert page is not None
    handle = page.parent.filehandle
    closed = handle.closed
    handle.open()
    try:
        yield page.aspage()
    finally:
        if closed:
            handle.close()


def _check_end(page: TiffPage | TiffFrame, end: int) -> None:
    if end > (handle := page.parent.filehandle).size:
        raise ValueError(f"{handle.name} ends after {handle.size:,} of at least {end:,} bytes")


def _positions(series: TiffPageSeries) -> list[TiffPageSeries]:
    numbers = page_numbers(series, axis := series.axes.index(POSITION))
    assert numbers is not None
    shape, axes = series.shape[:axis] + series.shape[axis + 1 :], series.axes.replace(POSITION, "")
    positions = ([series[number] for number in row] for row in numbers.tolist())
    return [
        TiffPageSeries(pages, shape, series.dtype, axes, kind=series.kind)
        for pages in positions
        if any(page is not None for page in pages)
    ]


def _stopped_hyperstack(tiff: TiffFile) -> TiffPageSeries:
    """Return the whole steps of an ImageJ file that has fewer pages than it describes."""
    metadata, first, pages = tiff.imagej_metadata or {}, tiff.pages.first, list(tiff.pages)
    stated = {
        "T": metadata.get("frames", 1),
        "Z": metadata.get("slices", 1),
        "C": metadata.get("channels", 1),
    }
    stated["C"] = 1 if stated["C"] == first.samplesperpixel else stated["C"]
    sizes = {axis: size for axis, size in stated.items() if size > 1}
    step, count = prod([*sizes.values()][1:]), prod(sizes.values())
    # One page may stand for bare pixels behind it, of which nothing tells how many were written.
    if not max(step, 2) <= len(pages) < count or metadata.get("order", "czt").lower() != "czt":
        raise ValueError(f"it describes {count:,} images, but has {len(pages):,}")
    shape = (len(pages) // step, *[*sizes.values()][1:], *first.shape)
    axes = "".join(sizes) + first.axes
    return TiffPageSeries(pages[: shape[0] * step], shape, first.dtype, axes, kind="imagej")
