"""`predict` with a horizon in time, a share of sharpness, an uncertainty file, or masks to carry."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import phasecast


def watching(frames):
    forecaster = phasecast.Forecaster()
    for frame in frames:
        forecaster.observe(frame)
    return forecaster


@pytest.mark.parametrize(
    ("horizon", "count"), [("100ms", 3), ("0.5s", 15), ("50ms,0.1s,4", 3), ("0.001min", 1)]
)
def test_a_horizon_in_time(run, horizon, count):
    assert run(f"predict clip.mp4 --horizon {horizon} -o out.npy")[0] == 0
    assert len(np.load("out.npy")) == count


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("clip.npy --horizon 120ms", "has no times"),
        ("clip.mp4 --horizon 3weeks", "a time such as 120ms"),
        ("clip.mp4 --horizon 0s", "out of range"),
        ("clip.mp4 --sharp 2", "--sharp"),
        ("clip.mp4 --uncertainty errors.mp4", "cannot hold errors"),
        ("clip.mp4 --uncertainty clip.npy", "exists"),
        ("clip.npy --uncertainty clip.npy --overwrite", "replace the input"),
        ("clip.mp4 --uncertainty a.npy -o a.npy", "both name"),
        ("clip.mp4 --uncertainty a.npy --model persistence", "does not say how uncertain"),
        ("clip.mp4 clip.npy --uncertainty a.npy -o out/{name}.npy", "one clip, not many"),
        ("clip.mp4 --carry clip.npy -o clip.npy --overwrite", "replace the input"),
        ("clip.npy --carry clip.mp4 -o clip.npy --overwrite", "replace the input"),
    ],
)
def test_refusals(refused, line, cause):
    assert cause in refused(f"predict {line}")


@pytest.mark.parametrize(
    ("line", "share"), [("--sharp clip.npy", 1), ("clip.npy --sharp", 1), ("--sharp 0.5 clip.npy", 0.5)]
)
def test_sharp_takes_a_share_or_none(run, line, share):
    frames = np.load("clip.npy")[[0, 3, 1, 2]]
    np.save("clip.npy", frames)
    assert run(f"predict --horizon 2 -o out.npy {line}")[0] == 0
    assert np.array_equal(np.load("out.npy"), phasecast.predict(frames, 2, sharp=share))


def test_uncertainty_is_written_beside_the_forecast(run):
    assert run("predict clip.npy --horizon 2 -o out.npy --uncertainty errors.tif")[0] == 0
    assert np.array_equal(phasecast.read("errors.tif"), watching(np.load("clip.npy")).uncertainty(2))


def test_uncertainty_keeps_a_fields_grid_units_and_times(run):
    times = np.datetime64("2024-05-01") + np.arange(8) * np.timedelta64(5, "m")
    values = np.load("clip.npy")[..., 0].astype(np.float32)
    xr.DataArray(values, {"time": times}, ["time", "y", "x"], "rain", {"units": "mm/h"}).to_netcdf("rain.nc")
    assert run("predict rain.nc --horizon 10min --uncertainty errors.nc")[0] == 0
    errors, future = xr.load_dataset("errors.nc").uncertainty, xr.load_dataset("future.nc").rain
    assert (errors.attrs["units"], errors.shape) == ("mm/h", future.shape)
    assert np.array_equal(errors.time, future.time)


@pytest.mark.parametrize(
    ("kept", "options", "newest"), [(np.s_[:], "", 7), (np.s_[7:], "", 7), (np.s_[:], "--at 5", 4)]
)
def test_masks_are_carried_from_the_last_frame_observed(run, kept, options, newest):
    frames = np.load("clip.npy")
    masks = np.uint8(frames[..., 0] > 128) * 3
    phasecast.write("masks/", masks[kept])
    assert run(f"predict clip.npy --carry masks --horizon 2 {options}")[0] == 0
    assert {path.suffix for path in Path("carried").iterdir()} == {".png"}
    assert np.array_equal(phasecast.read("carried"), watching(frames[: newest + 1]).carry(masks[newest], 2))


@pytest.mark.parametrize(
    ("shape", "cause"), [((3, 40, 56), "one for each frame"), ((8, 20, 28), "does not lie on")]
)
def test_masks_that_do_not_fit_are_refused(refused, shape, cause):
    np.save("masks.npy", np.zeros(shape, np.uint8))
    assert cause in refused("predict clip.npy --carry masks.npy --uncertainty errors.npy")
    assert not Path("errors.npy").exists()


@pytest.mark.parametrize("name", ["mask.npy", "mask.png"])
def test_one_mask_keeps_its_labels_as_an_array_or_under_a_palette(run, name):
    frames = np.load("clip.npy")
    mask = np.uint8(frames[-1, ..., 0] > 128)
    picture = Image.fromarray(mask)
    picture.putpalette([0, 0, 0, 128, 0, 0])
    picture.save("mask.png")
    np.save("mask.npy", mask)
    assert run(f"predict clip.npy --carry {name} --horizon 2 -o out.npy")[0] == 0
    assert np.array_equal(np.load("out.npy"), watching(frames).carry(mask, 2))
