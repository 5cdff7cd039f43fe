import gc
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
import xarray as xr
from PIL import Image
from textures import panning

import phasecast
from phasecast.viz import legends, wheel


@pytest.fixture
def radar(run, panned):
    coordinates = {"time": np.array([0, 5, 10], "M8[m]").astype("M8[ns]"), "x": np.arange(56) * 1e3}
    rain = xr.DataArray(panned(range(3))[..., 0] / 4, coordinates, ("time", "y", "x"), "rain")
    Path("radar").mkdir()
    rain.assign_attrs(grid_mapping="crs").to_dataset().assign(crs=0).to_netcdf("radar/rain.nc")
    return rain


def test_data_holds_what_estimate_motion_returns(run):
    np.save("pan.npy", frames := panning(range(4), (2.5, -1), size=(48, 64)))
    shift, confidence = map(np.stack, zip(*map(phasecast.estimate_motion, frames, frames[1:]), strict=True))
    for suffix in ("npy", "npz", "nc"):
        assert run(f"motion pan.npy -o out.{suffix}") == (0, f"Wrote 3 motion fields to out.{suffix}\n", "")
    assert run("motion pan.npy -o out.flo")[1] == "Wrote 3 motion fields to out/\n"
    flows = np.stack([cv2.readOpticalFlow(f"out/00000{index}.flo") for index in range(3)])
    archive, dataset = np.load("out.npz"), xr.load_dataset("out.nc")
    for stored in (np.load("out.npy"), archive["shift"], dataset["shift"].values, flows):
        np.testing.assert_array_equal(stored, shift, strict=True)
    for stored in (archive["confidence"], dataset.confidence.values):
        np.testing.assert_array_equal(stored, confidence, strict=True)
    assert np.median(shift, (0, 1, 2)) == pytest.approx((2.5, -1), abs=0.1)


def test_two_images_give_one_file(run, panned):
    for number, frame in enumerate(panned(range(2))):
        Image.fromarray(frame).save(f"{number}.png")
    assert run("motion 0.png 1.png --model my.glider -o a.flo")[0] == 0
    assert cv2.readOpticalFlow("a.flo")[7, 9].tolist() == [2, -4]
    assert run("motion 0.png 1.png --model my.glider -o a.png")[0] == 0
    assert Image.open("a.png").size == (504, 360 + legends.HEIGHT)


def test_a_shorter_run_leaves_no_stale_flo_files(run):
    run("motion clip.npy --model my.glider -o out.flo")
    assert "already exists" in run("motion clip.npy --model my.glider -o out.flo")[2]
    run("motion clip.npy --model my.glider -o out.flo --start 2 --frames 3 --overwrite")
    assert sorted(file.name for file in Path("out").iterdir()) == ["000000.flo", "000001.flo"]


def test_netcdf_keeps_the_grid_and_is_not_taken_for_a_scan(run, radar):
    assert run("motion radar --model my.glider -o radar/motion.nc")[0] == 0
    stored = xr.load_dataset("radar/motion.nc")
    assert stored["shift"].dims == ("time", "y", "x", "component")
    assert stored["shift"].grid_mapping == stored.confidence.grid_mapping == "crs"
    assert stored["shift"].sel(component="dy").mean() == -4
    xr.testing.assert_equal(stored.time, radar.time[:-1])
    xr.testing.assert_equal(stored.x, radar.x)
    assert len(phasecast.read("radar", variable="rain")) == 3


def test_video_plays_at_the_clips_rate_unless_that_is_unwatchable(run, radar):
    run("motion clip.mp4 --model my.glider --frames 4")
    run("motion radar --model my.glider --arrows -o radar.mp4")
    assert [(len(clip), clip.rate) for clip in map(phasecast.read, ["motion.mp4", "radar.mp4"])] == [
        (3, 30),
        (2, 10),
    ]


def test_one_scale_serves_the_whole_clip(run, panned):
    np.save("a.npy", panned([0, 1, 3], (2, 0)))
    run("motion a.npy --model my.glider -o auto")
    run("motion a.npy --model my.glider -o fixed --speed 8")
    assert phasecast.read("auto").frames[:, 9, 9].tolist() == [[255, 128, 128], [255, 0, 0]]
    assert phasecast.read("fixed").frames[:, 9, 9].tolist() == [[255, 191, 191], [255, 128, 128]]


def test_noise_fades_to_grey(run):
    np.save("noise.npy", np.random.default_rng(0).random((2, 48, 64)))
    run("motion noise.npy -o a.png")
    assert np.abs(np.array(Image.open("a.png"), int)[: -legends.HEIGHT] - wheel.UNSURE).mean() < 8


def test_each_plane_has_its_own_motion(run, panned):
    stack = np.stack([panned(range(3), v)[..., 0] for v in ((2, -4), (-3, 1))], axis=1) * np.uint16(9)
    tifffile.imwrite("cells.tif", stack, imagej=True, metadata={"axes": "TZYX"})
    assert run("motion cells.tif --model my.glider -o a.nc")[0] == 0
    assert xr.load_dataset("a.nc")["shift"][1, :, 0, 0].values.tolist() == [[2, -4], [-3, 1]]
    assert run("motion cells.tif --model my.glider --arrows -o a.gif")[0] == 0
    assert "planes" in run("motion cells.tif -o a.flo")[2]


@pytest.mark.parametrize("output", ["a.npy", "a.npz", "a.nc", "a.flo", "a.avi"])
def test_memory_does_not_grow_with_the_clip(run, monkeypatch, output):
    monkeypatch.setattr("phasecast.batch.motion.LEAST_SIDE", 1)
    np.save("long.npy", np.zeros((40, 120, 160), np.uint8))
    run(f"motion long.npy --model persistence -o {output} --frames 3")  # imports are not counted
    peaks = []
    for frames in (10, 40, 40):  # twice, since one of the interpreter's own tables may happen to grow in one
        gc.collect()
        tracemalloc.start()
        assert run(f"motion long.npy --model persistence -o {output} --frames {frames} --overwrite")[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peaks[1:]) - peaks[0] < 10 * 120 * 160 * 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o clip.npy --overwrite", "would replace the input"),
        ("-o clip.mp4", "already exists"),
        ("-o a.csv", ".flo"),
        ("-o a.npy --arrows", "--arrows"),
        ("-o -", "pipe"),
        ("-o nowhere/a.flo", "nowhere"),
        ("--speed 0", "--speed"),
        ("--speed nan", "--speed"),
        ("--speed 1e300", "--speed"),
        ("--start 7", "1 of its 8 frames"),
        ("--model nope -o a.flo", "nope"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refused, options, cause):
    assert cause in refused(f"motion clip.npy {options}")
