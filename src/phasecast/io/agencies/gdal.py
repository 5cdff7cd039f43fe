"""GeoTIFF and GRIB, through GDAL, which knows GRIB's local tables and both formats' projections."""

from __future__ import annotations

import html
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phasecast.errors import InputError
from phasecast.io.agencies.scan import GZIP, Georeference, Quantity, Scan, unpacked
from phasecast.io.choice import Choice
from phasecast.io.coding import Coding
from phasecast.io.datestamps import moment_in

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

# GDAL reads the one file: nothing beside it, which could point elsewhere, and no grid from the network.
SETTINGS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "PROJ_NETWORK": "OFF", "GRIB_NORMALIZE_UNITS": "NO"}
METADATA_TAG = 42112
ITEM = re.compile(r'<Item name="([^"]*)"(?:[^>]*? unit="([^"]*)")?[^>]*>([^<]*)</Item>')
TIME_KEYS = ("observationtime", "validtime", "datetime", "timestamp", "time")
GRIB_UNITS = {"kg/m^2": "kg m-2", "kg/m^2s": "kg m-2 s-1", "dB": "dBZ", "-": ""}  # as CF spells them
MRMS = "209"  # the discipline of NOAA's local table, whose marks for no data the files do not state
MRMS_AMOUNTS = ("mm", "mm/hr", "%", "kg m-2", "km MSL")


def is_scan(file: Path) -> tuple[bool, bool]:
    """Tell whether a TIFF is a map of one quantity, and whether only GDAL's tags explain its codes."""
    from phasecast.io.tiff.reader import DAMAGE, TiffFile, raising_on_loss

    try:
        with raising_on_loss(), TiffFile(file) as tiff:
            page = tiff.pages.first
            coded = bool(
                re.search(r"(?i)(scale|gain|offset)(_factor)?(\"|&)", str(page.tags.valueof(METADATA_TAG)))
            )
            mapped = (page.is_geotiff or METADATA_TAG in page.tags) and page.samplesperpixel == 1
            return coded or (mapped and tiff.series[0].ndim == 2), coded
    except DAMAGE:
        return False, False


def geotiff_scans(file: Path, choice: Choice) -> list[Scan]:
    with _open(file, "GTiff") as raster:
        if pages := len(raster.subdatasets):
            raise InputError(
                f"{file} holds {pages} pages, but a GeoTIFF's scans are its bands; to read the pages' "
                "numbers, give --axes, such as TYX, and any --scale and --offset"
            )
        names = raster.descriptions
        bands = {
            name if name and names.count(name) == 1 else str(band): band for band, name in enumerate(names, 1)
        }
        found = {name: _geotiff_scan(file, raster, band) for name, band in bands.items()}
    if choice.variable is None and len({scan.time for scan in found.values()}) == len(bands):
        return [*found.values()]
    return [found[choice.pick(file, found, among=found, kind="bands")]]


def _geotiff_scan(file: Path, raster: DatasetReader, band: int) -> Scan:
    tags, index = raster.tags() | raster.tags(band), band - 1
    # FMI nests a document of its own in one of GDAL's items.
    for name, unit, text in ITEM.findall(html.unescape(tags.get("GDAL_METADATA", ""))):
        tags |= {name: text} | ({"units": unit} if unit else {})
    tags = {re.sub("[^a-z]", "", key.lower()): value for key, value in tags.items()}

    def number(*keys: str) -> float | None:
        return next((float(tags[key]) for key in keys if key in tags), None)

    name = re.sub(r"\W+", "_", tags.get("quantity", "field")).lower()
    quantity = Quantity(
        name, raster.units[index] or tags.get("units", tags.get("unit")), tags.get("standardname")
    )
    scale, offset = raster.scales[index], raster.offsets[index]
    if (scale, offset) == (1, 0):
        scale, offset = number("gain", "scalefactor") or 1, number("offset", "addoffset") or 0
    marks = tuple(x for x in (raster.nodatavals[index], number("nodata", "fillvalue")) if x is not None)
    coding = Coding(scale, offset, marks, number("undetect"))
    time, load = _geotiff_time(file, tags), partial(_load, file, "GTiff", band, None)
    return Scan(
        file, quantity, raster.shape, np.dtype(raster.dtypes[index]), load, coding, time, _place(raster)
    )


def _geotiff_time(file: Path, tags: dict[str, str]) -> datetime | None:
    """TIFF's own date is often when the file was saved. It counts on a whole minute, if the name has none."""
    stated = next(filter(None, (moment_in(tags.get(key, "")) for key in TIME_KEYS)), None)
    saved = moment_in(tags.get("tifftagdatetime", ""))
    return stated or (saved if saved and not saved.second and not moment_in(file.name) else None)


def grib_scans(file: Path, choice: Choice) -> list[Scan]:
    """Return the messages of one element. Where it has several levels, its name ends in the level's."""
    with _open(file, "GRIB") as raster:
        tags = {band: raster.tags(band) for band in raster.indexes}
        kinds = {band: (tag["GRIB_ELEMENT"], tag["GRIB_SHORT_NAME"]) for band, tag in tags.items()}
        levels = Counter(element for element, _ in {*kinds.values()})
        names = {band: "_".join(kind) if levels[kind[0]] > 1 else kind[0] for band, kind in kinds.items()}
        listed = dict.fromkeys(names.values())
        name = choice.pick(file, listed, among=listed, kind="fields")
        return [_grib_scan(file, raster, band, name) for band in names if names[band] == name]


def _grib_scan(file: Path, raster: DatasetReader, band: int, name: str) -> Scan:
    tags = raster.tags(band)
    units = tags.get("GRIB_UNIT", "").strip("[]")
    units = GRIB_UNITS.get(re.sub(r"[ *()]", "", units), units)
    quantity = Quantity(name, units or None, long_name=tags.get("GRIB_COMMENT", "").partition(" [")[0])
    coding = Coding(marks=tuple(x for x in [raster.nodatavals[band - 1]] if x is not None))
    if tags.get("GRIB_DISCIPLINE", "").startswith(MRMS):
        if quantity.units == "dBZ":
            coding = Coding(marks=(*coding.marks, -999), undetect=-99)
        elif units in MRMS_AMOUNTS:
            coding = Coding(marks=(*coding.marks, -1, -3))
    time = datetime.fromtimestamp(int(tags["GRIB_VALID_TIME"].split()[0]), UTC).replace(tzinfo=None)
    load = partial(_load, file, "GRIB", band, "float32")
    return Scan(file, quantity, raster.shape, np.dtype(np.float32), load, coding, time, _place(raster))


def _place(raster: DatasetReader) -> Georeference | None:
    width, shear, left, turn, height, top = raster.transform[:6]
    return (
        None
        if not raster.crs or shear or turn
        else Georeference(raster.crs.to_wkt(), left, top, width, height)
    )


def _load(file: Path, driver: str, band: int, dtype: str | None) -> np.ndarray:
    with _open(file, driver) as raster:
        return raster.read(band, out_dtype=dtype)


@contextmanager
def _open(file: Path, driver: str) -> Iterator[DatasetReader]:
    import rasterio

    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(**SETTINGS))
        stack.enter_context(
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning)
        )
        with file.open("rb") as raw:
            packed = raw.read(2) == GZIP
        source = stack.enter_context(rasterio.MemoryFile(unpacked(file))).name if packed else file
        yield stack.enter_context(rasterio.open(source, driver=driver))
