"""What every format tells of a scan: its numbers and their coding, its time, and its place on the map."""

import gzip
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from phasecast.errors import InputError
from phasecast.io.coding import Coding
from phasecast.io.limits import MAX_VALUES

GZIP = b"\x1f\x8b"
NO_ECHO = -32.0  # dBZ; the lowest code of most agencies


class Quantity(NamedTuple):
    name: str
    units: str | None = None
    standard_name: str | None = None
    long_name: str | None = None

    @property
    def dry(self) -> float:
        return NO_ECHO if str(self.units).lower().startswith("db") else 0.0


RATE = Quantity("rain_rate", "mm h-1", "lwe_precipitation_rate")
AMOUNT = Quantity("precipitation", "mm", "lwe_thickness_of_precipitation_amount")
REFLECTIVITY = Quantity("reflectivity", "dBZ", "equivalent_reflectivity_factor")


class Georeference(NamedTuple):
    """A projection as PROJ reads it, the outer corner of the first pixel, and a pixel's signed size."""

    projection: str
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def between(
        cls,
        projection: str,
        lower_left: tuple[float, float],
        upper_right: tuple[float, float],
        shape: tuple[int, ...],
    ) -> Self:
        """Place a grid, north up, by the longitude and latitude of two outer corners."""
        import pyproj

        project = pyproj.Proj(projection)  # within one datum, so it needs no grids and no network
        (left, bottom), (right, top) = (
            corner if project.crs.is_geographic else project(*corner, errcheck=True)
            for corner in (lower_left, upper_right)
        )
        return cls(projection, left, top, (right - left) / shape[1], (bottom - top) / shape[0])


class Scan(NamedTuple):
    file: Path
    quantity: Quantity
    shape: tuple[int, ...]
    stored: np.dtype
    load: Callable[[], np.ndarray]
    """Reads the stored numbers."""
    coding: Coding
    time: datetime | None
    """In UTC. An accumulation has the time of its end."""
    place: Georeference | None
    period: float = 0.0
    """The seconds that an accumulation spans."""


def unpacked(file: Path, most: int = MAX_VALUES) -> bytes:
    """Return up to `most` bytes of a file, which may be gzipped."""
    with file.open("rb") as raw:
        packed = raw.read(2) == GZIP
        raw.seek(0)
        return (gzip.GzipFile(fileobj=raw) if packed else raw).read(most)


def uncoded(file: Path, what: str) -> InputError:
    return InputError(
        f"{file} holds codes for {what}, whose scale is not known; give --scale, --offset and --no-data"
    )
