from fractions import Fraction

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr

from phasecast.errors import InputError
from phasecast.io import read, write
from phasecast.io.grids import reader

START, STEP = np.datetime64("2024-06-01T12:00", "ns"), np.timedelta64(5, "m")


@pytest.fixture
def radar():
    """Four steps of rain with a gap, on a projected grid with bounds and latitudes."""
    rain = np.random.default_rng(0).integers(0, 99, (4, 6, 7)).astype(np.float32) / 2
    rain[:, 0, 0] = np.nan
    x = np.arange(7) * 1000.0
    return xr.Dataset(
        {
            "rain": (("time", "y", "x"), rain, {"units": "mm h-1", "grid_mapping": "crs"}),
            "crs": ((), 0, {"grid_mapping_name": "polar_stereographic"}),
            "x_bnds": (("x", "nv"), x[:, None] + [-500, 500]),
            "height": (("y", "x"), np.ones((6, 7))),
        },
        {
            "time": START + STEP * np.arange(4),
            "y": np.arange(6.0)[::-1],
            "x": ("x", x, {"units": "m", "bounds": "x_bnds"}),
            "lat": (("y", "x"), np.arange(42.0).reshape(6, 7)),
        },
        {"institution": "a weather service", "time_coverage_end": "noon"},
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("order", [("time", "y", "x"), ("x", "y", "time")])
def test_a_packed_field_comes_in_its_units(path, radar, kind, order):
    packing = {"dtype": "int16", "scale_factor": np.float32(0.5), "_FillValue": -1}
    radar.transpose(*order, ...).isel(time=[2, 0, 1, 3]).to_netcdf(
        path, format=kind, encoding={"rain": packing}
    )
    clip = read(path)
    np.testing.assert_array_equal(clip[1:], radar.rain.values[1:], strict=True)
    assert (clip.times.tolist(), clip.rate) == ([0, 300, 600, 900], Fraction(1, 300))
    np.testing.assert_array_equal(clip[1::2].to_xarray().time, radar.time[1::2])


@pytest.mark.parametrize("output", ["b.nc", "folder"])
def test_a_forecast_keeps_the_grid_and_gets_cf_times(path, radar, output):
    radar.to_netcdf(path)
    write(target := path.with_name(output), iter(radar.rain.values[:2]), like=read(path)[:3], leads=[0.5, 3])
    files = sorted(target.iterdir()) if target.is_dir() else [target]
    parts = [xr.load_dataset(file, decode_timedelta=True) for file in files]
    future = xr.concat(parts, "time", data_vars="minimal", coords="minimal", compat="equals")
    np.testing.assert_array_equal(future.rain, radar.rain[:2], strict=True)
    assert future.rain.attrs == radar.rain.attrs
    assert future.rain.forecast_reference_time == START + 2 * STEP
    np.testing.assert_array_equal(future.rain.forecast_period, np.array([150, 900], "m8[s]"))
    np.testing.assert_array_equal(future.time, future.forecast_reference_time + future.forecast_period)
    for name in ("x", "y", "lat", "crs", "x_bnds"):
        assert future[name].variable.identical(radar[name].variable)
    for name in ("time", "forecast_period", "forecast_reference_time"):
        assert future[name].standard_name == name
    assert future.institution == "a weather service"
    assert "time_coverage_end" not in future.attrs
    np.testing.assert_array_equal(read(target), radar.rain[:2])


def test_a_copy_keeps_its_own_times(path, radar):
    radar.to_netcdf(path)
    write(copy := path.with_name("b.nc"), read(path)[1:])
    xr.testing.assert_equal(xr.load_dataset(copy).rain, radar.rain[1:])


@pytest.mark.parametrize("pick", [lambda step: step, lambda step: [step]])
def test_a_file_to_each_step_goes_by_time_not_name(tmp_path, radar, pick):
    radar = radar.drop_vars("height")
    for step, name in enumerate("dbca"):
        radar.isel(time=pick(step)).to_netcdf(tmp_path / f"{name}.nc")
    write(tmp_path / "future.nc", radar.rain.values, like=read(tmp_path))
    assert xr.load_dataset(tmp_path / "future.nc").time[0] == START + 4 * STEP
    for name in (tmp_path, tmp_path / "*.nc"):  # the forecast is not taken for more observations
        np.testing.assert_array_equal(read(name), radar.rain)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda step: step.isel(x=slice(5)), r"3\.nc is 'rain' in mm h-1 on \{'y': 6, 'x': 5\}"),
        (lambda step: step.assign_coords(x=step.x + 1), r"3\.nc has other coordinates"),
        (lambda step: step.assign_coords(time=START), r"occurs twice in .*0\.nc and .*3\.nc"),
    ],
)
def test_the_odd_file_is_named(tmp_path, radar, change, cause):
    radar = radar.drop_vars("height")
    for step in range(3):
        radar.isel(time=step).to_netcdf(tmp_path / f"{step}.nc")
    change(radar.isel(time=3)).to_netcdf(tmp_path / "3.nc")
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_two_fields_are_listed_with_the_option(path, radar):
    radar.assign(snow=radar.rain * 2).to_netcdf(path)
    for variable in (None, "hail"):
        with pytest.raises(InputError, match=r"'rain', 'snow'.*--variable"):
            read(path, variable=variable)
    np.testing.assert_array_equal(read(path, variable="snow"), radar.rain * 2)


@pytest.mark.parametrize("levels", [1, 2])
def test_levels_are_planes(path, radar, levels):
    field = radar.rain.drop_attrs().expand_dims(level=np.arange(levels), axis=1)
    field.to_netcdf(path)
    assert read(path).shape == ((4, 6, 7) if levels == 1 else (4, 2, 6, 7, 1))
    write(copy := path.with_name("b.nc"), read(path))
    xr.testing.assert_equal(xr.load_dataarray(copy), field)


@pytest.mark.parametrize(
    ("attrs", "following"),
    [
        ({"units": "days since 2000-02-26", "calendar": "360_day"}, "2000-02-30 00:00:00"),
        ({"units": "months since 2000-01-01"}, "4.0"),
        ({"units": "minutes"}, "4.0"),
    ],
)
def test_other_clocks_are_continued(path, radar, attrs, following):
    radar.assign_coords(time=("time", np.arange(4), attrs)).to_netcdf(path)
    write(future := path.with_name("b.nc"), radar.rain.values[:1], like=read(path))
    assert str(read(future).to_xarray().time.values[0]) == following


def test_unwritten_and_invalid_values_are_no_data(path):
    with netCDF4.Dataset(path, "w") as file:
        dims = [file.createDimension(name, 2) for name in ("time", "y", "x")]
        file.createVariable("unwritten", "f4", dims)[0] = 1
        packed = file.createVariable("packed", "i2", dims)
        packed[:] = [[0, 100], [101, -1]]
        packed.setncatts({"scale_factor": 0.1, "valid_range": np.array([0, 100], "i2")})
    np.testing.assert_array_equal(read(path, variable="unwritten").frames[:, 0, 0], [1, np.nan])
    np.testing.assert_allclose(read(path, variable="packed")[0], [[0, 10], [np.nan, np.nan]])


def test_labelled_fields_are_written_as_they_are(path, radar):
    radar.to_netcdf(path)
    clip = read(path)
    shift = clip.grid.labels.on_fields(
        "shift", np.ones((4, 6, 7, 2)), clip.grid.labels.observed(clip.grid.times)
    )
    write(motion := path.with_name("b.nc"), xr.Dataset({"shift": shift}), like=clip)
    stored = xr.load_dataset(motion)
    assert (stored["shift"].dims, stored["shift"].grid_mapping) == (("time", "y", "x", "component"), "crs")
    assert stored.crs.attrs == radar.crs.attrs
    with xr.open_dataset(path) as opened, pytest.raises(InputError, match="would replace the input"):
        write(path, opened.rain, overwrite=True)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_cut_file_is_damaged(path, kind):
    xr.DataArray(np.ones((9, 40, 40)), dims=("time", "y", "x")).to_netcdf(path, format=kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="is damaged"):
        read(path)


@pytest.mark.parametrize("shape", [(2, 100_000, 100_000), (10**10, 8, 8)])
def test_a_header_that_claims_huge_frames_is_refused(path, shape):
    with netCDF4.Dataset(path, "w") as file:
        dims = [file.createDimension(*pair) for pair in zip(("time", "y", "x"), shape, strict=True)]
        file.createVariable("rain", "f4", dims, "zlib")
    with pytest.raises(InputError, match="over the limit"):
        read(path)


def test_a_missing_extra_gives_the_line_that_installs_it(path, radar, monkeypatch):
    radar.to_netcdf(path)
    monkeypatch.setattr(reader, "find_spec", lambda name: None)
    for use in (lambda: read(path), lambda: write(path.with_name("b.nc"), np.zeros((2, 8, 8)))):
        with pytest.raises(InputError, match=r"pip install '\.\[grids\]'"):
            use()


@pytest.mark.parametrize("output", ["b.nc", "folder"])
@pytest.mark.parametrize("leads", [[1, 1, 2], [1, 2, 1], [2, 1, 1 + 1e-12]])
def test_a_repeated_lead_is_refused_before_a_frame_is_made(path, radar, output, leads):
    radar.to_netcdf(path)
    with pytest.raises(InputError, match="lead 1 is repeated"):
        write(path.with_name(output), (1 / 0 for _ in leads), like=read(path), leads=leads)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("held", [lambda radar: radar, lambda radar: radar.rain])
def test_a_labelled_field_with_a_repeated_time_is_refused(path, radar, held):
    with pytest.raises(InputError, match=r"12:05.* is repeated"):
        write(path, held(radar.isel(time=[1, 0, 1])))
    assert not list(path.parent.iterdir())


def test_leads_in_any_order_are_read_back_by_time(path, radar):
    radar.to_netcdf(path)
    write(future := path.with_name("b.nc"), radar.rain.values[:3], like=read(path), leads=[3, 1, 2])
    np.testing.assert_array_equal(read(future), radar.rain[[1, 2, 0]])


LEADS = {
    "durations": ("leadtime", STEP * np.arange(4), {}),
    "numbers": ("leadtime", 5 * np.arange(4), {"units": "minutes"}),
    "CF's name": ("forecast_period", np.arange(4, dtype="f8") / 12, {"units": "hours"}),
    "CF's attribute": ("n", 300 * np.arange(4), {"units": "s", "standard_name": "forecast_period"}),
}


def model_run(radar, lead, start="time", date=START):
    """Return the rain as a weather model saves it: (start=1, lead, y, x)."""
    return xr.DataArray(radar.rain.values[None], {start: [date], lead[0]: lead}, (start, lead[0], "y", "x"))


@pytest.mark.parametrize("lead", LEADS.values(), ids=LEADS)
@pytest.mark.parametrize("start", ["time", "forecast_reference_time"])
@pytest.mark.parametrize("pick", [0, [0]], ids=["scalar", "dimension"])
def test_a_model_run_is_dated_by_its_start_and_its_leads(path, radar, lead, start, pick):
    model_run(radar, lead, start)[pick].to_netcdf(path)
    np.testing.assert_array_equal(clip := read(path), radar.rain)
    write(target := path.with_name("b.nc"), clip.frames[:2], like=clip)
    future = xr.load_dataarray(target)
    assert future.forecast_reference_time.values == START + 3 * STEP
    np.testing.assert_array_equal(future.valid_time, START + STEP * np.array([4, 5]))
    np.testing.assert_array_equal(future.forecast_period, [STEP, 2 * STEP])
    np.testing.assert_array_equal(read(target), radar.rain[:2])


def test_runs_in_another_calendar_are_joined_by_valid_time(tmp_path, radar):
    for minute in (0, 20):
        date = cftime.Datetime360Day(2000, 2, 30, 12, minute)
        model_run(radar, LEADS["numbers"], date=date).to_netcdf(tmp_path / f"{minute}.nc")
    clip = read(tmp_path)
    assert clip.times.tolist() == list(range(0, 2400, 300))
    write(target := tmp_path / "b.nc", clip.frames[:1], like=clip)
    assert str(xr.load_dataarray(target).forecast_reference_time.item()) == "2000-02-30 12:35:00"
