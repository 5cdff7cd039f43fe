"""What ImageJ, OME and Micro-Manager files say of space, time and display, read and written."""

import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffPageSeries

from phasecast.io.axes import Axes
from phasecast.io.tiff.density import SIGNED, Density
from phasecast.io.tiff.series import page_numbers, with_tags
from phasecast.io.timing import seconds_in

IMAGEJ_COLOURS, IMAGEJ_RANGES = ("mode", "LUTs"), ("Ranges", "min", "max")
# OME's symbol for a unit of length, its size in micrometres, and what ImageJ's users type for it.
LENGTHS = {
    "pm": (1e-6, ()),
    "Å": (1e-4, ("\N{ANGSTROM SIGN}", "angstrom")),
    "nm": (1e-3, ("nanometer", "nanometre")),
    "µm": (1.0, ("um", "\N{GREEK SMALL LETTER MU}m", "micron", "micrometer", "micrometre")),
    "mm": (1e3, ("millimeter", "millimetre")),
    "cm": (1e4, ("centimeter", "centimetre")),
    "in": (25_400.0, ("inch", "inches")),
    "m": (1e6, ("meter", "metre")),
    "km": (1e9, ()),
}
SYMBOLS = {name.lower(): symbol for symbol, (_, names) in LENGTHS.items() for name in names}
ASCII = str.maketrans(
    {"µ": "u", "\N{GREEK SMALL LETTER MU}": "u", "Å": "angstrom", "°": "deg", "²": "^2", "³": "^3"}
)


@dataclass(frozen=True)
class Calibration:
    """A stack's pixel `sizes` along X, Y and Z in `unit`, where it states them, and how it is shown.

    `samples` is 3 or 4 for colour pixels, and 1 where channels are separate grey pictures. `signed`
    tells of int16 values that ImageJ stores unsigned.
    """

    ome: bool = False
    samples: int = 1
    sizes: dict[str, float] = field(default_factory=dict)
    unit: str = "µm"
    channel_names: tuple[str, ...] = ()
    display: dict[str, Any] = field(default_factory=dict)
    white_is_zero: bool = False
    value_unit: str = ""
    signed: bool = False

    def for_imagej(self, rate: Fraction | None, *, signed: bool) -> dict[str, Any]:
        """Return the arguments for `tifffile.imwrite`."""
        metadata, sizes = self.display | (SIGNED if signed else {}), self.sizes
        if self.value_unit:
            metadata["vunit"] = _in_ascii(self.value_unit)
        if rate:
            metadata["finterval"] = float(1 / rate)
        if sizes:
            metadata["unit"] = _in_ascii(self.unit)
        if "Z" in sizes:
            metadata["spacing"] = sizes["Z"]
        resolution = (1 / sizes["X"], 1 / sizes["Y"]) if {"X", "Y"} <= set(sizes) else None
        return {"imagej": True, "metadata": metadata, "resolution": resolution}

    def for_ome(self, rate: Fraction | None, channels: int) -> dict[str, Any]:
        """Return the arguments for `tifffile.imwrite`."""
        metadata: dict[str, Any] = {"TimeIncrement": float(1 / rate)} if rate else {}
        for axis, size in self.sizes.items():
            metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": self.unit}
        if len(self.channel_names) == channels:
            metadata["Channel"] = {"Name": list(self.channel_names)}
        return {"ome": True, "metadata": metadata}


def describe(
    tiff: TiffFile, series: TiffPageSeries, index: int, axes: Axes
) -> tuple[Calibration, np.ndarray | None]:
    """Return the calibration of the series with that `index` and, if the file states them, its seconds."""
    samples = series.shape[-1] if series.axes[-1] == "S" else 1
    if series.kind == "ome":
        pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")[index]
        calibration, seconds = _ome_calibration(pixels, samples), _ome_seconds(pixels, axes.length)
    else:
        metadata = tiff.imagej_metadata or {}
        calibration = _imagej_calibration(series, metadata, samples, Density.of(tiff, series))
        seconds = _evenly(axes.length, metadata.get("finterval"), metadata.get("tunit", "s"))
    if series.kind == "mmstack":
        summary = (tiff.micromanager_metadata or {})["Summary"]
        calibration = _micro_manager_calibration(series, summary, calibration)
        seconds = _micro_manager_seconds(series, summary, axes)
    return replace(calibration, white_is_zero=series.keyframe.photometric == PHOTOMETRIC.MINISWHITE), seconds


def _evenly(length: int, interval: Any, unit: Any) -> np.ndarray | None:
    """Tools write 0, NaN or a word for an interval that they do not know."""
    try:
        seconds = float(interval) * (seconds_in(str(unit)) or 1)
    except (TypeError, ValueError):
        return None
    return np.arange(length) * seconds if 0 < seconds < np.inf else None


def _in_one_unit(lengths: dict[str, tuple[Any, str]]) -> tuple[dict[str, float], str]:
    """Return sizes in the first one's unit, without any that are zero or cannot be converted."""
    stated = {axis: (abs(float(size)), unit) for axis, (size, unit) in lengths.items() if float(size or 0)}
    common = next((unit for _, unit in stated.values()), "µm")
    return {
        axis: size if unit == common else size * LENGTHS[unit][0] / LENGTHS[common][0]
        for axis, (size, unit) in stated.items()
        if size < np.inf and (unit == common or {unit, common} <= set(LENGTHS))
    }, common


def _unescaped(text: Any) -> str:
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(text))


def _in_ascii(unit: str) -> str:
    return unit.translate(ASCII).encode("ascii", "replace").decode()


def _symbol(unit: Any) -> str:
    name = _unescaped(unit)
    return SYMBOLS.get(name.lower()) or SYMBOLS.get(name.lower().removesuffix("s"), name)


def _imagej_calibration(
    series: TiffPageSeries, metadata: dict[str, Any], samples: int, density: Density | None
) -> Calibration:
    signed = density is not None and density.signed
    shown = IMAGEJ_COLOURS if density and not signed else IMAGEJ_COLOURS + IMAGEJ_RANGES  # ranges of counts
    display = {key: metadata[key] for key in shown if key in metadata}
    sizes, unit = _in_one_unit(_imagej_lengths(series, metadata) if "unit" in metadata else {})
    value_unit = _unescaped(metadata.get("vunit", ""))
    return Calibration(False, samples, sizes, unit, display=display, value_unit=value_unit, signed=signed)


def _imagej_lengths(series: TiffPageSeries, metadata: dict[str, Any]) -> dict[str, tuple[Any, str]]:
    page, unit = series.keyframe, _symbol(metadata["unit"])
    # Micro-Manager counts pixels to a centimetre, whatever its description says.
    span = LENGTHS["cm"][0] if (unit, page.resolutionunit) == ("µm", RESUNIT.CENTIMETER) else 1
    width, height = (span / count if count else 0 for count in page.resolution)
    depth = metadata.get("spacing", 1 if "zunit" in metadata else 0)  # ImageJ leaves out a spacing of 1
    return {
        "X": (width, unit),
        "Y": (height, _symbol(metadata.get("yunit", unit))),
        "Z": (depth, _symbol(metadata.get("zunit", unit))),
    }


def _micro_manager_calibration(
    series: TiffPageSeries, summary: dict[str, Any], imagej: Calibration
) -> Calibration:
    """A pixel size of 0 means that the objective was never calibrated."""
    size = _plane(series, 0).get("PixelSizeUm", summary.get("PixelSize_um", imagej.sizes.get("X")))
    depth = summary.get("z-step_um", imagej.sizes.get("Z")) if "Z" in series.axes else 0
    sizes, unit = _in_one_unit({"X": (size, "µm"), "Y": (size, "µm"), "Z": (depth, "µm")})
    return replace(imagej, sizes=sizes, unit=unit, channel_names=tuple(summary.get("ChNames") or ()))


def _micro_manager_seconds(series: TiffPageSeries, summary: dict[str, Any], axes: Axes) -> np.ndarray | None:
    """The interval is only what was asked for, and a slow stage or a long exposure overruns it."""
    if (numbers := page_numbers(series, series.axes.find("T"))) is None or len(numbers) < axes.length:
        return None
    stamps = [_plane(series, number).get("ElapsedTime-ms") for number in numbers[: axes.length, 0].tolist()]
    seconds = np.array(stamps, float) / 1000
    return seconds if (np.diff(seconds) > 0).all() else _evenly(axes.length, summary.get("Interval_ms"), "ms")


def _plane(series: TiffPageSeries, number: int) -> dict[str, Any]:
    with with_tags(series[number]) as page:
        metadata = page.tags.valueof("MicroManagerMetadata")
    return metadata if isinstance(metadata, dict) else {}


def _ome_calibration(pixels: ElementTree.Element, samples: int) -> Calibration:
    sizes, unit = _in_one_unit(
        {
            axis: (pixels.get(f"PhysicalSize{axis}"), _symbol(pixels.get(f"PhysicalSize{axis}Unit", "µm")))
            for axis in "XYZ"
        }
    )
    names = tuple(name for channel in pixels.findall("{*}Channel") if (name := channel.get("Name")))
    return Calibration(True, samples, sizes, unit, names)


def _ome_seconds(pixels: ElementTree.Element, length: int) -> np.ndarray | None:
    stamps = {
        int(plane.get("TheT", 0)): float(delta) * (seconds_in(plane.get("DeltaTUnit", "s")) or 1)
        for plane in pixels.findall("{*}Plane[@TheC='0'][@TheZ='0']")
        if (delta := plane.get("DeltaT"))
    }
    seconds = np.array([stamps.get(step, np.nan) for step in range(length)])
    if (np.diff(seconds) > 0).all():
        return seconds
    return _evenly(length, pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
