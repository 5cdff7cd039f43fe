"""Real processes, and a real Dask cluster on loopback."""

import socket
import sys
from functools import partial
from pathlib import Path

import jobs
import numpy as np
import pytest
import torch

from phasecast.batch import workers
from phasecast.evaluation import study

LINE = "0.npy 1.npy bad.npy 2.npy --model fast --model persistence --horizon 2 --stride 3 --threads 1 --json"


@pytest.fixture
def serial(run, panned, monkeypatch):
    """Return what one process makes of three clips, of which the last is cut into pieces, and a bad file."""
    monkeypatch.setattr(study, "PIECE", 8)
    for index, length in enumerate([6, 7, 18]):
        np.save(str(index), panned(range(length), (index, 1)))
    Path("bad.npy").write_text("not an array")
    threads = torch.get_num_threads()
    status, out, _ = run(f"{LINE} --surprise serial.csv")
    assert (status, len(out.splitlines())) == (1, 6)
    yield status, out
    torch.set_num_threads(threads)


def test_local_processes_equal_one(run, serial):
    assert run(f"{LINE} --surprise local.csv --workers 2 --report out.html")[:2] == serial
    assert Path("local.csv").read_bytes() == Path("serial.csv").read_bytes()
    assert "prediction 1 2" in Path("out.html").read_text("utf-8")


def test_a_cluster_equals_one_process_though_a_worker_is_killed(run, serial, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 600)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster,
        distributed.Client(cluster, timeout=600, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        client.run(jobs.die_midway, tmp_path / "cache", 4, tmp_path / "killed")
        line = f"{LINE} --surprise cluster.csv --cache cache --scheduler {cluster.scheduler_address}"
        status, out, err = run(line)
        client.wait_for_workers(2)  # closing a cluster while it restarts a worker can time out
    assert Path("killed").exists()
    assert (status, out) == serial
    assert "bad.npy" in err
    assert Path("cluster.csv").read_bytes() == Path("serial.csv").read_bytes()


def test_a_dead_process_costs_only_the_job_that_always_kills_it(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_warm_up", int)  # these jobs need no torch
    with workers.started_workers(2, None, print) as hands:
        outcomes = sorted(hands.outcomes(partial(jobs.troubled, tmp_path / "killed"), range(5)))
    assert [outcome.value for outcome in outcomes] == [-4, -6, None, None, 12]
    assert outcomes[2].error == workers.DIED
    assert outcomes[3].error.startswith("ZeroDivisionError")
    assert (tmp_path / "killed").exists()


def test_a_scheduler_that_does_not_answer_gets_one_line(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, err = run(f"clip.npy --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert (status, err.count("\n"), "no Dask scheduler answers" in err) == (1, 1, True)


def test_a_missing_dask_gets_the_line_that_installs_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in run("clip.npy --scheduler unused")[2]


@pytest.mark.parametrize("allocate", [partial(np.empty, dtype="u1"), partial(torch.empty, dtype=torch.uint8)])
def test_a_job_that_runs_out_of_memory_says_so(allocate):
    assert workers.attempt(allocate, 0, 2**60).error.startswith("ran out of memory;")
