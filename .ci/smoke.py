"""Every command, reader and writer of an installed wheel, on a pan whose future is known.

A command needs a `test_COMMAND`, and an output format a row in `LOSS`. A test that needs an optional
dependency has "extra" in its name.
"""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import scans
import tifffile
from PIL import Image

import phasecast
from phasecast.cli import app
from phasecast.io.writing import SUFFIXES
from phasecast.models.catalogue import SHIPPED

VELOCITY, SEEN = (2, -1), 6
# The mean error, in levels, that each format may add.
LOSS = dict.fromkeys(["", ".npy", ".npz", ".tif", ".tiff", ".ome.tif", ".apng", ".webp"], 0)
LOSS |= dict.fromkeys([".mp4", ".mov", ".mkv", ".avi", ".webm", ".gif"], 4)


def pan(count):
    """Return uint8 RGB frames of a tinted texture, so that swapped channels show."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).random((64, 96)), (0, 0), 2)
    tinted = cv2.normalize(texture, None, 0, 180, cv2.NORM_MINMAX)[..., None] + (60, 35, 10)
    return np.stack([np.roll(tinted, np.multiply(VELOCITY, t), (1, 0)) for t in range(count)]).astype(
        np.uint8
    )


PAN = pan(26)
PAST, FUTURE = PAN[:SEEN], PAN[SEEN : SEEN + 2]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", PAST)


def run(line, feed=b""):
    command = [Path(sys.executable).with_name("phasecast"), *line.split()]
    result = subprocess.run(command, input=feed, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert b"Warning" not in result.stderr, result.stderr.decode()
    return result.stdout


def assert_near(frames, truth, loss, margin=0):
    assert np.shape(frames) == truth.shape
    error = np.abs(np.asarray(frames, float) - truth)
    assert error[:, margin : -margin or None, margin : -margin or None].mean() <= loss


def test_nothing_is_left_out():
    assert Path(phasecast.__file__).is_relative_to(sys.prefix)
    assert not {f"test_{name}" for name in app.commands} - {*globals()}
    assert not {*SUFFIXES} - {*LOSS, ".nc"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", LOSS)
def test_a_format_gives_back_what_was_written(suffix):
    phasecast.write(f"out{suffix}", PAST, rate=25)
    clip = phasecast.read(f"out{suffix}")
    assert_near(clip, PAST, LOSS[suffix])
    assert_near(clip[-2:], PAST[-2:], LOSS[suffix])
    assert clip.rate in (None, 25)


@pytest.mark.parametrize(
    ("suffix", "loss"), [(".png", 0), (".bmp", 0), (".tif", 0), (".jpg", 4), (".webp", 4)]
)
def test_another_programs_stills_are_read(suffix, loss):
    for index, frame in enumerate(PAST):
        Image.fromarray(frame).save(f"frame{index}{suffix}")
    assert_near(phasecast.read(f"frame*{suffix}"), PAST, loss)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_compressed_stack_is_read(kind):
    stack = PAST[..., 0] * np.uint16(200)
    tifffile.imwrite("stack.tif", stack, compression="lzw", metadata={"axes": "TYX"}, **{kind: True})
    assert_near(phasecast.read("stack.tif"), stack, 0)


@pytest.mark.parametrize("name", SHIPPED)
def test_the_weights_are_shipped(name):
    assert_near(phasecast.predict(PAST[[0, 0, 0]], 1, model=name), PAST[:1], 0)


def test_demo():
    assert b"+" in run("demo -o demo.gif")
    assert len(phasecast.read("demo.gif")) == 15


def test_predict():
    phasecast.write("clip.mp4", PAST, rate=25)
    run("predict clip.mp4 --horizon 2 -o future.mp4")
    assert_near(future := phasecast.read("future.mp4"), FUTURE, 5, margin=12)
    assert future.rate == 25
    run("predict clip.npy --horizon 2 --compare -o strip.png")
    assert np.asarray(Image.open("strip.png")).std() > 10


def test_predict_on_a_live_feed():
    phasecast.write("clip.mkv", PAST)
    with av.open(io.BytesIO(run("predict - --horizon 1", Path("clip.mkv").read_bytes()))) as stream:
        frames = [frame.to_ndarray(format="rgb24") for frame in stream.decode(video=0)]
    assert_near(frames, PAN[2 : SEEN + 1], 5, margin=12)


def test_evaluate():
    line = "evaluate clip.npy --horizon 2 --json --report out.html --surprise out.csv --workers 2"
    assert min(json.loads(run(line))["gain_db"]) > 3
    assert "prediction 0 2" in Path("out.html").read_text("utf-8")
    assert len(Path("out.csv").read_text().splitlines()) == 1 + SEEN


@pytest.mark.parametrize(
    ("name", "load"),
    [("a.npy", np.load), ("a.npz", lambda name: np.load(name)["shift"]), ("a.flo", cv2.readOpticalFlow)],
)
def test_motion(name, load):
    run(f"motion clip.npy --frames 2 -o {name}")
    assert np.median(load(name).reshape(-1, 2), 0) == pytest.approx(VELOCITY, abs=0.1)


def test_motion_as_pictures():
    run("motion clip.npy --arrows -o arrows.mp4")
    assert len(phasecast.read("arrows.mp4")) == SEEN - 1


def test_objects():
    frames = np.zeros((8, 64, 64), np.uint8)
    for time, frame in enumerate(frames):
        cv2.circle(frame, (12 + 4 * time, 40 - 2 * time), 5, 255, -1)
    np.save("disc.npy", frames)
    run("objects disc.npy")
    rows = csv.DictReader(Path("objects/tracks.csv").read_text().splitlines())
    track = np.array([(row["x"], row["y"]) for row in rows], float)
    np.testing.assert_allclose(track, [(12 + 4 * time, 40 - 2 * time) for time in range(8)], atol=0.5)
    assert len(phasecast.read("objects/overlay.mp4")) == 8


def test_train():
    np.save("long.npy", PAN)
    run("train long.npy --model fast --steps 1")
    assert_near(phasecast.predict(PAST, 2, model="model.safetensors"), FUTURE, 2, margin=12)


def test_generate():
    run("generate solar_2 --count 3 -o set.npz")
    scores = json.loads(run("evaluate set.npz --model persistence --horizon 1 --json"))
    frames = np.load("set.npz")["frames"].astype(float)
    assert scores["model"]["mse"] == pytest.approx(
        [np.square(np.diff(frames[:, 1:], axis=1)).mean()], rel=1e-3
    )


def test_netcdf_with_the_grids_extra():
    import xarray

    times = np.datetime64("2024-01-01", "ns") + np.arange(SEEN + 2) * np.timedelta64(5, "m")
    field = xarray.DataArray(PAST[..., 0] / 2, {"time": times[:SEEN]}, ("time", "y", "x"), name="rain")
    field.to_netcdf("rain.nc")
    run("predict rain.nc --horizon 2 -o future.nc")
    assert_near(phasecast.read("future.nc"), FUTURE[..., 0] / 2, 2, margin=12)
    np.testing.assert_array_equal(xarray.load_dataset("future.nc")["time"], times[SEEN:])
    run("motion rain.nc -o motion.nc")
    shift = xarray.load_dataset("motion.nc")["shift"].values
    assert np.median(shift.reshape(-1, 2), 0) == pytest.approx(VELOCITY, abs=0.1)


@pytest.mark.parametrize(
    ("make", "suffix"),
    [
        (scans.odim, ".h5"),
        (scans.knmi, ".h5"),
        (scans.grib, ".grib2"),
        (scans.geotiff, ".tif"),
        (scans.fmi_pgm, ".pgm.gz"),
        (scans.meteoswiss, ".gif"),
    ],
)
def test_an_agencys_files_with_the_radar_extra(make, suffix):
    import xarray

    Path("rain").mkdir()
    for time, frame in enumerate(PAST[:3, ..., 0]):
        make(Path(f"rain/{time}{suffix}"), frame, 5 * time)
    run("predict rain --horizon 10min --members 2 --exceed 1 -o future.nc")
    future = xarray.load_dataset("future.nc")
    assert future.probability.shape == (1, 2, *PAST.shape[1:3])
    assert future.time[-1] == np.datetime64(scans.at(20))


def test_predict_a_map_of_an_ensemble():
    np.save("rain.npy", PAST[..., 0])
    run("predict rain.npy --scale 0.1 --units mm/h --horizon 2 --exceed 15 -o map.gif")
    assert len(phasecast.read("map.gif")) == 2


def test_export_with_the_extra():
    """The suite exports a whole pyramid, which is slow. This shows that the extra brings all it needs."""
    import onnxruntime
    import torch

    from phasecast.models.export import OPSET

    program = torch.onnx.export(torch.nn.ReLU().eval(), (torch.zeros(2),), opset_version=OPSET)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    assert session.run(None, {session.get_inputs()[0].name: np.float32([-1, 2])})[0].tolist() == [0, 2]


def test_export():
    """Without its extra, or with it, the command refuses a size that is none."""
    command = [Path(sys.executable).with_name("phasecast"), "export", "--size", "96"]
    assert b"such as 640x480" in subprocess.run(command, capture_output=True).stderr


def test_a_scheduler_with_the_cluster_extra():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        run(f"predict clip.npy --horizon 2 -o out/{{name}}.npy --scheduler {cluster.scheduler_address}")
    assert_near(np.load("out/clip.npy"), FUTURE, 2, margin=12)
