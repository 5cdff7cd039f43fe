"""Times and horizons, turned into steps."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from numbers import Integral, Real
from statistics import median_low
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from phasecast.api.limits import MAX_HORIZON
from phasecast.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

Time: TypeAlias = float | datetime | timedelta | np.datetime64 | np.timedelta64
Duration: TypeAlias = timedelta | np.timedelta64
Times: TypeAlias = Union[Sequence[Time], np.ndarray, "Tensor"]
Horizon: TypeAlias = Union[int, Duration, Sequence[float | Duration], np.ndarray, "Tensor"]

# The step is the lower median of this many of the latest spacings, so that a stream's memory is bounded.
SPACINGS_KEPT = 255
# Ratios this near a whole number are one: rounding in timestamps must not change a forecast.
ROUNDING = 1e-4
# A duration that ends this near a step takes it in: 100 ms are three frames at 29.97 a second.
_SHORT_OF_A_STEP = 0.1


@dataclass(frozen=True)
class Clock:
    """The newest frame's time and the spacings before it, in seconds or the unit of numeric times."""

    time: Time | None
    spacings: tuple[float, ...] = ()

    @classmethod
    def start(cls, time: Time | None) -> "Clock":
        if time is not None:
            interval(time, time)  # refuse a bad time now, not at the next frame
        return cls(time)

    def advance(self, time: Time | None) -> "Clock":
        if time is None and self.time is None:
            return self
        if time is None or self.time is None:
            raise InputError(f"time {time} follows time {self.time}; give a time with every frame or none")
        spacing = interval(self.time, time)
        if spacing <= 0:
            raise InputError(f"time {time} follows time {self.time}; times must increase, so sort the frames")
        return Clock(time, (*self.spacings, spacing)[-SPACINGS_KEPT:])

    @cached_property
    def step(self) -> float | None:
        return median_low(self.spacings) if self.spacings else None


def interval(earlier: Time, later: Time) -> float:
    """Return the seconds from one time to another. Plain numbers count as seconds, and months as equal."""
    try:
        seconds = _seconds(_plain(later) - _plain(earlier))
    except TypeError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError(f"cannot use the time {later}; give finite numbers or datetimes, all of one kind")
    return seconds


def in_steps(duration: float, step: float) -> float:
    steps = duration / step
    whole = round(steps)
    return float(whole) if math.isclose(steps, whole, rel_tol=ROUNDING) else steps


def leads_of(horizon: Horizon, step: float | None) -> list[float]:
    """Return the leads, in steps, for a count, a duration or a list. `step` is in seconds, if known."""
    given = _plain(horizon)
    if isinstance(given, Duration):
        steps = _lead(given, step)
        given = int(steps + _SHORT_OF_A_STEP) or [steps]
    if _is_count(given):
        return [float(lead) for lead in range(1, checked_count("horizon", given, most=MAX_HORIZON) + 1)]
    if isinstance(given, str) or not isinstance(given, Collection):
        raise InputError(
            f"horizon={horizon!r} is neither a count of steps nor a list of leads; use 10 or [0.5, 2], say"
        )
    if not 1 <= len(given) <= MAX_HORIZON:
        raise InputError(f"horizon holds {len(given)} leads; give from 1 to {MAX_HORIZON:,}")
    return [_lead(_plain(lead), step) for lead in given]


def checked_count(name: str, value: Any, *, least: int = 1, most: float = math.inf) -> int:
    if not _is_count(value) or not least <= value <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name}={value!r} is out of range; use a whole number {allowed}")
    return int(value)


def _lead(lead: Any, step: float | None) -> float:
    if isinstance(lead, Duration):
        if step is None:
            raise InputError("the horizon is in time, but the frames have no times; give it in steps")
        seconds = _seconds(lead)
        steps = in_steps(seconds, step) if math.isfinite(seconds) else seconds
    elif isinstance(lead, Real):
        steps = float(lead)
    else:
        raise InputError(f"a lead is of type {type(lead).__name__}; give numbers of steps or timedeltas")
    if not 0 < steps <= MAX_HORIZON:
        raise InputError(f"a lead of {steps:g} steps is out of range; use one above 0, up to {MAX_HORIZON:,}")
    return steps


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64)


def _plain(value: Any) -> Any:
    """Return a scalar in a form that subtracts rightly: no integer that wraps, and no wall clock's time."""
    if getattr(value, "ndim", None) == 0:
        value = np.asarray(value)[()] if isinstance(value.dtype, np.dtype) else value.item()  # or a tensor
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    return value.item() if isinstance(value, np.number) and not isinstance(value, np.timedelta64) else value


def _seconds(duration: Any) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if isinstance(duration, np.timedelta64):
        if np.datetime_data(duration.dtype)[0] in ("Y", "M"):
            duration = duration.astype("m8[s]")  # by their mean length in the Gregorian calendar
        return float(duration / np.timedelta64(1, "s"))
    return float(duration)
