"""NetCDF as other tools than xarray save it."""

import os

import netCDF4
import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read, write

NAN, MINUTES = np.nan, {"units": "minutes since 2024-01-01"}


def fill(file, numbers=(1,), dtype="f4", attrs=None, *, times=(0, 5, 10), clock=MINUTES, records=True):
    for name, size in {"time": None if records else len(times), "y": 5, "x": 7}.items():
        file.createDimension(name, size)
    times, attrs = np.array(times), dict(attrs or {})
    if clock:
        time = file.createVariable("time", "f4" if times.dtype == "f4" else "f8", ("time",))
        time[:] = times
        time.setncatts(clock)
    rain = file.createVariable("rain", dtype, ("time", "y", "x"), fill_value=attrs.pop("_FillValue", None))
    rain[: len(times)] = np.resize(np.array(numbers, dtype), (len(times), 5, 7))
    rain.setncatts(attrs)


def saved(path, *arguments, kind="NETCDF4", **options):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        fill(file, *arguments, **options)
    return path


def forecast_time(path):
    clip = read(path)
    write(future := path.with_name("future.nc"), clip.frames[:1], like=clip)
    frames = read(future).to_xarray()
    return str(frames[frames.dims[0]].values[0])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


@pytest.mark.parametrize(
    ("dtype", "attrs", "numbers", "values"),
    [
        ("f4", {"missing_value": -999.9}, [1, -999.9], [1, NAN]),
        ("f4", {"missing_value": "-999"}, [1, -999], [1, NAN]),
        ("f4", {"missing_value": np.float32(-1), "_FillValue": -3}, [1, -1, -3], [1, NAN, NAN]),
        ("f4", {"missing_value": "none", "valid_range": "0, 100"}, [1, 101], [1, NAN]),
        ("f4", {"valid_max": 0.1}, [0.1, 0.2], [0.1, NAN]),
        ("i2", {"valid_range": np.int16([0, 100])}, [1, -999], [1, NAN]),
        ("i2", {"missing_value": 65537}, [1, 2], [1, 2]),
        ("i2", {"scale_factor": 0.1}, [1, -32767], [0.1, NAN]),
        ("i2", {"scale_factor": 0.5, "add_offset": 16383.5}, [-32767, -32765], [0, 1]),
        ("i2", {"scale_factor": np.int16(10)}, [1, 5000], [10, 50_000]),
        ("i2", {"scale_factor": 0.01, "valid_range": [0, 100]}, [5000, 20_000], [50, NAN]),
        ("i2", {"scale_factor": 0.5, "add_offset": 0.9, "valid_min": 0.0}, [-2, -9], [-0.1, NAN]),
        ("i1", {"valid_range": np.int16([0, 255])}, [1, -1, -128], [1, 255, 128]),
        ("i1", {"valid_range": np.int8([0, -6])}, [1, -6, -5], [1, 250, NAN]),
        ("i1", {"valid_max": np.int16(250), "missing_value": np.int16(-9)}, [-6, -5, -9], [250, NAN, NAN]),
        ("i1", {"valid_range": [0, 254], "scale_factor": 0.5, "add_offset": -32}, [-2, -1], [95, NAN]),
        ("i1", {"valid_range": np.int16([0, 255]), "_Unsigned": "false"}, [1, -1], [1, NAN]),
        ("i1", {"valid_range": np.int16([-100, 200])}, [-100, -101], [-100, NAN]),
        ("i1", {"valid_range": [200, 250], "add_offset": 225.0}, [-20, 20], [205, 245]),
        ("u1", {"_Unsigned": "false"}, [1, 255], [1, -1]),
        ("i2", {"valid_range": np.int32([0, 65000])}, [-32767, -1], [32769, NAN]),
        ("i2", {"valid_min": np.int32(0), "valid_max": np.uint16(65535)}, [1, -1], [1, 65535]),
        ("i2", {"valid_range": np.int32([0, -2]), "_Unsigned": "true"}, [-2, -1], [65534, NAN]),
        ("i2", {"valid_range": np.int32([0, 100]), "scale_factor": 0.1}, [100, 101, -1], [10, NAN, NAN]),
        ("i2", {"valid_range": np.int32([0, 60000]), "scale_factor": 0.1}, [-5536, -1], [6000, NAN]),
        ("i2", {"valid_range": np.int32([200, 350]), "scale_factor": 0.01, "add_offset": 273}, [-100], [272]),
        ("i2", {"valid_range": [0.0, 100.0], "scale_factor": 0.1}, [1000, -1], [100, NAN]),
        (
            "i1",
            {"_Unsigned": "true", "_FillValue": -1, "valid_max": np.int8(-6)},
            [-9, -3, -1],
            [247, NAN, NAN],
        ),
    ],
)
def test_stored_numbers_become_values(path, dtype, attrs, numbers, values):
    frame = read(saved(path, numbers, dtype, attrs))[0]
    np.testing.assert_allclose(frame[0, : len(values)], values, rtol=1e-6)


def test_integers_that_cannot_be_missing_stay_integers(path):
    assert read(saved(path, [0, 255], "u1", {"valid_range": [0, 255]})).frames.dtype == np.uint8


@pytest.mark.parametrize(
    ("times", "clock", "following"),
    [
        (45000.5 + np.arange(3) / 288, {"units": "days since 1900-01-01"}, "2023-03-17T12:15:00.000000000"),
        (np.float32(12 + np.arange(3) / 12), {"units": "hours since 2024-01-01"}, "2024-01-01T12:15:00.0"),
        ([0, 0.25, 0.5], {"units": "seconds since 2024-01-01"}, "2024-01-01T00:00:00.75"),
        ([20240130.5, 20240131.5, 20240201.5], {"units": "day as %Y%m%d.%f"}, "2024-02-02T12:00:00.0"),
        ([202401012355, 202401020000], {"units": "yyyymmddhhmm"}, "2024-01-02T00:05"),
        ([20240101, 20240103], {"units": "s"}, "20240105.0"),
        ([0, 5, 10], {"units": "seconds since the start"}, "15.0"),
        ([0, 5, 10], {"units": "days since 0000-01-01"}, "15.0"),
        ([0, 5, 10], MINUTES | {"calendar": "none"}, "15.0"),
    ],
)
def test_clocks_are_continued(path, times, clock, following):
    assert forecast_time(saved(path, times=times, clock=clock)).startswith(following)


@pytest.mark.parametrize(
    ("name", "text"), [("time", "2024-01-01T01:{:02d}:00+01:00"), ("Times", "2024-01-01_00:{:02d}:00")]
)
def test_dates_in_text_give_the_order_and_the_spacing(path, name, text):
    with netCDF4.Dataset(saved(path, clock=None), "a") as file:
        dates = np.array([text.format(minute) for minute in (15, 0, 5)], "S")
        file.createDimension("letters", dates.itemsize)
        file.createVariable(name, "S1", ("time", "letters"))[:] = dates.view("S1").reshape(3, -1)
    assert read(path).times.tolist() == [0, 300, 900]
    assert forecast_time(path).startswith("2024-01-01T00:20")


def bounded(path, ends, *, attrs=None, **options):
    with netCDF4.Dataset(saved(path, **options), "a") as file:
        file.createDimension("nv", 2)
        file.createVariable("spans", "f8", ("time", "nv"))[:] = ends
        file["spans"].setncatts(attrs or {})
        file["time"].bounds = "spans"
    return path


def spans(path):
    """Return the bounds of a file's times, in minutes after its first time."""
    with netCDF4.Dataset(path) as file:
        time = file["time"]
        assert getattr(file[time.bounds], "units", time.units) == time.units
        assert time.bounds not in getattr(file["rain"], "coordinates", "")
        return ((file[time.bounds][:] - time[0]) / (60 if time.units.startswith("seconds") else 1)).tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clock", [MINUTES, MINUTES | {"calendar": "360_day"}, {"units": "minutes"}])
@pytest.mark.parametrize(
    ("ends", "following"),
    [
        ([[-5, 0], [0, 5], [5, 10]], [[-5, 0], [5, 10]]),
        ([[-60, 0], [-55, 5], [-50, 10]], [[-60, 0], [-50, 10]]),
        ([[-5, 0], [-5, 5], [-5, 10]], [[-20, 0], [-20, 10]]),
        ([[-2, 2], [2, 8], [8, 12]], [[-3, 2], [7, 12]]),
    ],
    ids=["accumulations", "the last hour", "a running total", "uneven means"],
)
def test_time_bounds_are_kept_and_continued(path, clock, ends, following):
    clip = read(bounded(path, ends, clock=clock))
    write(future := path.with_name("future.nc"), clip.frames[:2], like=clip, leads=[1, 3])
    assert spans(future) == following
    for name, frames in {"clip.nc": clip[1:], "labelled.nc": clip[1:].to_xarray()}.items():
        write(copy := path.with_name(name), frames, like=clip)
        assert spans(copy) == (np.array(ends[1:]) - 5).tolist()


def test_time_bounds_follow_their_frames_across_files_and_units(tmp_path):
    for name, time, start in (("a.nc", 10, 7), ("b.nc", 5, 4)):
        units = {"units": "seconds since 2024-01-01 00:01"}
        bounded(tmp_path / name, [[60 * start - 60, 60 * time - 60]], attrs=units, times=[time])
    write(tmp_path / "copy", read(tmp_path))
    assert [spans(file) for file in sorted((tmp_path / "copy").iterdir())] == [[[-1, 0]], [[-3, 0]]]


def test_a_time_that_was_never_written_is_refused(path):
    with netCDF4.Dataset(saved(path), "a") as file:
        file["rain"][3] = 1
    with pytest.raises(InputError, match="times that are missing"):
        read(path)


def test_odd_variables_beside_the_field_do_no_harm(path):
    with netCDF4.Dataset(saved(path, attrs={"coordinates": "lat"}), "a") as file:
        file.createVariable("made", "f8").units = "days since 2000-01-01"
        file.createVariable("scanned", "f8", ("time", "y", "x")).units = "seconds since launch"
        file.createVariable("lat", "i2", ("y", "x"), fill_value=-9).missing_value = np.int16(-8)
    assert forecast_time(path).startswith("2024-01-01T00:15")


@pytest.mark.parametrize(
    "clocks",
    [
        [MINUTES | {"calendar": name} for name in ("noleap", "360_day")],
        [{"units": f"months since {year}-01-01"} for year in (1990, 2000)],
    ],
)
def test_files_whose_times_cannot_be_ordered_are_named(tmp_path, clocks):
    for number, clock in enumerate(clocks):
        saved(tmp_path / f"{number}.nc", times=[number], clock=clock)
    with pytest.raises(InputError, match=r"1\.nc is .*(360_day calendar|since 2000-01-01), but"):
        read(tmp_path)


def test_a_lone_group_is_read(path):
    with netCDF4.Dataset(path, "w") as file:
        fill(file.createGroup("Grid"))
    assert (read(path).frames.shape, read(path).times[1]) == ((3, 5, 7), 300)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("options", [{}, {"records": False}, {"clock": None}])
@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_a_classic_file_that_lost_its_last_value_is_damaged(path, kind, options, dtype):
    data = saved(
        path, [7], dtype, {"note": "odd", "sizes": np.int16([1, 2, 3])}, kind=kind, **options
    ).read_bytes()
    end = data.rindex(last := np.array(7, f">{dtype}").tobytes()) + len(last)
    path.write_bytes(data[:end])
    assert (read(path).frames == 7).all()
    path.write_bytes(data[: end - 1])
    with pytest.raises(InputError, match="is damaged"):
        read(path)


@pytest.mark.parametrize("name", ["a\\b.nc", os.fsdecode(b"caf\xe9.nc")], ids=["backslash", "latin-1"])
def test_a_name_that_the_library_cannot_open_is_said_to_be_the_cause(path, name):
    with pytest.raises(InputError, match="rename it"):
        write(path.with_name(name), np.zeros((2, 5, 7)))
    with pytest.raises(InputError, match="rename it"):
        read(saved(path).rename(path.with_name(name)))
