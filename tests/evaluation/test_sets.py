"""`phasecast evaluate` on a set of sequences."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

import phasecast
from phasecast.cli import app
from phasecast.evaluation import study


@pytest.fixture
def sequences(panned):
    return np.stack([panned(range(6), velocity)[..., 0] for velocity in [(2, -4), (-1, 3), (0, 1)]])


def assert_pooled(scores, sequences, model):
    each = [phasecast.evaluate(frames, 2, model=model) for frames in sequences]
    assert (scores["sequences"], scores["forecasts"]) == (len(each), sum(one.forecasts for one in each))
    for who in ("model", "last_frame"):
        assert scores[who]["mse"] == pytest.approx(np.mean([getattr(one, who).mse for one in each], 0))


@pytest.mark.parametrize("piece", [7, 1000])
@pytest.mark.parametrize(
    ("name", "order", "axes"),
    [("set.npz", (0, 1, 2, 3), ""), ("set.npy", (0, 1, 2, 3), ""), ("set.npz", (1, 0, 3, 2), "--axes TNXY")],
)
def test_each_sequence_is_scored_by_itself(run, sequences, monkeypatch, piece, name, order, axes):
    monkeypatch.setattr(study, "PIECE", piece)
    (np.save if name == "set.npy" else np.savez_compressed)(name, sequences.transpose(order))
    assert_pooled(json.loads(run(f"{name} --model fast --horizon 2 --json {axes}")[1]), sequences, "fast")


@pytest.mark.parametrize("name", ["lin_1", "moving_mnist", "solar_1", "solar_3"])
def test_a_generated_set_is_scored_and_is_no_clip(run, mnist, capsys, name):
    app(["generate", name, "--count", "2", "--mnist", str(mnist), "-o", "set.npz"], standalone_mode=False)
    capsys.readouterr()
    line = "set.npz --model persistence --horizon 2"
    assert_pooled(json.loads(run(f"{line} --json")[1]), np.load("set.npz")["frames"], "persistence")
    assert "set.npz (2 sequences)" in run(line)[1]
    with pytest.raises(phasecast.InputError, match="set of sequences"):
        phasecast.read("set.npz")


def test_the_standard_test_set_has_time_first(run, sequences):
    sequences = sequences[:, np.arange(20) % 6]
    np.save("mnist_test_seq.npy", sequences.swapaxes(0, 1))
    scores = json.loads(run("mnist_test_seq.npy --model persistence --horizon 2 --json")[1])
    assert_pooled(scores, sequences, "persistence")


def test_no_surprise_or_picture_reaches_from_one_sequence_into_the_next(run, sequences):
    np.save("set", sequences)
    assert run("set.npy --model persistence --horizon 2 --report out.html --surprise out.csv")[0] == 0
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(row["clip"], int(row["frame"]), row["surprise"] != "") for row in rows] == [
        (f"set.npy[{sequence}]", frame, frame > 2) for sequence in range(3) for frame in range(6)
    ]
    data = json.loads(re.search(r'id="data">(.*?)</script>', Path("out.html").read_text("utf-8"))[1])
    drawn = ["prediction 0 2" in frame["pictures"] for frame in data["clips"][0]["frames"]]
    assert drawn == 3 * ([False] * 3 + [True] * 3)


@pytest.mark.parametrize(
    ("shape", "others", "options", "cause"),
    [
        ((4, 6, 16, 16), {}, "--horizon 5", "at least 7 frames, but got 6"),
        ((4, 6, 16, 16), {}, "--axes NTYZ", "does not fit"),
        ((4, 6, 16, 16), {"times": np.arange(4)}, "", "--axes NTYX"),
        ((4, 16, 16, 16), {}, "", "--axes NTYX"),
        ((4, 6, 16, 16, 1), {}, "", "--axes NTYXC"),
    ],
)
def test_what_may_be_a_clip_or_is_too_short_gets_one_line(run, shape, others, options, cause):
    np.savez("set", frames=np.zeros(shape), **others)
    status, out, err = run(f"set.npz --model persistence {options}")
    assert (status, out, err.count("\n"), cause in err) == (1, "", 1, True)
