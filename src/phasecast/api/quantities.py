"""What a field's units say of it: whether it is rain, and whether it is in decibels."""

import math
import re
from typing import Any, NamedTuple, Self

from phasecast.errors import InputError
from phasecast.io.clip import Clip
from phasecast.io.labelled import is_labelled

_AMOUNT = r"(mm|kg(m-2|/m2))"
_RATE = re.compile(rf"{_AMOUNT}(/\d*(h|hr|hour|min|s)|\d*(h|hr|hour|min|s)-1)|in(ch)?/(h|hr)")
_RAIN = re.compile("rain|precip|prcp|qpe|acrr")


class Decibels(NamedTuple):
    """`value = zero + slope * log10(rate)`."""

    zero: float
    slope: float


# Reflectivity goes by Z = 200 R^1.6 (Marshall and Palmer). The forecast does not depend on the 200.
_DECIBELS = {
    "dbz": Decibels(10 * math.log10(200), 16),
    **dict.fromkeys(["db", "dbr", "decibel"], Decibels(0, 10)),
}


class Quantity(NamedTuple):
    is_field: bool = False
    decibels: Decibels | None = None

    @classmethod
    def of(cls, units: str | None) -> Self:
        if not isinstance(units, str | None):
            raise InputError(f"units is of type {type(units).__name__}; give text such as 'mm/h' or 'dBZ'")
        plain = _plain(units or "")
        decibels = _DECIBELS.get("dbz" if plain.startswith("dbz") else plain.removesuffix("s"))
        return cls(bool(decibels or _RATE.fullmatch(plain) or re.fullmatch(_AMOUNT, plain)), decibels)


def units_of(frames: Any) -> str | None:
    """Return the units of a clip or a `DataArray`. Millimetres and the like count only for rain."""
    if isinstance(frames, Clip):
        return frames.units if frames.grid is None else units_of(frames.grid.labels.blank)
    if not is_labelled(frames):
        return None
    attrs = frames.attrs
    units = str(attrs.get("units", attrs.get("unit", "")))
    if str(attrs.get("transform")) == "dB" and not Quantity.of(units).decibels:  # as pysteps marks it
        return "dB"
    names = f"{frames.name} {attrs.get('standard_name')} {attrs.get('long_name')}".lower()
    is_vague = re.fullmatch(rf"{_AMOUNT}(/s|s-1)?", _plain(units))
    return None if not units or (is_vague and not _RAIN.search(names)) else units


def _plain(units: str) -> str:
    return re.sub(r"[\s.*^()\[\]]", "", units.lower())
