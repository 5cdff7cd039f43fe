"""Scans that are stored as pictures, with their description in a comment: FMI's PGM and MeteoSwiss's GIF."""

import io
import re
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from phasecast.io.agencies.scan import AMOUNT, REFLECTIVITY, Georeference, Quantity, Scan, uncoded, unpacked
from phasecast.io.choice import Choice
from phasecast.io.coding import Coding

BYTES = np.dtype(np.uint8)
HEADER_BYTES = 2**14
FMI_RADIUS = 6371288  # metres; the header leaves it out
SWISS_SHAPE, SWISS_GRID = (640, 710), Georeference("EPSG:21781", 255_000, 480_000, 1000, -1000)


def fmi_scans(file: Path, choice: Choice) -> list[Scan]:
    head = unpacked(file, HEADER_BYTES)
    header = dict(re.findall(r"(?m)^# *(\w+) +(.*?)\s*$", head.decode("latin-1")))
    with Image.open(io.BytesIO(head), formats=["PPM"]) as image:
        shape, deep = (image.height, image.width), image.mode != "L"
    parameter, place = header.get("param", "an unnamed quantity"), None
    known = "reflectivity" in parameter.lower() and not deep
    if not known and choice.scale is None:
        raise uncoded(file, parameter)
    if header.get("type") == "stereographic":
        angles = (float(header[key]) for key in ("centrallatitude", "centrallongitude", "truelatitude"))
        projection = "+proj=stere +lat_0={} +lon_0={} +lat_ts={} +R={}".format(*angles, FMI_RADIUS)
        (west, south), (east, north) = (map(float, header[key].split()) for key in ("bottomleft", "topright"))
        place = Georeference.between(projection, (west, south), (east, north), shape)
    quantity, coding = (REFLECTIVITY, Coding(0.5, -32, (255,))) if known else (Quantity("field"), Coding())
    time = datetime.strptime(header["obstime"][:12], "%Y%m%d%H%M")
    stored = np.dtype(np.int32) if deep else BYTES
    return [Scan(file, quantity, shape, stored, partial(_load, file, "PPM"), coding, time, place)]


def meteoswiss_scans(file: Path, choice: Choice) -> list[Scan]:
    with Image.open(file, formats=["GIF"]) as image:
        shape, comment = (image.height, image.width), image.info.get("comment", b"").decode("latin-1")
    header = dict(re.findall(r"(\w+)=(\S+)", comment))
    product = header.get("PRDT", file.name)
    known = product.startswith(("AQC", "CPC")) and choice.scale is None
    if not known and choice.scale is None:
        raise uncoded(file, f"the product {product[:3]}")
    time = datetime.strptime(stamp[1], "%y%j%H%M") if (stamp := re.match(r"\D{3}(\d{9})", product)) else None
    quantity, coding = (
        (AMOUNT, Coding(marks=(255,), table=_millimetres())) if known else (Quantity("field"), Coding())
    )
    place, period = SWISS_GRID if shape == SWISS_SHAPE else None, 60.0 * int(header.get("ACCUm", 0))
    return [Scan(file, quantity, shape, BYTES, partial(_load, file, "GIF"), coding, time, place, period)]


def _millimetres() -> np.ndarray:
    """The codes are half decibels, of Z = 316 R^1.5. The lowest two, and those over 250, are dry."""
    codes = np.arange(256)
    return ((10 ** ((codes - 71.5) / 20) / 316) ** (1 / 1.5) * ((codes >= 2) & (codes <= 250))).astype(
        np.float32
    )


def _load(file: Path, kind: str) -> np.ndarray:
    with Image.open(io.BytesIO(unpacked(file)), formats=[kind]) as image:
        return np.asarray(image)
