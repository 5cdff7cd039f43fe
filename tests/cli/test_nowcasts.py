"""`predict` on rain: members, probabilities and maps."""

import re

import numpy as np
import pytest
from rain import showers

import phasecast
from phasecast.batch import maps
from phasecast.viz.maps import DRY, NO_DATA

xr = pytest.importorskip("xarray")

RAIN = showers(4, size=(64, 80))
RAIN[:, :12, :16] = np.nan
TIMES = np.datetime64("2021-06-01T12:00", "ns") + np.arange(6) * np.timedelta64(5, "m")
FIELD = xr.DataArray(
    RAIN, {"time": TIMES[:4], "y": -np.arange(64.0)}, ("time", "y", "x"), "rain", {"units": "mm/h"}
)


@pytest.fixture(autouse=True)
def _rain(run):
    FIELD.to_netcdf("rain.nc")


@pytest.fixture(scope="module")
def members():
    return phasecast.ensemble(RAIN, 2, members=4, seed=7)


def predicted(run, options, name="out.nc", source="rain.nc"):
    status, out, err = run(f"predict {source} --horizon 2 {options} -o {name}")
    assert not status, err
    return out + err


def test_members_are_those_of_the_function(run, members):
    assert "4 members with the seed 7" in predicted(run, "--members 4 --seed 7")
    written = xr.load_dataset("out.nc")
    assert written.rain.dims == ("realization", "time", "y", "x")
    assert (written.rain.units, written.realization.standard_name) == ("mm/h", "realization")
    np.testing.assert_array_equal(written.time, TIMES[4:])
    np.testing.assert_allclose(written.rain, members, atol=1e-5)
    predicted(run, "--members 4 --seed 7", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), written.rain)


def test_probabilities_are_shares_of_the_members(run, members):
    predicted(run, "--members 4 --seed 7 --exceed 2 --exceed 0.5")
    written = xr.load_dataset("out.nc")
    assert ([*written.threshold], written.threshold.units) == ([0.5, 2], "mm/h")
    shares = [np.where(np.isnan(members[0]), np.nan, (members >= x).mean(0)) for x in (0.5, 2)]
    np.testing.assert_array_equal(written.probability, shares)


@pytest.mark.parametrize("options", ["", "--members 2", "--exceed 1"])
def test_netcdf_always_says_where_it_is_valid(run, options):
    predicted(run, options)
    np.testing.assert_array_equal(xr.load_dataarray("out.nc").valid, phasecast.forecast(FIELD, 2).valid)


def test_a_nowcast_can_be_read_again(run):
    predicted(run, "")
    np.testing.assert_array_equal(phasecast.read("out.nc"), phasecast.predict(FIELD, 2))
    predicted(run, "", "later.nc", "out.nc")
    assert xr.load_dataarray("later.nc").time[0] == TIMES[-1] + np.timedelta64(5, "m")


def test_codes_in_an_array_are_forecast_as_values(run):
    np.save("codes.npy", np.nan_to_num((RAIN * 10).clip(max=254), nan=255).astype(np.uint8))
    predicted(run, "--scale 0.1 --no-data 255 --units mm/h", source="codes.npy")
    future = phasecast.read("out.nc")
    assert future.units == "mm/h"
    assert np.nanmean(abs(future.frames - phasecast.predict(FIELD, 2).values)) < 0.1


@pytest.mark.parametrize(
    ("options", "titles", "bar"),
    [
        ("", ["rain"], "mm/h"),
        ("--units dBZ", ["rain"], "dBZ"),
        ("--members 5", [f"rain, member {x}" for x in range(4)], "mm/h"),
        ("--members 2 --exceed 1 --exceed 5", ["rain >= 1 mm/h", "rain >= 5 mm/h"], "probability, %"),
    ],
)
def test_a_map_has_titles_units_and_times(run, monkeypatch, options, titles, bar):
    drawn, draw = [], maps.field_map

    def noted(fields, valid, scale, *, time, size):
        drawn.append(([title for title, _ in fields], scale.title, time))
        return draw(fields, valid, scale, time=time, size=size)

    monkeypatch.setattr(maps, "field_map", noted)
    predicted(run, options, "out.gif")
    assert drawn == [(titles, bar, f"2021-06-01 12:{15 + x} UTC (+{x} min)") for x in (5, 10)]
    assert len(phasecast.read("out.gif")) == 2


def test_north_is_up_whichever_way_the_rows_run(run):
    FIELD[:, ::-1].to_netcdf("flipped.nc")
    for name in ("rain", "flipped"):
        predicted(run, "", f"{name}.png", f"{name}.nc")
        picture = phasecast.read(f"{name}.png")[0]
        assert (picture[45:80, 20:70] == NO_DATA).all()
        assert (picture == DRY).all(-1).mean() > 0.1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clip.mp4 --members 2", "one channel"),
        ("rain.nc --members 2 -o out.tif", "cannot hold an ensemble"),
        ("rain.nc --members 2 -o -", "cannot hold an ensemble"),
        ("rain.nc --members 2 --model thesis", "model field alone"),
        ("rain.nc --members 2 --compare", "--compare"),
        ("rain.nc --members 5000", "1,?000"),
        ("rain.nc --members 2 -o rain.nc --overwrite", "input"),
        ("rain.nc --seed 1", "--members"),
        ("rain.nc --exceed nan", "finite"),
        ("rain.nc --exceed 1 --exceed 2 --exceed 3 --exceed 4 --exceed 5 -o out.gif", "at most 4"),
        ("- --members 2", "not a feed"),
    ],
)
def test_what_is_no_ensemble_is_refused(refused, line, message):
    assert re.search(message, refused(f"predict {line}"))
