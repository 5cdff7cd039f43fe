from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import phasecast
from phasecast import InputError

START, STEP = np.datetime64("2024-06-01T12:00", "ns"), np.timedelta64(5, "m")


@pytest.fixture
def field(panned):
    """Return a maker of a (time, y, x) field that moves (2, -4) cells in each five minutes."""

    def at(steps):
        coords = {
            "time": START + STEP * np.array(steps),
            "y": np.arange(40.0)[::-1],
            "x": ("x", np.arange(56.0), {"units": "km"}),
            "crs": ((), 0, {"grid_mapping_name": "mercator"}),
        }
        attrs = {"units": "K", "grid_mapping": "crs"}
        return xr.DataArray(
            panned(steps)[..., 0].astype(np.float32), coords, ("time", "y", "x"), "heat", attrs
        )

    return at


def without_forecast_coordinates(result):
    return result.drop_vars(["forecast_period", "forecast_reference_time"])


@pytest.mark.parametrize("order", [("time", "y", "x"), ("x", "time", "y"), ("y", "x", "time")])
def test_a_field_is_continued_by_its_dimension_names(field, glider, order):
    future = phasecast.predict(field([0, 1, 3]).transpose(*order), [1, timedelta(minutes=15)], model=glider)
    xr.testing.assert_equal(without_forecast_coordinates(future), field([4, 6]).transpose(*order))
    assert (future.name, future.attrs, future.x.units) == ("heat", field([0]).attrs, "km")
    assert future.forecast_reference_time == START + 3 * STEP
    np.testing.assert_array_equal(future.forecast_period, [STEP, 3 * STEP])


def test_a_stream_of_frames_brings_its_own_times(field, glider):
    forecaster, past = phasecast.Forecaster(glider), field([0, 1, 3])
    for frame in (past[0], past[1:2], past[2]):
        forecaster.observe(frame)
    expected = phasecast.predict(past, 2, model=glider)
    xr.testing.assert_identical(forecaster.predict(2), expected)
    xr.testing.assert_identical(list(forecaster.stream(2))[1], expected[1])
    assert forecaster.motion.shift.time == past.time[2]


def test_the_mask_and_motion_lie_on_the_grid(field, glider):
    past = field([0, 1]).transpose("x", "y", "time")
    result = phasecast.forecast(past, 2, model=glider)
    assert result.valid.dims == past.dims
    assert result.valid.isel(time=0, y=0).values.tolist() == [False] * 2 + [True] * 54
    shift, confidence = phasecast.estimate_motion(past.isel(time=0), past.isel(time=1), model=glider)
    assert (shift.dims, confidence.dims) == (("x", "y", "component"), ("x", "y"))
    assert [shift.sel(component=name).median() for name in ("dx", "dy")] == [2, -4]
    assert (shift.grid_mapping, "units" in shift.attrs, "crs" in shift.coords) == ("crs", False, True)


def test_levels_move_apart_and_bands_together(panned, glider):
    def stack(steps):
        levels = [panned(steps, velocity) for velocity in ((2, -4), (-3, 1))]
        return xr.DataArray(np.stack(levels), dims=("level", "frame", "row", "col", "band")).transpose(
            "band", ...
        )

    future = phasecast.predict(stack([0, 1]), 2, model=glider)
    xr.testing.assert_equal(future.drop_vars("forecast_period"), stack([2, 3]))
    assert future.forecast_period.values.tolist() == [1, 2]


def test_a_forecast_can_be_forecast_from(field, glider):
    further = phasecast.predict(phasecast.predict(field([0, 1]), 2, model=glider), 1, model=glider)
    xr.testing.assert_equal(without_forecast_coordinates(further), field([4]))
    assert further.forecast_reference_time == START + 3 * STEP


def test_valid_times_beside_a_dimension_of_steps(field, glider):
    past = field([0, 1]).rename(time="valid_time").assign_coords(step=("valid_time", [0 * STEP, STEP]))
    future = phasecast.predict(past.swap_dims(valid_time="step").assign_coords(time=START), 1, model=glider)
    assert (future.dims[0], future.valid_time[0]) == ("step", START + 2 * STEP)


def test_numeric_times_go_by_their_units(field, glider):
    past = field([0, 1]).assign_coords(time=("time", [10, 15], {"units": "minutes"}))
    future = phasecast.predict(past, [timedelta(minutes=10)], model=glider)
    np.testing.assert_array_equal(future, field([3]))
    assert (future.time.item(), future.forecast_period.item(), future.forecast_period.units) == (
        25,
        10,
        "minutes",
    )


def test_given_times_win(field, glider):
    times = [datetime(2030, 1, day, tzinfo=UTC) for day in (1, 2)]
    future = phasecast.predict(field([0, 1]), 1, times=times, model=glider)
    assert future.time[0] == np.datetime64("2030-01-03")


@pytest.mark.parametrize("kind", [list, pd.DatetimeIndex])
@pytest.mark.parametrize("day", [(3, 31), (10, 27)], ids=["spring", "autumn"])
def test_dates_in_a_zone_are_continued_in_utc(field, glider, day, kind, tmp_path):
    start, zone = datetime(2024, *day, 0, 45, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    times = kind([(start + timedelta(minutes=10 * step)).astimezone(zone) for step in range(3)])
    past, forecaster = field(range(3)).assign_coords(time=times), phasecast.Forecaster(glider)
    for frame in past:
        forecaster.observe(frame)
    given = phasecast.predict(field(range(3)), 1, times=past.time, model=glider)
    for future in (phasecast.predict(past, 1, model=glider), forecaster.predict(1), given):
        np.testing.assert_array_equal(future, field([3]))
        assert future.time[0] == np.datetime64(start.replace(hour=1, minute=15, tzinfo=None))
    phasecast.write(tmp_path / "a.nc", future)


@pytest.mark.parametrize("unit", ["M", "Y"])
def test_given_months_and_years_are_continued_by_the_calendar(field, glider, unit):
    times = np.datetime64("2020", unit) + np.arange(5).astype(f"m8[{unit}]")
    future = phasecast.predict(field(range(3)), 2, times=times[:3], model=glider)
    np.testing.assert_array_equal(future.time, times[3:])


def test_a_labelled_forecast_is_written_with_the_bounds_of_its_clip(field, glider, tmp_path):
    past = field(range(3)).to_dataset()
    past["time_bnds"] = ("time", "nv"), past.time.values[:, None] + STEP * np.array([-1, 0])
    past.time.encoding = {"bounds": "time_bnds", "units": "minutes since 2024-06-01"}
    past.to_netcdf(tmp_path / "a.nc")
    clip = phasecast.read(tmp_path / "a.nc")
    phasecast.write(tmp_path / "b.nc", phasecast.predict(clip.to_xarray(), 1, model=glider), like=clip)
    np.testing.assert_array_equal(xr.load_dataset(tmp_path / "b.nc").time_bnds, [START + STEP * np.r_[2, 3]])


def test_a_field_is_scored_as_its_values_are(field, glider):
    past = field(range(5))
    scores = [phasecast.evaluate(frames, 1, model=glider).to_dict() for frames in (past.T, past.values)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda past: past.to_dataset(), r"Dataset of \['heat'\]"),
        (lambda past: past[0], "none of time"),
        (lambda past: past[:, 0], "hold no grid"),
        (lambda past: past[::-1], "times must increase"),
        (lambda past: [past, past], "one step of 'time' at a time"),
        (lambda past: [past[0], past[1].assign_coords(x=past.x + 1)], "one grid"),
        (lambda past: xr.DataArray(np.zeros((2, 2, 8, 8))), "rename one to 'time'"),
    ],
)
def test_unusable_fields_are_named(field, glider, change, cause):
    with pytest.raises(InputError, match=cause):
        phasecast.predict(change(field([0, 1])), model=glider)


@pytest.mark.parametrize("lead", [([0 * STEP, STEP], {}), ([0, 5], {"units": "minutes"})])
@pytest.mark.parametrize("horizon", [1, 2])
def test_a_model_run_is_continued_as_a_run_from_its_last_frame(field, glider, lead, horizon, tmp_path):
    past = field([0, 1]).rename(time="leadtime").assign_coords(leadtime=("leadtime", *lead))
    past = past.expand_dims(time=[START])
    future, expected = phasecast.predict(past, horizon, model=glider), field([2, 3][:horizon])
    assert future.dims == past.dims
    np.testing.assert_array_equal(future[0], expected)
    assert future.forecast_reference_time.values == future.time.values[0] == START + STEP
    np.testing.assert_array_equal((future.time + future.leadtime)[0], expected.time)
    phasecast.write(tmp_path / "a.nc", future)
    np.testing.assert_array_equal(phasecast.read(tmp_path / "a.nc").to_xarray().valid_time, expected.time)
    forecaster = phasecast.Forecaster(glider)
    for step in range(2):
        forecaster.observe(past.isel(leadtime=step))
    assert forecaster.predict(1).forecast_reference_time.values == START + STEP
