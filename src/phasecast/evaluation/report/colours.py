"""The colours of a clip's values and errors, and the colour bars that explain them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from phasecast.io import Clip, tone_map
from phasecast.viz.comparison import FULL_DIFFERENCE
from phasecast.viz.sizes import spread
from phasecast.viz.tones import NO_DATA, Tones

_LEVELS = np.arange(256, dtype=np.uint8)
_GREY = _LEVELS[:, None].repeat(3, 1)
_VIRIDIS, _INFERNO = (
    cv2.applyColorMap(_LEVELS, name).reshape(-1, 3)[:, ::-1]
    for name in (cv2.COLORMAP_VIRIDIS, cv2.COLORMAP_INFERNO)
)
_NO_FIELD = (128, 128, 128)  # a grey, since viridis has the blue that marks no data elsewhere
_SAMPLED_FRAMES = 5  # spread over a clip, which set its scales
_SAMPLED_SIDE = 256  # pixels of each, at most
_TOP_PERCENTILE = 99.9  # of a field's changes; nearer 100, a few cells darken all other errors
# The median of what is over a scale's low end lies at least this far along it. More shows more drizzle,
# and leaves fewer colours for downpours.
_MEDIAN_PLACE = 0.3
_LEAST_POWER = 0.25


class Scale(NamedTuple):
    """Values from `low` to `high` run through 256 `colours`, as their share to a `power`."""

    low: float
    high: float
    colours: np.ndarray
    power: float = 1
    no_data: tuple[int, int, int] = NO_DATA

    @classmethod
    def of_field(cls, values: np.ndarray, low: float, high: float, colours: np.ndarray) -> Self:
        """Spread out the low end of `values` that have a long tail, such as rain's."""
        above = values[(values > low) & (values < high)]
        median = (float(np.median(above)) - low) / (high - low) if above.size else 1
        power = math.log(_MEDIAN_PLACE, min(median, _MEDIAN_PLACE))
        return cls(low, high, colours, max(power, _LEAST_POWER), _NO_FIELD)

    def picture(self, values: np.ndarray) -> np.ndarray:
        shares = (np.nan_to_num(values).clip(self.low, self.high) - self.low) / (self.high - self.low)
        picture = self.colours[np.rint(255 * shares**self.power).astype(np.uint8)]
        picture[~np.isfinite(values)] = self.no_data
        return picture

    def bar(self, units: str) -> dict[str, Any]:
        """Return a colour bar, with the values at its start, its middle and its end."""
        span = self.high - self.low
        steps = (0, span * 0.5 ** (1 / self.power), span)
        ticks = [round(self.low + x, 2 - math.floor(math.log10(x or span))) for x in steps]
        return {"colours": self.colours[::15].tolist(), "ticks": ticks, "units": units}


class Palette(NamedTuple):
    """How a clip is painted. Frames of one channel have a scale of `values`; others have only `tones`."""

    tones: Tones
    values: Scale | None
    errors: Scale
    units: str

    @classmethod
    def of(cls, clip: Clip, horizon: int) -> Self:
        """A measured field is in colour, and its errors are on the scale of its change over the `horizon`."""
        places, units = spread(len(clip), _SAMPLED_FRAMES), _units_of(clip)
        tones = Tones.of(tone_map(clip[index], clip.colour) for index in places)
        low, high = float(np.mean(tones.black)), float(np.mean(tones.white))
        errors = Scale(0, FULL_DIFFERENCE * (high - low), _INFERNO)
        if len(clip.shape) > 3 and clip.shape[-1] > 1:
            return cls(tones, None, errors, units)
        power = float(np.mean(tones.power))
        if not (units or clip.grid or (power < 1 and clip.dtype.kind == "f")):
            grey = None if clip.dtype in (np.uint8, bool) else Scale(low, high, _GREY, power)
            return cls(tones, grey, errors, units)
        values = _sampled(clip, places)
        earlier = _sampled(clip, [abs(index - horizon) % len(clip) for index in places])
        changes = np.abs(values - earlier)
        changes = changes[changes > 0]
        top = float(np.percentile(changes, _TOP_PERCENTILE)) if changes.size else errors.high
        errors = Scale.of_field(changes, 0, top, _INFERNO)
        return cls(tones, Scale.of_field(values, low, high, _VIRIDIS), errors, units)

    def picture(self, frame: np.ndarray) -> np.ndarray:
        return self.values.picture(_plane(frame)) if self.values else self.tones.picture(frame)

    def error(self, truth: np.ndarray, forecast: np.ndarray) -> np.ndarray:
        """Paint the mean absolute error, in which each channel counts by its own range."""
        shares = np.abs(self.tones.shares(truth) - self.tones.shares(forecast)).mean(-1)
        return self.errors.picture(shares * np.float32(np.mean(self.tones.white - self.tones.black)))

    def uncertainty(self, expected_error: np.ndarray) -> np.ndarray:
        """Paint an (H, W) error on the scale of the true one. Planes are projected by their maximum."""
        return self.errors.picture(_plane(expected_error[..., None]))

    def bars(self) -> dict[str, Any]:
        """Return the colour bars of "values", if they have a scale, and of "errors"."""
        if np.ptp(self.tones.white - self.tones.black):
            return {"errors": self.errors._replace(high=100 * FULL_DIFFERENCE).bar("% of the range")}
        scales = {"values": self.values, "errors": self.errors}
        return {name: scale.bar(self.units) for name, scale in scales.items() if scale}


def _units_of(clip: Clip) -> str:
    if grid := clip.grid:
        units = str(grid.labels.blank.attrs.get("units", ""))
        return "" if units == "1" else units  # CF's mark of a pure number
    return clip.calibration.value_unit if clip.calibration else ""


def _plane(frame: np.ndarray) -> np.ndarray:
    """Return a frame of one channel as (H, W) floats. Planes are projected by their maximum."""
    return np.atleast_3d(np.fmax.reduce(frame) if frame.ndim == 4 else frame)[..., 0].astype(float)


def _sampled(clip: Clip, places: Sequence[int]) -> np.ndarray:
    step = math.ceil(max(clip.shape[1:]) / _SAMPLED_SIDE)
    values = np.stack([_plane(clip[index])[::step, ::step].copy() for index in places])
    return np.where(np.isfinite(values), values, np.nan)
