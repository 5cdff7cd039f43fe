"""What a new process loads to forecast arrays and files, and what it sets first."""

import os
import subprocess
import sys

import numpy as np
import pytest
from checkpoints import random_pyramid
from rain import showers
from textures import as_bytes, panning

import phasecast
from phasecast.models import save_checkpoint

# The hook comes before any other finder, so ONNX Runtime is never loaded with its telemetry on.
GUARD = """
import os, sys

class Guard:
    def find_spec(self, name, *rest):
        if name == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            raise SystemExit("onnxruntime was about to load with its telemetry on")

sys.meta_path.insert(0, Guard())
"""
LARGE = ("matplotlib", "onnxruntime", "scipy", "torch")
# Each would add 5 ms or more to a command that forecasts a video.
SLOW = ("PIL", "importlib.metadata", "multiprocessing", "numpy.ma", "numpy.random", "rich")
REPORT = "\nprint(*(name for name in {names!r} if name in sys.modules))"

ARRAYS = """
import numpy as np, phasecast

colour, rain = np.load("clip.npy"), np.load("rain.npy")
for model in ("default", "fast", "mine.safetensors"):
    phasecast.predict(colour, 2, model=model)
phasecast.predict(colour[..., 0].astype(np.uint16), [0.5, 9], sharp=True, device="cpu")
phasecast.predict(phasecast.read("clip.mp4"), 1)
phasecast.estimate_motion(*colour[:2])
forecaster = phasecast.Forecaster()
for time, frame in zip([0, 1, 3, 4], rain):
    forecaster.observe(frame, time)
forecaster.forecast(2), list(forecaster.stream(2)), forecaster.motion
"""
COMMAND = """
from phasecast.cli import main

try:
    main({arguments!r})
except SystemExit as stop:
    if stop.code:
        raise
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    colour = as_bytes(panning(range(4), (2, -1), size=(48, 64)))[..., None].repeat(3, -1)
    rain = showers(4).astype(float)
    rain[:, :20, :30] = np.nan
    np.save(folder / "clip.npy", colour)
    np.save(folder / "rain.npy", rain)
    phasecast.write(folder / "clip.mp4", colour, rate=30)
    phasecast.write(folder / "clip.tif", colour[..., 0].astype(np.uint16) * 257)
    save_checkpoint(random_pyramid(0), folder / "mine.safetensors")
    return folder


def run(script, folder, names=LARGE):
    """Run a script behind the guard, in a process that starts with no word on telemetry."""
    unset = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", GUARD + script + REPORT.format(names=names)]
    return subprocess.run(command, cwd=folder, env=unset, capture_output=True, text=True)


def loaded(script, folder, names=LARGE):
    result = run(script, folder, names)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1].split()


def test_arrays_need_onnx_runtime_alone_and_its_telemetry_is_off_in_time(folder):
    assert loaded(ARRAYS, folder) == ["onnxruntime"]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.npy", "rain.npy", "clip.tif"])
def test_so_does_the_command(folder, name):
    arguments = ["predict", name, "--horizon", "2", "-o", f"next-{name}"]
    assert loaded(COMMAND.format(arguments=arguments), folder) == ["onnxruntime"]
    assert len(phasecast.read(folder / f"next-{name}")) == 2


def test_a_video_waits_for_nothing_that_it_does_not_use(folder):
    arguments = ["predict", "clip.mp4", "--horizon", "2", "-o", "next.npy"]
    assert loaded(COMMAND.format(arguments=arguments), folder, SLOW) == []


def test_the_guard_notices_a_missing_setting(folder):
    """It only asks the finders, so nothing would be loaded even if the guard failed."""
    result = run("import importlib.util; importlib.util.find_spec('onnxruntime')", folder)
    assert "telemetry on" in result.stderr
