"""The exported graph, run as the manual's page runs it."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from precision import bound

import phasecast
from phasecast.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "export.md"


def status(*words):
    with pytest.raises(SystemExit) as stopped:
        main(["export", *words])
    return stopped.value.code


def psnr(frames, truth):
    return 10 * np.log10(255**2 / np.square(frames.astype(float) - truth).mean())


def test_the_graph_forecasts_as_a_forecaster_does(panned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pans = [panned(range(8), velocity)[:, :39, :53] for velocity in ((2, -1), (-3, 1))]
    clip = np.concatenate([pans[0], pans[0][-1:], pans[1][:, ::-1]])  # with a repeat and a cut
    clip = clip + np.random.default_rng(0).normal(0, 1, clip.shape)
    clip = clip.clip(0, 255).astype(np.uint8)
    assert status("--size", "53x39", "--horizon", "1,7") == 0
    assert b"phasecast/" not in Path("model.onnx").read_bytes()
    onnx.checker.check_model("model.onnx")

    session, forecaster = onnxruntime.InferenceSession("model.onnx"), phasecast.Forecaster()
    state = np.zeros(session.get_inputs()[1].shape, np.float32)
    for t, frame in enumerate(clip[:-1]):
        forecast, state = session.run(None, {"frame": frame, "state": state})
        forecaster.observe(frame)
        expected = forecaster.predict([1, 7]) if t else np.stack([frame, frame])
        assert np.abs(forecast.astype(int) - expected).mean() < bound(0.3, rounded=0.6)
        assert psnr(forecast[0], clip[t + 1]) == pytest.approx(psnr(expected[0], clip[t + 1]), abs=0.1)

    np.save("frames.npy", clip[:-1])
    (example,), names = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL), {}
    exec(example, names)
    np.testing.assert_array_equal(names["forecast"], forecast)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--size 640", "a size such as"),
        ("--size 9000x9000", "limits"),
        ("--size 64x64 --horizon 17", "limits"),
        ("--size 64x64 --model thesis", "cannot be exported"),
        ("--size 64x64 -o model.npy", ".onnx"),
        ("--size 64x64 -o mine.onnx", "already exists"),
    ],
)
def test_bad_input_gets_one_line(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.onnx").write_text("mine")
    assert status(*words.split()) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
