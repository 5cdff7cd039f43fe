"""`predict` and `motion` on many clips."""

import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import phasecast
from phasecast.batch import forecasts
from phasecast.io import digests

PREDICT = "predict --model my.glider --horizon 2"
VELOCITIES = {"a": (2, -4), "b": (-1, 3), "c": (0, 1)}


@pytest.fixture(autouse=True)
def archive(run, panned):
    Path("in").mkdir()
    for name, velocity in VELOCITIES.items():
        np.save(f"in/{name}.npy", panned(range(4), velocity))


def written(folder):
    return sorted(
        str(file.relative_to(folder)) for file in Path(folder).rglob("*.*") if "/." not in str(file)
    )


def test_each_clip_gets_its_own_forecast(run, panned):
    status, out, err = run(f"{PREDICT} in/*.npy -o out/{{name}}.npy")
    assert (status, out.splitlines()[0], err) == (0, "Wrote 2 frames to out/a.npy", "")
    for name, velocity in VELOCITIES.items():
        np.testing.assert_array_equal(np.load(f"out/{name}.npy"), panned([4, 5], velocity))


def test_a_folder_gets_the_format_that_suits_each(run, panned):
    tifffile.imwrite("in/d.tif", panned(range(5))[..., 0], imagej=True, metadata={"axes": "TYX"})
    assert run(f"{PREDICT} in/a.npy in/d.tif in/a.npy")[0] == 0
    assert written("future") == ["a.mp4", "d.tif"]


def test_clips_of_one_name_stay_apart(run):
    shutil.copytree("in", "in2")
    assert run(f"{PREDICT} in/a.npy in2/a.npy clip.npy clip.mp4 -o out/{{name}}.npy")[0] == 0
    assert written("out") == ["clip.mp4.npy", "clip.npy.npy", "in/a.npy", "in2/a.npy"]


def test_a_name_does_not_take_anothers_with_its_extension_or_in_another_case(run):
    for name in ("clip.mp4.npy", "CLIP.MP4.NPY.npy"):
        shutil.copy("clip.npy", name)
    assert run(f"{PREDICT} clip.npy clip.mp4 clip.mp4.npy CLIP.MP4.NPY.npy -o out/{{name}}.npy")[0] == 0
    assert len({name.lower() for name in written("out")}) == 4


def test_a_bad_file_does_not_stop_the_rest_and_a_rerun_does_only_that(run, panned):
    Path("in/b.npy").write_text("cut short")
    status, _, err = run(f"{PREDICT} in/*.npy -o out")
    assert (status, err.count("\n"), "b.npy" in err, written("out")) == (1, 1, True, ["a.mp4", "c.mp4"])
    np.save("in/b.npy", panned(range(4)))
    status, out, err = run(f"{PREDICT} in/*.npy -o out")
    assert (status, out, "skipped 2 of 3" in err) == (0, "Wrote 2 frames to out/b.mp4\n", True)
    Path("out/a.mp4").unlink()
    assert run(f"{PREDICT} in/*.npy -o out")[1] == "Wrote 2 frames to out/a.mp4\n"
    assert run(f"{PREDICT} in/*.npy -o out --overwrite")[1].count("Wrote") == 3


def test_an_output_of_other_inputs_or_options_is_neither_skipped_nor_replaced(run, panned):
    line = f"{PREDICT} in/*.npy -o out/{{name}}.npy"
    run(line)
    status, out, err = run(f"{line} --sharp")
    assert (status, out, err.count("already exists")) == (1, "", 3)
    np.save("in/a.npy", panned(range(6)))
    status, out, err = run(line)
    assert (status, out, err.count("already exists")) == (1, "", 1)
    np.testing.assert_array_equal(np.load("out/a.npy"), panned([4, 5]))


def test_an_output_that_changed_since_is_not_taken_for_done(run):
    line = f"{PREDICT} in/*.npy -o out/{{name}}.npy"
    run(line)
    run(f"{PREDICT} clip.npy --horizon 1 -o out/a.npy --overwrite")
    status, _, err = run(line)
    assert (status, "skipped 2 of 3" in err, "a.npy already exists" in err) == (1, True, True)


def test_a_folder_that_lost_a_frame_is_not_taken_for_done(run):
    run(line := f"{PREDICT} in/*.npy -o out/{{name}}")
    Path("out/b/000001.png").unlink()
    assert "skipped 2 of 3" in run(line)[2]


def test_a_failed_run_vouches_for_nothing(run, monkeypatch):
    line = f"{PREDICT} in/*.npy -o out/{{name}}.npy"
    with monkeypatch.context() as patch:
        patch.setattr(forecasts.Forecasting, "make", None)
        assert run(line)[0] == 1
    shutil.copy("clip.npy", "out/a.npy")
    assert "a.npy already exists" in run(line)[2]


def test_other_shipped_weights_or_another_version_are_not_taken_for_done(run, glider, monkeypatch):
    run(line := f"{PREDICT} in/*.npy -o out")
    for owner, name in ((glider, "settings"), (digests, "_VERSION")):
        assert "skipped 3 of 3" in run(line)[2]
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, "other", raising=False)
            assert run(line)[2].count("already exists") == 3


def test_any_name_is_written_reported_and_skipped(run, monkeypatch):
    shutil.copy("in/a.npy", "in/Köln.npy")
    shutil.copy("in/a.npy", f"in/{'x' * 251}.npy")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert run(line := f"{PREDICT} in/*.npy -o out/{{name}}.npy")[0] == 0
    assert rb"K\xf6ln" in terminal.buffer.getvalue()
    assert "skipped 5 of 5" in run(line)[2]


def test_stacks_are_one_clip_unless_the_output_names_each(run, refused, panned):
    for name, times in {"1": [0, 1], "2": [2, 3]}.items():
        tifffile.imwrite(f"{name}.tif", panned(times)[..., 0], imagej=True, metadata={"axes": "TYX"})
    assert run(f"{PREDICT} 1.tif 2.tif -o both.npy")[1] == "Wrote 2 frames to both.npy\n"
    assert run(f"{PREDICT} *.tif -o out/{{name}}.npy")[0] == 0
    np.testing.assert_array_equal(np.load("out/1.npy"), panned([2, 3])[..., 0])
    assert "{name}" in refused(f"{PREDICT} 1.tif 2.tif --workers 2")


def test_animations_and_folders_of_images_are_a_clip_each(run, panned):
    for name in ("a.gif", "b.gif", "run1", "run2"):
        phasecast.write(name, panned(range(3)))
    assert run(f"{PREDICT} a.gif b.gif -o gifs")[0] == run(f"{PREDICT} run1 run2 -o runs")[0] == 0
    assert written("gifs") + written("runs") == ["a.mp4", "b.mp4", "run1.mp4", "run2.mp4"]


def test_motion_and_comparisons_take_many_too(run):
    line = "motion in/a.npy in/b.npy --model my.glider --frames 3 -o out/{name}.flo"
    assert run(line)[0] == 0
    assert written("out") == [f"{name}/00000{index}.flo" for name in "ab" for index in (0, 1)]
    assert "skipped 2 of 2" in run(line)[2]
    assert run(f"{PREDICT} in/a.npy in/b.npy --compare")[0] == 0
    assert written("comparison") == ["a.gif", "b.gif"]


def test_processes_give_the_serial_results(run):
    run("motion in/*.npy --model fast --threads 1 -o serial/{name}.npy")
    assert run("motion in/*.npy --model fast --threads 1 -o shared/{name}.npy --workers 2")[0] == 0
    for name in VELOCITIES:
        np.testing.assert_array_equal(np.load(f"shared/{name}.npy"), np.load(f"serial/{name}.npy"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("in/*.npy -o one.mp4", "out/{name}.mp4"),
        ("in/*.npy -o in/{name}.npy --overwrite", "would replace the input"),
        ("in/*.npy -o in --overwrite", "name of the input in/a.npy"),
        ("in/*.npy -o {name}/../one.npy --overwrite", "would share one output"),
        ("in/*.npy --device abacus", "abacus"),
        ("in/*.npy --model nope", "nope"),
        ("in/*.npy --horizon 0", "horizon=0"),
        ("in/*.npy -o -", "many clips"),
    ],
)
def test_a_bad_request_gets_one_line_and_writes_nothing(refused, options, cause):
    assert cause in refused(f"{PREDICT} {options}")
