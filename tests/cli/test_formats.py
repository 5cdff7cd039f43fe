"""`phasecast predict` on each kind of file, with no option but the model."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray as xr
from PIL import Image

import phasecast
from phasecast.cli import main


@pytest.fixture
def predict(capsys, tmp_path, monkeypatch, stored_glider):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["predict", "--model", "my.glider", "--horizon", "2", *arguments])
        return stop.value.code, capsys.readouterr().err

    return command


def test_each_plane_of_a_stack_is_forecast(predict, panned):
    def stack(times):
        return np.stack([panned(times, v)[..., 0] for v in ((2, -4), (-3, 1))], axis=1) * np.uint16(257)

    tifffile.imwrite("cells.tif", stack([0, 1, 2]), imagej=True, metadata={"axes": "TZYX"})
    assert predict("cells.tif") == (0, "")
    np.testing.assert_array_equal(tifffile.imread("future.tif"), stack([3, 4]), strict=True)


def test_netcdf_holds_what_predict_returns_for_the_field(predict, panned, glider):
    times = np.array([0, 5, 15], "M8[m]").astype("M8[ns]")
    rain = xr.DataArray(
        panned([0, 1, 3])[..., 0] / 4, {"time": times}, ("time", "y", "x"), "rain", {"units": "mm"}
    )
    xr.Dataset({"rain": rain, "snow": rain}).to_netcdf("radar.nc")
    status, error = predict("radar.nc")
    assert (status, "'rain', 'snow'" in error, "--variable" in error) == (1, True, True)
    assert predict("radar.nc", "--variable", "rain", "--horizon", "0.5,2") == (0, "")
    stored = xr.load_dataarray("future.nc", decode_timedelta=True).drop_vars("valid")
    assert stored.attrs.pop("ancillary_variables") == "valid"
    xr.testing.assert_identical(stored, phasecast.predict(rain, [0.5, 2], model=glider))


@pytest.mark.parametrize("names", [["."], ["*.png"], sorted(f"{number}.png" for number in range(1, 13))])
def test_a_dot_in_numbered_images_keeps_its_speed(predict, names):
    for number in range(1, 13):
        image = Image.new("L", (48, 16))
        image.putpixel((3 * number, 8), 255)
        image.save(f"{number}.png")
    assert predict(*names, "-o", "out.npy") == (0, "")
    assert np.argwhere(np.load("out.npy")).tolist() == [[0, 8, 39], [1, 8, 42]]


def test_a_gif_with_merged_frames_is_forecast_by_its_timing(predict, panned):
    first, *rest = map(Image.fromarray, panned([0, 0, 0, 3, 4])[..., 0])
    first.save("a.gif", save_all=True, append_images=rest, duration=100)
    assert predict("a.gif", "-o", "out.npy") == (0, "")
    np.testing.assert_array_equal(np.load("out.npy")[..., 0], panned([5, 6])[..., 0])


def test_values_that_are_no_picture_go_to_npy(predict, panned):
    np.save("a.npy", panned([0, 1]).transpose(0, 3, 1, 2) - 300.0)
    assert predict("a.npy", "--axes", "TCYX") == (0, "")
    np.testing.assert_array_equal(np.load("future.npy"), panned([2, 3]) - 300.0)


def test_a_file_called_dash_is_reached_by_its_path(predict, panned):
    np.save("a.npy", panned([0, 1]))
    Path("a.npy").rename("-")
    assert predict("./-") == (0, "")
