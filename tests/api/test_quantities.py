"""Units that mark rain, and decibels."""

import numpy as np
import pytest
import xarray as xr
from rain import showers

import phasecast
from phasecast.api.quantities import Quantity, units_of

RAIN = showers(3, size=(64, 80))


@pytest.mark.parametrize(
    ("name", "units", "is_field"),
    [
        *(("a", units, True) for units in ("mm/h", "mm h-1", "mm hr^-1", "[mm/hr]", "mm/5min", "dBZ", "dB")),
        ("precipitation", "kg m-2", True),
        ("rain", "kg m**-2 s**-1", True),
        ("depth", "mm", False),
        ("speed", "mm/s", False),
        ("rain", "K", False),
    ],
)
def test_which_units_mark_rain(name, units, is_field):
    field = xr.DataArray(RAIN, dims=("time", "y", "x"), name=name, attrs={"units": units})
    assert Quantity.of(units_of(field)).is_field == is_field


@pytest.mark.parametrize(
    ("attrs", "zero", "slope"),
    [({"units": "dBZ"}, 23.0103, 16), ({"units": "mm/h", "transform": "dB"}, 0, 10)],
)
@pytest.mark.parametrize("dry", [-32, -np.inf])
def test_decibels_are_forecast_as_rates_and_returned_as_they_came(attrs, zero, slope, dry):
    values = np.where(RAIN > 0.1, zero + slope * np.log10(RAIN.clip(0.1), dtype=float), dry)
    future = phasecast.predict(xr.DataArray(values, dims=("time", "y", "x"), attrs=attrs), 2)
    as_rates = phasecast.predict(np.where(RAIN > 0.1, RAIN, 0), 2, model="field")
    assert np.abs(10 ** ((future.values - zero) / slope) - as_rates).mean() < 0.005
    assert (future.min(), future.dtype, future.attrs) == (dry, float, attrs)


def test_uncertainty_is_in_decibels_too():
    errors = []
    for gain in (0, 30):
        forecaster = phasecast.Forecaster(units="dB")
        for frame in 10 * np.log10(RAIN + 0.1) + gain:
            forecaster.observe(frame)
        errors.append(forecaster.uncertainty([3]).mean())
    assert 0.5 < errors[0] == pytest.approx(errors[1], rel=0.02)
