import csv
import json

import numpy as np
import pytest
from planted import bodies, family

import phasecast
from phasecast.api.objects_tables import track_rows
from phasecast.cli.app import main
from phasecast.viz.objects import object_colour


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", bodies(family(range(10))))

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(["objects", *arguments])
        return exit_.value.code, "".join(capsys.readouterr())

    return run


def test_it_tells_and_writes_who_circles_whom(run, tmp_path):
    status, text = run("clip.npy", "--separated", "--start", "2")
    assert status == 0
    assert "0 (frames 2 to 9): circles object 1 anticlockwise, radius 6.0 px, period 12.6 steps" in text
    assert "2 (frames 2 to 9): linear, (+0.70, -0.20) px a step" in text
    graph, tracks = (
        [*csv.DictReader((tmp_path / "objects" / name).read_text().splitlines())]
        for name in ("graph.csv", "tracks.csv")
    )
    assert [row["parent"] for row in graph] == ["1", "2", "-1"]
    assert [float(tracks[2][name]) for name in ("frame", "x", "y")] == pytest.approx(
        [2, 31.4, 26.6], abs=0.01
    )
    record = json.loads((tmp_path / "objects/objects.json").read_text())
    assert len(record["tracks"]) == len(tracks) == 24
    assert {(link["parent"], link["child"]): link["probabilities"][-1] for link in record["links"]}[
        1, 0
    ] > 0.99
    assert len(phasecast.read("objects/overlay.mp4")) == 8
    assert phasecast.read("objects/links.png")[0].std() > 0


def test_it_writes_boxes_for_motchallenge_and_the_future(run, tmp_path):
    assert run("clip.npy", "--separated", "--start", "2", "--horizon", "4")[0] == 0
    boxes = np.loadtxt(tmp_path / "objects/mot.txt", delimiter=",")
    frame, identity, left, top, width, height, *rest = boxes[2]
    assert (boxes.shape, frame, identity, rest) == ((24, 10), 3, 3, [1, -1, -1, -1])
    assert (left - 1 + (width - 1) / 2, top - 1 + (height - 1) / 2) == pytest.approx((31.4, 26.6), abs=0.6)
    future = np.loadtxt(tmp_path / "objects/future.csv", delimiter=",", skiprows=1)
    assert future[-1, :3].tolist() == [13, 4, 2]
    assert future[-3:, 3:] @ [1, 1j] == pytest.approx(family([13])[:, 0], abs=0.05)
    x, y = np.rint((future[-3, 3:] + 0.5) * 7 - 0.5).astype(int)
    assert phasecast.read("objects/future.png")[0][y, x, :3].tolist() == [*object_colour(0)]


def test_nothing_is_replaced_unasked(run, tmp_path):
    np.save("still.npy", np.zeros((3, 9, 9), np.uint8))
    assert run("still.npy")[1].startswith("Nothing moves")
    assert "already exists" in run("clip.npy")[1]
    assert "would replace the input" in run("objects/overlay.mp4", "--overwrite")[1]
    assert len((tmp_path / "objects/graph.csv").read_text().splitlines()) == 1
    assert run("clip.npy", "--overwrite", "--frames", "4")[0] == 0


def test_a_folder_in_a_files_place_is_refused_before_anything_is_replaced(run, tmp_path):
    (tmp_path / "objects/tracks.csv").mkdir(parents=True)
    (tmp_path / "objects/links.png").write_text("mine")
    status, text = run("clip.npy", "--overwrite")
    assert (status, "is a folder" in text) == (1, True)
    assert (tmp_path / "objects/links.png").read_text() == "mine"


def test_a_failure_leaves_no_folder(run, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise phasecast.InputError("no room")

    monkeypatch.setattr("phasecast.api.objects_report.write", fail)
    assert run("clip.npy", "--frames", "3")[0] == 1
    assert not (tmp_path / "objects").exists()


def test_a_fast_cameras_times_stay_apart():
    found = phasecast.find_objects(bodies(family(range(3)))[..., :1], separated=True)
    assert [row["seconds"] for row in track_rows(found, np.array([0, 1e-5, 2e-5]), 0)] == [0, 1e-5, 2e-5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--start", "9"], "2 are needed"),
        (["-o", "clip.npy"], "cannot be a folder"),
        (["-o", "no/where"], "does not exist"),
        (["--model", "fast"], "knows no"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, tmp_path, arguments, message):
    status, text = run("clip.npy", *arguments)
    assert (status, text.count("\n")) == (1, 1)
    assert message in text
    assert [path.name for path in tmp_path.iterdir()] == ["clip.npy"]


def test_it_takes_a_coding(run, tmp_path):
    frames = np.load("clip.npy")
    frames[4] = -9
    np.save("coded.npy", frames)
    assert run("coded.npy", "--separated", "--no-data", "-9", "--scale", "2", "--offset", "1")[0] == 0
    rows = csv.DictReader((tmp_path / "objects/tracks.csv").read_text().splitlines())
    assert {int(row["frame"]) for row in rows} == {*range(10)} - {4}


def test_a_replaced_report_keeps_no_earlier_future(run, tmp_path):
    assert run("clip.npy", "--separated", "--frames", "3", "--horizon", "1")[0] == 0
    assert run("clip.npy", "--separated", "--frames", "4", "--overwrite")[0] == 0
    assert not [*tmp_path.glob("objects/future.*")]
    (mine := tmp_path / "objects/future.csv").write_text("my own")
    assert run("clip.npy", "--separated", "--frames", "3", "--overwrite")[0] == 0
    assert mine.exists()
