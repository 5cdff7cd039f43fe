"""HDF5 composites: the OPERA Data Information Model (ODIM), and KNMI's own layout."""

from __future__ import annotations

import math
import re
from collections import Counter
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phasecast.errors import InputError
from phasecast.io.agencies.scan import AMOUNT, RATE, REFLECTIVITY, Georeference, Quantity, Scan
from phasecast.io.choice import Choice
from phasecast.io.coding import Coding

if TYPE_CHECKING:
    import h5py

# In the order in which one is taken from a file that has several.
ODIM_QUANTITIES = {
    "RATE": RATE,
    "DBZH": REFLECTIVITY,
    "ACRR": AMOUNT,
    "DBZV": REFLECTIVITY,
    "TH": REFLECTIVITY,
    "TV": REFLECTIVITY,
    "DBZ": REFLECTIVITY,
}
KNMI_UNITS = {"MM": AMOUNT, "MM/H": RATE, "DBZ": REFLECTIVITY}
NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"


def is_composite(file: Path) -> bool:
    import h5py

    try:
        with h5py.File(file) as root:
            return {"what", "dataset1"} <= {*root} or {"overview", "image1"} <= {*root}
    except OSError:
        return True  # reading it will say what is wrong


def scans(file: Path, choice: Choice) -> list[Scan]:
    import h5py

    with h5py.File(file) as root:
        return [(_odim if "dataset1" in root else _knmi)(file, root, choice)]


def _odim(file: Path, root: h5py.File, choice: Choice) -> Scan:
    top = _attributes(root, "what")
    if top.get("object") in ("PVOL", "SCAN"):
        raise InputError(f"{file} holds one radar's polar sweeps; grid them first, or give a composite")
    paths = [
        f"{a}/{b}" for a in root if a.startswith("dataset") for b in root[a] if re.fullmatch(r"data\d+", b)
    ]
    quantities = {path: str(_inherited(root, path, "what").get("quantity", path)) for path in paths}
    counts = Counter(quantities.values())
    named = {name if counts[name] == 1 else path: path for path, name in quantities.items()}
    best = next((name for name in ODIM_QUANTITIES if name in counts), None)
    likely = [name for name, path in named.items() if quantities[path] == best] or [*named]
    path = named[choice.pick(file, likely, among=named, kind="quantities")]

    what, where, data = _inherited(root, path, "what"), _inherited(root, path, "where"), root[path]["data"]
    quantity = ODIM_QUANTITIES.get(quantities[path], Quantity(quantities[path].replace("/", "_")))
    usual = {"gain": 1, "offset": 0, "nodata": math.nan, "undetect": math.nan}
    gain, offset, nodata, undetect = (float(what.get(*item)) for item in usual.items())  # they may be text
    coding = Coding(gain, offset, (nodata,), undetect)
    start, end = (_odim_time(what, prefix) for prefix in ("start", "end"))
    period = (end - start).total_seconds() if quantity == AMOUNT and start and end else 0.0
    time, load = end if period else _odim_time(top, "") or end, partial(_load, file, data.name)
    return Scan(
        file, quantity, data.shape, data.dtype, load, coding, time, _odim_place(where, data.shape), period
    )


def _odim_time(what: dict[str, Any], prefix: str) -> datetime | None:
    if f"{prefix}date" not in what or f"{prefix}time" not in what:
        return None
    return datetime.fromisoformat(f"{what[f'{prefix}date']}T{what[f'{prefix}time']}")


def _odim_place(where: dict[str, Any], shape: tuple[int, ...]) -> Georeference | None:
    if not {"projdef", "LL_lon", "LL_lat", "UR_lon", "UR_lat"} <= {*where}:
        return None
    lower, upper = ((float(where[f"{corner}_lon"]), float(where[f"{corner}_lat"])) for corner in ("LL", "UR"))
    place = Georeference.between(where["projdef"], lower, upper, shape)
    width, height = float(where.get("xscale", 0)), -float(where.get("yscale", 0))
    exact = np.allclose((width, height), (place.width, place.height), rtol=0.01)  # the corners are rounded
    return place._replace(width=width, height=height) if exact else place


def _knmi(file: Path, root: h5py.File, choice: Choice) -> Scan:
    images = [name for name in root if name.startswith("image")]
    name = choice.pick(file, images[:1], among=images, kind="images")
    data, calibration = root[name]["image_data"], _attributes(root, f"{name}/calibration")
    parameter = str(_attributes(root, name).get("image_geo_parameter", name))
    label, _, units = parameter.upper().rstrip("]").partition("_[")
    quantity = KNMI_UNITS.get(units, Quantity(label.lower(), units or None))
    formula = str(calibration.get("calibration_formulas")).replace(" ", "").replace("+-", "-")
    if not (linear := re.fullmatch(rf"GEO=({NUMBER})\*PV({NUMBER})?", formula)) and choice.scale is None:
        raise InputError(f"{file} is calibrated by {formula!r}, which is not read; give --scale and --offset")
    # In reflectivity, "missing" is the code 0, and means that there was no echo.
    marks = [calibration.get(f"calibration_{key}", math.nan) for key in ("missing_data", "out_of_image")]
    scale, offset = (float(linear[1]), float(linear[2] or 0)) if linear else (1.0, 0.0)
    coding = Coding(scale, offset, tuple(mark for mark in map(float, marks) if mark != 0))
    overview = _attributes(root, "overview")
    start, end = (
        datetime.strptime(overview[f"product_datetime_{key}"].partition(".")[0], "%d-%b-%Y;%H:%M:%S")
        for key in ("start", "end")
    )
    period, load = (end - start).total_seconds() * (quantity == AMOUNT), partial(_load, file, data.name)
    return Scan(file, quantity, data.shape, data.dtype, load, coding, end, _knmi_place(root), period)


def _knmi_place(root: h5py.File) -> Georeference | None:
    """Its lengths are in kilometres, and so are the Earth's radii in its projection."""
    grid = _attributes(root, "geographic")
    if not (projection := _attributes(root, "geographic/map_projection").get("projection_proj4_params")):
        return None
    in_metres = re.sub(
        r"\b([abR])=(\d{4}\.\d*|\d{4}\b)", lambda m: f"{m[1]}={float(m[2]) * 1000:.1f}", projection
    )
    unit = (
        1000 if str(grid.get("geo_dim_pixel", "KM")).startswith("KM") and "+units=km" not in projection else 1
    )
    width, height = (unit * grid[f"geo_pixel_size_{axis}"] for axis in "xy")
    return Georeference(
        in_metres, grid["geo_column_offset"] * width, grid["geo_row_offset"] * height, width, height
    )


def _inherited(root: h5py.File, path: str, group: str) -> dict[str, Any]:
    """In ODIM, what a dataset or the file says holds for the data under it, unless that says otherwise."""
    levels = (group, f"{path.partition('/')[0]}/{group}", f"{path}/{group}")
    return {key: value for level in levels for key, value in _attributes(root, level).items()}


def _attributes(root: h5py.File, path: str) -> dict[str, Any]:
    """Return a group's attributes that have one value, as numbers and text."""
    arrays = {key: np.ravel(value) for key, value in (root[path].attrs if path in root else {}).items()}
    values = {key: array.item() for key, array in arrays.items() if array.size == 1}
    return {
        key: x.decode(errors="replace").strip("\0 ") if isinstance(x, bytes) else x
        for key, x in values.items()
    }


def _load(file: Path, name: str) -> np.ndarray:
    import h5py

    with h5py.File(file) as root:
        return root[name][...]
