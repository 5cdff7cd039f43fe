import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import phasecast
from phasecast.evaluation import study

QUICK = "--model persistence --horizon 2"


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_bad_file_gets_a_line_and_the_rest_are_scored(run, flicker):
    for seed, name in enumerate("ba"):
        np.save(name, flicker(6, seed=seed))
    np.save("short", flicker(3))
    Path("text.mp4").write_text("not a video")
    status, out, err = run(f"b.npy text.mp4 short.npy a.npy ./b.npy {QUICK} --json")
    assert status == 1
    assert [
        line.count(name) for line, name in zip(err.splitlines(), ["text.mp4", "short.npy"], strict=True)
    ] == [1, 1]
    for line, name in zip(out.splitlines(), ["b.npy", "a.npy"], strict=True):
        expected = phasecast.evaluate(np.load(name), 2, model="persistence").to_dict()
        assert json.loads(line) == {"clip": name, "model_name": "persistence", **expected}
    table = run(f"?.npy {QUICK} --threshold 100")[1]
    assert all(text in table for text in ["a.npy", "b.npy", "CSI +2", f"{expected['model']['psnr'][1]:.2f}"])


def test_models_stand_side_by_side(run, panned):
    np.save("clip", panned(range(5)))
    gain = phasecast.evaluate(panned(range(5)), 1, model="fast").gain_db[0]
    lines = run("clip.npy --model fast --model persistence --horizon 1")[1].splitlines()
    assert [line.split()[-1] for line in lines[4:6]] == [f"{gain:+.2f}", "+0.00"]


def test_stills_are_one_clip_and_stacks_are_one_each(run, flicker):
    phasecast.write("frames", flicker(5))
    assert json.loads(run(f"{QUICK} --json", *map(str, Path("frames").iterdir()))[1])["forecasts"] == 2
    for name in ("1.tif", "2.tif"):
        phasecast.write(name, flicker(5))
    assert len(run(f"1.tif 2.tif {QUICK} --json")[1].splitlines()) == 2
    assert json.loads(run(f"*.tif {QUICK} --json")[1])["forecasts"] == 7


@pytest.mark.parametrize(("stride", "warmup", "length"), [(1, 2, 61), (7, 4, 62), (45, 23, 75)])
def test_pieces_add_up_to_one_pass(run, flicker, monkeypatch, stride, warmup, length):
    frames = flicker(length, event=40) / 7
    np.save("clip", frames)
    line = f"clip.npy {QUICK} --stride {stride} --warmup {warmup} --threshold 14 --json"
    run(f"{line} --surprise whole.csv")
    monkeypatch.setattr(study, "PIECE", 20)
    options = {"model": "persistence", "stride": stride, "warmup": warmup, "threshold": 14}
    expected = phasecast.evaluate(frames, 2, **options).to_dict()
    for scores in (json.loads(run(f"{line} {more}")[1]) for more in ("", "--surprise cut.csv")):
        assert scores["forecasts"] == expected["forecasts"]
        for name, row in expected["model"].items():
            assert scores["model"][name] == pytest.approx(row, rel=1e-12)
    assert rows_of("cut.csv") == rows_of("whole.csv")


def test_a_rerun_skips_only_what_would_come_out_the_same(run, flicker, monkeypatch):
    monkeypatch.setattr(study, "PIECE", 4)
    for name in "ab":
        np.save(name, flicker(10))
    line = f"a.npy b.npy {QUICK} --json --cache kept/here"
    _, first, err = run(line)
    assert err == ""
    with monkeypatch.context() as patch:
        patch.setattr(study, "slide", None)
        assert run(line) == (0, first, "phasecast: skipped 4 of 4 pieces, done before\n")
    assert run(f"{line} --stride 2")[2] == ""
    np.save("b", flicker(11, seed=1))
    assert "skipped 2 of 5" in run(line)[2]
    for file in Path("kept/here").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert run(line)[1:] == run(line.removesuffix("--cache kept/here"))[1:]


@pytest.fixture
def stopped(run, flicker, monkeypatch):
    """Return a command on two clips, once Ctrl-C has stopped it as it began the second."""
    for seed, name in enumerate("ab"):
        np.save(name, flicker(6, seed=seed))
        os.utime(f"{name}.npy", (0, 0))
    line, score = f"*.npy {QUICK} --json --surprise out.csv", study.Study.score

    def until_b(self, piece, progressed):
        if piece.survey.subject.name == "b.npy":
            raise KeyboardInterrupt
        return score(self, piece, progressed)

    with monkeypatch.context() as patch:
        patch.setattr(study.Study, "score", until_b)
        assert run(line)[0] == 130
    return line


@pytest.mark.parametrize("more", ["", "--workers 2"])
def test_a_stopped_run_resumes_and_leaves_only_its_output(run, stopped, more):
    status, out, err = run(f"{stopped} {more}")
    assert (status, "skipped 1 of 2 pieces" in err) == (0, True)
    assert sorted(map(str, Path().iterdir())) == ["a.npy", "b.npy", "out.csv"]
    resumed = rows_of("out.csv")
    _, afresh, err = run(f"{stopped} --overwrite")
    assert (afresh, rows_of("out.csv"), "skipped" in err) == (out, resumed, False)


def test_a_clip_that_was_swapped_meanwhile_is_scored_afresh(run, stopped, flicker):
    np.save("a", frames := flicker(6, seed=5))
    os.utime("a.npy", (0, 0))  # the same size and time, as from an archive
    scores = json.loads(run(stopped)[1].splitlines()[0])
    assert scores["model"] == phasecast.evaluate(frames, 2, model="persistence").to_dict()["model"]


def test_after_a_bad_file_is_mended_only_it_is_scored(run, flicker):
    np.savez("a", frames=flicker(6))
    Path("b.npz").write_text("not an array")
    line = f"**/*.npz {QUICK} --report out.html"
    status, _, err = run(line)
    assert (status, ".out.html.resume; rerun with --overwrite" in err) == (1, True)
    np.savez("b", frames=flicker(6))
    assert run(f"{line} --overwrite")[::2] == (0, "phasecast: skipped 1 of 2 pieces, done before\n")
    assert sorted(map(str, Path().iterdir())) == ["a.npz", "b.npz", "out.html"]


def test_a_link_that_was_pointed_elsewhere_is_scored_afresh(run, flicker):
    scores = []
    for seed, name in enumerate(["a.npy", "b.npy"]):
        np.save(name, flicker(5, seed=seed))
        os.utime(name, (0, 0))  # as from an archive
        Path("latest.npy").unlink(missing_ok=True)
        Path("latest.npy").symlink_to(name)
        scores.append(run(f"latest.npy {QUICK} --json --cache kept")[1])
    assert scores[0] != scores[1]


def test_a_checkpoint_that_changes_midway_is_neither_scored_nor_cached(run, flicker, monkeypatch):
    np.save("clip", flicker(4))
    weights, survey = Path(phasecast.__file__).with_name("models") / "weights", study.Study.survey

    def while_training(self, subject, cache):
        shutil.copy(weights / "default.safetensors", "mine.safetensors")
        return survey(self, subject, cache)

    shutil.copy(weights / "fast.safetensors", "mine.safetensors")
    monkeypatch.setattr(study.Study, "survey", while_training)
    status, out, err = run("clip.npy --model mine.safetensors --horizon 1 --range 0 255 --cache kept")
    assert (status, out, "began with" in err, list(Path("kept").iterdir())) == (1, "", True, [])


def test_the_csv_has_the_forecasters_score_for_every_frame(run, flicker):
    name = os.fsdecode(b'=1+2,"\xff.mp4')
    phasecast.write("clip.mp4", flicker(12, event=11), rate=25)
    clip = phasecast.read(Path("clip.mp4").rename("plain.mp4"))
    forecaster = phasecast.Forecaster("persistence", surprise=True)
    for frame in clip:
        forecaster.observe(frame)
    Path("plain.mp4").rename(name)
    assert run(f"{QUICK} --stride 5 --surprise out.csv", name)[0] == 0
    rows = rows_of("out.csv")
    assert [row["surprise"] == "" for row in rows] == [True] * 3 + [False] * 9
    clip_name, model, *numbers = rows[-1].values()
    assert (clip_name, model) == ("'=1+2,\"\\xff.mp4", "persistence")
    assert [*map(float, numbers)] == pytest.approx([11, 0.44, *forecaster.surprise], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report a.npy", "does not end in .html"),
        ("--surprise a.npy --overwrite", "does not end in .csv"),
        ("--report mine.html", "already exists"),
        ("--report link.html --overwrite", "would replace the input"),
        ("--surprise nowhere/out.csv", "does not exist"),
        ("--model nope", "nope"),
        ("--device abacus", "abacus"),
        ("--threshold 1 --window 4", "window"),
        ("--cache mine.html", "mine.html is a file"),
        ("--workers 2 --scheduler unused", "--workers"),
        ("--report out.html --horizon 10000 --model fast", "at most 1 clips"),
    ],
)
def test_a_mistake_is_refused_once_and_before_any_work(run, flicker, options, cause):
    for name in "ab":
        np.save(name, flicker(5))
    Path("mine.html").write_text("mine")
    Path("link.html").symlink_to("a.npy")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    status, out, err = run(f"a.npy b.npy {QUICK} {options}")
    assert (status != 0, out, err.count("\n"), cause in err) == (True, "", 1, True)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_scores_display_themselves(flicker):
    result = phasecast.evaluate(flicker(43), 40, model="persistence", threshold=100)
    html = result._repr_html_()
    assert "data:image/png;base64,iVBOR" in html
    assert html.count("<tr>") <= 26
    assert all(text in html for text in ["CSI", "<td>40</td>", f"{result.model.psnr[-1]:.2f}"])


def test_results_name_no_more_of_a_path_than_tells_it_from_the_others(run, flicker, tmp_path):
    home, weights = tmp_path / "patient-4711", Path(phasecast.__file__).with_name("models") / "weights"
    clips, models = (
        ["left/day/a.npy", "right/day/a.npy", "left/day/b.npy"],
        ["old/m.safetensors", "new/m.safetensors"],
    )
    for name in [*clips, *models]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(home / name, flicker(3)) if name in clips else shutil.copy(
            weights / "fast.safetensors", home / name
        )
    (home / "left/day/bad.npy").write_text("not an array")
    (home / "link.npy").symlink_to(home / "right/gone.npy")
    given = [*clips, "left/day/bad.npy", "link.npy"]
    line = "--horizon 1 --json --report out.html --surprise out.csv"
    _, out, _ = run(line, *(str(home / name) for name in given), *(f"--model={home / x}" for x in models))
    expected = [(clip, model) for clip in [*clips[:2], "b.npy"] for model in models]
    assert [(row["clip"], row["model_name"]) for row in map(json.loads, out.splitlines())] == expected
    assert [(row["clip"], row["model"]) for row in rows_of("out.csv")[::3]] == expected
    assert "bad.npy is damaged" in Path("out.html").read_text("utf-8")
    for file in [Path("out.html"), Path("out.csv"), *Path(".out.html.resume").iterdir()]:
        assert not any(name.encode() in file.read_bytes() for name in (home.name, tmp_path.name))


def test_a_relative_path_is_cut_short_too(run, flicker):
    Path("private").mkdir()
    np.save("private/clip", flicker(4))
    assert run(f"private/../private/clip.npy {QUICK}")[1].startswith("persistence on clip.npy:")
