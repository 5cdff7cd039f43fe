"""The command behind the papers' tables, on a tiny budget and made-up digits."""

import re

import numpy as np
import pytest

import phasecast
from benchmarks.papers import planted, relational, report, thesis, variants
from benchmarks.papers.__main__ import main
from benchmarks.papers.rows import Bench, Result, Row
from phasecast.datasets import GeneratedSet
from phasecast.models import NAMES, UNTRAINED


@pytest.fixture
def run(mnist, tmp_path, capsys, monkeypatch):
    """Return the command's table rows by their first cell."""
    monkeypatch.setattr("phasecast.training.run.Run._write_curves", lambda run: None)
    monkeypatch.setattr("phasecast.training.unrolled._VALIDATED", 1)

    def run(*words):
        tiny = ["--effort", 1e-3, "--count", 2, "--mnist", mnist, "--folder", tmp_path / "papers"]
        main([*map(str, [*tiny, *words])])
        lines = [
            line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines() if line.startswith("| ")
        ]
        assert len({len(line) for line in lines}) == 1
        return {line[0].strip(): [cell.strip() for cell in line[1:]] for line in lines}

    return run


def test_a_table_stands_beside_the_published_one_and_is_not_trained_twice(run, monkeypatch):
    words = "--only", "lin_1", "--models", "vln", "pgp", "conv-fdtn", "fc-fdtn"
    first = run(*words)
    assert [*first] == ["model", "last frame", "blank frame", "VLN", "PGP", "Conv-FDTN", "FC-FDTN"]
    ours, published = first["Conv-FDTN"][2].split()
    assert published == "(2.91e-5)"
    assert float(ours) < 0.1 * float(first["blank frame"][2])
    monkeypatch.delattr(phasecast.training.loop, "_fit")
    assert [row[:-1] for row in run(*words).values()] == [row[:-1] for row in first.values()]


def test_a_stopped_row_resumes_to_the_same_scores(run, mnist, tmp_path, monkeypatch):
    row, train = Row("small", "pgp", "lin_1", 4, {"factors": 4, "mappings": 2}, context=3), phasecast.train
    whole, steps = Bench(tmp_path / "whole", mnist, count=2).measure(row), []

    def stopping(progress, **options):
        def watch(state):
            progress(state)
            steps.append(state.step)
            if steps == [0, 1, 2]:
                raise KeyboardInterrupt

        return train(progress=watch, **options)

    monkeypatch.setattr(phasecast, "train", stopping)
    bench = Bench(tmp_path / "stopped", mnist, count=2)
    with pytest.raises(KeyboardInterrupt):
        bench.measure(row)
    assert bench.measure(row).scores == whole.scores
    assert steps == [0, 1, 2, 2, 3, 4]


def test_the_relational_rows_have_a_spread_over_seeds(run, monkeypatch, tmp_path):
    monkeypatch.setattr(relational, "SEEDS", 2)
    monkeypatch.delitem(relational.PUBLISHED, 3)
    table = run("--only", "solar", "--models", "relational-as-written", "objects")
    assert re.fullmatch(r"\S+ ± \S+ \(1\.12 ± 0\.1\)", table["`relational-as-written`"][1])
    assert len([*tmp_path.glob("papers/*.safetensors")]) == 5
    energy = np.mean([GeneratedSet("solar_2", test=True).frames(index)[5:10] ** 2 for index in range(2)])
    assert float(table["blank frame"][0]) == pytest.approx(1e4 * energy, rel=0.01)


def test_moving_mnist_sums_over_a_frame_of_a_named_file(run, tmp_path):
    frames = np.zeros((20, 3, 64, 64), np.uint8)
    frames[9, :, 0, :3], frames[10:, :, 5, :40] = 255, 51
    np.save(tmp_path / "mnist_test_seq.npy", frames)
    words = "--only", "moving_mnist", "--models", "persistence"
    table = run(*words, "--sequences", tmp_path / "mnist_test_seq.npy", "--count", 100)
    assert table["blank frame"][:2] == ["1.6", "8.0"]
    assert table["last frame"][:2] == ["4.6", "11.0"]
    assert float(run(*words)["blank frame"][0]) > 10


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--sequences", "none.npy"], "does not exist"),
        (["--sequences", "small.npy"], "Moving MNIST's are"),
        (["--clip", "none.mp4"], "none.mp4"),
        (["--mnist", "."], "has no"),
        (["--effort", "nan"], "invalid positive"),
        (["--count", "0"], "invalid positive"),
    ],
)
def test_bad_input_is_refused_before_any_training(run, words, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("small.npy", np.zeros((3, 20, 8, 8)))
    with pytest.raises(SystemExit):
        run(*words)
    assert complaint in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "papers").exists()


def test_the_variants_are_a_part(mnist, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(variants, "main", lambda *arguments: calls.append(arguments))
    main(["--only", "variants", "--mnist", str(mnist), "--folder", str(tmp_path)])
    assert calls == [(Bench(tmp_path, mnist), None)]


def test_with_true_phase_differences_only_the_fixed_window_is_left_to_blame(mnist, tmp_path):
    fixed, moving = (
        planted.measure(Bench(tmp_path, mnist, count=2), *stage[1:]) for stage in planted.STAGES[:2]
    )
    assert moving.mean("mse") < 0.1 * fixed.mean("mse")


def test_every_row_has_a_model_and_a_file_of_its_own():
    rows = [
        *(row for data in thesis.PUBLISHED for row in thesis.rows(data)),
        *relational.rows(2),
        *relational.rows(3),
    ]
    assert {row.model for row in rows} <= {*NAMES, *UNTRAINED}
    assert len({row.name for row in rows}) == len(rows)


def test_the_verdict_compares_the_same_leads():
    def result(*errors):
        return Result({"mse": errors}, 0, 0, 0, 0)

    trivial = [result(1, 9), result(4, 4)]
    assert report.verdict({"a": result(2), "b": result(3, 4)}, trivial, ["mse"]).endswith(": a on MSE.")
    assert report.verdict({"b": result(3, 4)}, trivial, ["mse"]).startswith("Every model beats")
