import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import phasecast
from phasecast.batch import scheduler, workers
from phasecast.cli import many
from phasecast.io import npy


@pytest.mark.parametrize(
    ("options", "times"),
    [("--horizon 2", [8, 9]), ("--horizon 2 --at 4", [4, 5]), ("--horizon 0.5,3", [7.5, 10])],
)
def test_predict_continues_the_clip(run, panned, options, times):
    result = run(f"predict clip.npy --model my.glider -o out.npy {options}")
    assert result == (0, "Wrote 2 frames to out.npy\n", "")
    np.testing.assert_array_equal(np.load("out.npy"), panned(times), strict=True)


def test_npy_holds_exactly_what_predict_returns(run, glider):
    run("predict clip.mp4 --model my.glider -o out.npy")
    expected = phasecast.predict(phasecast.read("clip.mp4").frames, model=glider)
    np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)


def test_video_keeps_its_size_and_rate(run):
    run("predict clip.mp4 --model persistence")
    future = phasecast.read("future.mp4")
    assert (future.shape, future.rate) == ((10, 40, 56, 3), 30)


@pytest.mark.parametrize(("options", "count"), [("", 3), ("--context 5", 5), ("--context 99", 8)])
def test_only_the_context_is_observed(run, glider, monkeypatch, options, count):
    seen, observe = [], glider.observe
    monkeypatch.setattr(glider, "observe", lambda *args: seen.append(1) or observe(*args))
    run(f"predict clip.npy --model my.glider {options}")
    assert len(seen) == count


def test_an_output_is_replaced_only_on_request(run):
    Path("out.npy").write_text("mine")
    assert run("predict clip.npy --model persistence -o out.npy")[0] == 1
    assert Path("out.npy").read_text() == "mine"
    assert run("predict clip.npy --model persistence -o out.npy --overwrite")[0] == 0


def test_threads_reach_both_libraries(run, monkeypatch):
    counts = []
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    monkeypatch.setattr(cv2, "setNumThreads", counts.append)
    run("predict clip.npy --model persistence --threads 3")
    assert counts == [3, 3]


COUNT_THREADS = """
import atexit, os, sys
from phasecast.cli import main
atexit.register(lambda: print(len(os.listdir("/proc/self/task"))))
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("line", ["predict -o out.npy", "evaluate --horizon 1"])
def test_one_thread_starts_no_pool(run, line):
    command = [sys.executable, "-c", COUNT_THREADS, *line.split(), "clip.npy", "--threads", "1"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    assert subprocess.check_output(command, env=environment, text=True).split()[-1] == "1"


def test_workers_share_the_cores_for_blas_too(monkeypatch):
    monkeypatch.setattr(scheduler, "_cores", lambda: 6)
    monkeypatch.setattr(workers, "_warm_up", int)
    with many.runner(2, None, None) as run:
        assert [x for _, x in run.each(os.getenv, ["OPENBLAS_NUM_THREADS"], label="")] == ["3"]


def test_progress_shows_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = run("evaluate clip.npy --model persistence --horizon 1 --json")
    assert "100%" in err
    assert json.loads(out)["forecasts"] == 6


def test_evaluate_prints_the_librarys_scores(run, glider):
    expected = phasecast.evaluate(np.load("clip.npy"), 2, model=glider, stride=2)
    Path("clip.npy").rename("[bold]clip.npy")
    line = "evaluate [bold]clip.npy --model my.glider --horizon 2 --stride 2"
    assert json.loads(run(f"{line} --json")[1]) == expected.to_dict()
    table = run(line)[1]
    for text in [
        "[bold]clip.npy",
        "DSSIM",
        f"{expected.last_frame.psnr[1]:.2f}",
        f"{expected.gain_db[1]:+.2f}",
    ]:
        assert text in table


def test_demo_beats_the_last_frame_and_spares_an_existing_file(run):
    Path("phasecast-demo.gif").write_text("mine")
    status, out, _ = run("demo")
    gains = [float(line.split()[-1]) for line in out.splitlines() if line[:14].strip().isdigit()]
    assert (status, len(gains)) == (0, 3)
    assert gains[0] > 4
    assert min(gains) > 0
    assert Path("phasecast-demo.gif").read_text() == "mine"
    assert len(phasecast.read("phasecast-demo-2.gif")) == 15
    assert Path("phasecast-demo-2.gif").stat().st_size < 2e6


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict [red]missing.mp4", "[red]missing.mp4"),
        ("predict empty.mp4", "empty.mp4"),
        ("predict text.mp4", "text.mp4"),
        ("predict one.npy", "one.npy holds a single frame"),
        ("predict clip.mp4 --model [/nope]", "[/nope]"),
        ("predict clip.mp4 --device abacus", "abacus"),
        ("predict clip.mp4 -o nowhere/out.mp4", "nowhere"),
        ("predict clip.mp4 -o clip.mp4 --overwrite", "input"),
        ("predict clip.mp4 --at 9", "at most 8"),
        ("predict clip.mp4 --horizon soon", "soon"),
        ("predict clip.mp4 --model persistence --horizon 0", "horizon=0"),
        ("predict clip.mp4 --threads 0", "--threads"),
        ("predict clip.mp4 --sharp=nan", "--sharp"),
        ("predict - --no-data 0", "'--no-data': it is for a file"),
        ("predict", "CLIP"),
        ("evaluate clip.mp4 --model persistence", "at least 12 frames, but got 8"),
        ("evaluate text.mp4 --json", "text.mp4"),
        ("demo -o clip.mp4", "already exists"),
        ("predcit", "predcit"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refused, panned, line, cause):
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("not a video")
    np.save("one.npy", panned([0]))
    assert cause in refused(line)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate clip.npy --window 9", "'--window': it is for FSS, which needs --threshold"),
        ("train --variable rain", "'--variable': it is for reading a CLIP"),
        ("train --model thesis --data clip.npy --axes TYXC", "'--axes': it is for reading a CLIP"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(refused, line, cause):
    assert cause in refused(line)


def test_repeated_leads_suit_an_array_but_not_netcdf(run, refused, panned):
    line = "predict clip.npy --model my.glider --horizon 1,1,2 -o"
    assert "lead 1 is repeated" in refused(f"{line} out.nc")
    run(f"{line} out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), panned([8, 8, 9]))


@pytest.mark.parametrize("arguments", [[], ["predict", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "phasecast", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "phasecast" in result.stdout
    assert "click" in imported
    assert not imported & {"torch", "numpy", "av", "cv2", "rich"}


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: cv2.resize(np.zeros((2, 2), np.uint8), (2**30, 2**30)),
    ],
    ids=["numpy", "torch", "opencv"],
)
def test_running_out_of_memory_gets_one_line(refused, glider, monkeypatch, allocate):
    monkeypatch.setattr(glider, "observe", lambda *_: allocate())
    assert "ran out of memory" in refused("predict clip.npy --model my.glider")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_being_stopped_leaves_no_draft(run, monkeypatch, request, number):
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, signal.SIG_DFL)))
    monkeypatch.setattr(npy, "append_frame", lambda *_: signal.raise_signal(number))
    assert run("predict clip.npy --model persistence -o out.npy")[0] == 128 + number
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "clip.npy"]
    assert signal.getsignal(number) == signal.SIG_DFL


def test_ctrl_c_prints_nothing(run, monkeypatch):
    monkeypatch.setattr(npy, "append_frame", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    assert run("predict clip.npy --model persistence -o out.npy") == (130, "", "")
