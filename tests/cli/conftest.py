import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import phasecast
from phasecast.cli import main


@pytest.fixture(autouse=True)
def _environment():
    """Undo what `--threads` leaves for the processes that follow."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, panned, stored_glider):
    """Run a command in a folder with clip.npy and clip.mp4, where the model `my.glider` exists."""
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", panned(range(8)))
    phasecast.write("clip.mp4", panned(range(8)), rate=30)

    def command(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def refused(run):
    """Run a command that must fail with one line and touch no file, and return the line."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def command(line):
        before = files()
        status, out, err = run(line)
        assert (status != 0, out, err.count("\n")) == (True, "", 1)
        assert files() == before
        return err

    return command
