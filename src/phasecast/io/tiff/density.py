"""ImageJ's density calibration: a function from the stored counts to the values that ImageJ shows."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.polynomial import polyval
from tifffile import PHOTOMETRIC, TiffFile, TiffPageSeries

SIGNED_OFFSET = 2**15  # ImageJ has no signed integers, and stores them this much higher
SIGNED: dict[str, Any] = {"cf": 0, "c0": -float(SIGNED_OFFSET), "c1": 1.0, "vunit": "Gray Value"}
POLYNOMIALS = range(4)  # of the first to the fourth degree
OPTICAL_DENSITY = 21  # of 8-bit counts, with no coefficients
# By their numbers in ij.measure.Calibration.
CURVES: dict[int, Callable[..., np.ndarray]] = {
    4: lambda x, a, b, *_: a * np.exp(b * x),
    5: lambda x, a, b, *_: a * x**b,
    6: lambda x, a, b, *_: a * np.log(b * x),
    7: lambda x, a, b, c, d, *_: d + (a - d) / (1 + (x / c) ** b),
    8: lambda x, a, b, c, d, *_: np.where(x > a, b * (x - a) ** c * np.exp((a - x) / d), 0),
    9: lambda x, a, b, c, *_: a + b * np.log(x - c),
    10: lambda x, a, b, c, d, *_: np.where(x > a, c * ((x - a) / (d - x)) ** (1 / b), 0),
    11: lambda x, a, b, c, *_: a * np.exp(-b * x) + c,
    12: lambda x, a, b, c, d, *_: a + (b - a) * np.exp(-(((x - c) / d) ** 2) / 2),
    13: lambda x, a, b, c, *_: a * (1 - np.exp(-b * x)) + c,
}


class Density(NamedTuple):
    """A `function` of counts from 0 to `top`. Where zero is white, optical density is `inverted`."""

    function: int
    coefficients: tuple[float, ...]
    top: int
    zero_clip: bool = False
    inverted: bool = False

    @classmethod
    def of(cls, tiff: TiffFile, series: TiffPageSeries) -> Self | None:
        """Return None where the counts are the values."""
        metadata, page = tiff.imagej_metadata or {}, series.keyframe
        if series.kind != "imagej" or series.dtype.name not in ("uint8", "uint16") or "S" in series.axes:
            return None
        function, top = metadata.get("cf"), np.iinfo(series.dtype).max
        if (function, top) == (OPTICAL_DENSITY, 255):
            return cls(OPTICAL_DENSITY, (), top, inverted=page.photometric == PHOTOMETRIC.MINISWHITE)
        names = takewhile(metadata.__contains__, (f"c{number}" for number in range(5)))
        coefficients = tuple(float(metadata[name]) for name in names)
        if function not in (*POLYNOMIALS, *CURVES) or not coefficients:
            return None
        coefficients = coefficients[: function + 2] if function in POLYNOMIALS else coefficients
        density = cls(function, coefficients, top, metadata.get("zeroclip") is True)
        return None if (function, coefficients) == (0, (0, 1)) else density

    @property
    def signed(self) -> bool:
        return self == Density(0, (-SIGNED_OFFSET, 1), 2**16 - 1)

    def table(self) -> np.ndarray:
        """Return the value of each count, and NaN where the function has none."""
        counts = np.arange(self.top + 1.0)
        with np.errstate(all="ignore"):
            if self.function == OPTICAL_DENSITY:
                values = np.log10(self.top / (counts[::-1] if self.inverted else counts).clip(0.5))
            elif self.function in POLYNOMIALS:
                values = polyval(counts, self.coefficients)
            else:
                values = CURVES[self.function](counts, *self.coefficients)
            values = (values.clip(0) if self.zero_clip else values).astype(np.float32)
        return np.where(np.isfinite(values), values, np.nan).astype(np.int16 if self.signed else np.float32)


def as_counts(signed: np.ndarray) -> np.ndarray:
    """Return int16 values as ImageJ stores them."""
    return (signed.astype(np.int32) + SIGNED_OFFSET).astype(np.uint16)
