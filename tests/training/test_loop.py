import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from textures import as_bytes, panning

import phasecast
from phasecast import InputError
from phasecast.cli import main
from phasecast.models import load_model, save_checkpoint
from phasecast.training import loop

CLIP = as_bytes(panning(range(26), (1, 0.5), size=(32, 40)))


def weights(path):
    return load_model(path).state_dict()


def assert_same_weights(a, b):
    torch.testing.assert_close(weights(a), weights(b), atol=0, rtol=0)


def interrupt_at(step):
    def report(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return report


def test_it_learns_and_leaves_its_curves(tiny, tmp_path):
    result = phasecast.train(
        CLIP, model=tiny, output=tmp_path / "out.safetensors", steps=3, learning_rate=0.01
    )
    assert result.gain > 0.5
    assert {path.name for path in tmp_path.glob("out*")} == {
        "out.safetensors",
        "out.loss.csv",
        "out.loss.png",
    }
    rows = list(csv.DictReader((tmp_path / "out.loss.csv").read_text().splitlines()))
    assert [float(row["validation"]) for row in rows] == [point.validation for point in result.curve]
    assert rows[-1]["step"] == "3"


def test_generated_scenes_need_no_clips(tiny, tmp_path):
    result = phasecast.train(model=tiny, from_scratch=True, output=tmp_path / "out.safetensors", steps=2)
    assert result.gain > 0


def test_weights_that_got_worse_are_not_handed_back(tmp_path):
    result = phasecast.train(
        CLIP, model="fast", output=tmp_path / "out.safetensors", steps=1, learning_rate=30
    )
    assert result.gain == 0
    assert_same_weights(result.checkpoint, "fast")


def test_a_time_budget_ends_the_run(tiny, tmp_path):
    result = phasecast.train(CLIP, model=tiny, output=tmp_path / "out.safetensors", minutes=1e-6, steps=50)
    assert result.curve[-1].step == 1


@pytest.mark.parametrize("mix", [{}, {"scenes": 0.5}])
def test_a_resumed_run_is_the_same_run(tiny, tmp_path, monkeypatch, mix):
    monkeypatch.setattr(loop, "_VALIDATIONS", 2)  # so that step 3 has no snapshot, and is lost
    monkeypatch.setattr(loop, "_SNAPSHOT_SECONDS", np.inf)
    options = {"model": tiny, "steps": 4, "learning_rate": 0.01, **mix}
    whole = phasecast.train(CLIP, output=tmp_path / "whole.safetensors", **options)
    with pytest.raises(KeyboardInterrupt):
        phasecast.train(CLIP, output=tmp_path / "parts.safetensors", progress=interrupt_at(3), **options)
    with pytest.raises(InputError, match="other seed"):
        phasecast.train(CLIP, output=tmp_path / "parts.safetensors", seed=1, **options)
    seen = []
    parts = phasecast.train(CLIP, output=tmp_path / "parts.safetensors", progress=seen.append, **options)
    assert seen[0].step == 2
    assert [point[2:] for point in parts.curve[1:]] == [point[2:] for point in whole.curve[1:]]
    assert_same_weights(parts.checkpoint, whole.checkpoint)


def stopped(**options):
    with pytest.raises(KeyboardInterrupt):
        phasecast.train(CLIP, steps=2, seed=np.int64(3), progress=interrupt_at(1), **options)
    return lambda **changes: phasecast.train(CLIP, steps=2, seed=3, **options | changes)


def test_resuming_restores_a_lost_checkpoint(tiny, tmp_path):
    rerun = stopped(model=tiny, output=tmp_path / "out.safetensors", learning_rate=30)
    (tmp_path / "out.safetensors").unlink()
    result = rerun()
    assert [point.step for point in result.curve] == [0, 1, 2]
    assert_same_weights(result.checkpoint, tiny)


def test_resuming_minds_whose_weights_it_finds(tiny, tmp_path):
    output, other = tmp_path / "out.safetensors", load_model(tiny)
    rerun = stopped(model=tiny, output=output)
    other.arrival.head.bias += 1
    save_checkpoint(other, output)
    with pytest.raises(InputError, match="other starting weights"):
        rerun(model=output)
    with pytest.raises(InputError, match="not this run's"):
        rerun()
    torch.testing.assert_close(weights(output), other.state_dict())


def test_a_run_that_replaces_its_own_start_resumes(tiny):
    assert stopped(model=tiny, output=tiny, overwrite=True)().gain > 0


def test_floats_with_gaps_train_too(tiny, tmp_path):
    clip = CLIP * 1e-6 + 300
    clip[:, :4, :4] = np.nan
    assert phasecast.train(clip, model=tiny, output=tmp_path / "out.safetensors", steps=2).gain > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clips": CLIP[:20]}, "20 frames"),
        ({"clips": CLIP * np.nan}, "no data"),
        ({"clips": torch.from_numpy(CLIP)}, "Tensor"),
        ({"clips": [list(CLIP)]}, "list"),
        ({"seed": 0.5}, "seed"),
        ({"clips": CLIP[0]}, "shape"),
        ({"clips": "missing.mp4"}, "missing.mp4"),
        ({"model": "persistence"}, "no weights"),
        ({"minutes": -1}, "minutes=-1"),
        ({"scenes": 2}, "scenes=2"),
        ({"device": "abacus"}, "abacus"),
        ({"output": "clip.mp4"}, "safetensors"),
        ({"output": "nowhere/out.safetensors"}, "nowhere"),
        ({"output": "tiny.safetensors"}, "overwrite"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(tiny, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    before = tiny.read_bytes()
    with pytest.raises(InputError, match=message):
        phasecast.train(**{"clips": CLIP, "output": "out.safetensors", "steps": 1} | options)
    assert list(tmp_path.iterdir()) == [tiny]
    assert tiny.read_bytes() == before


def test_the_command(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", CLIP)
    with pytest.raises(SystemExit, match="0"):
        main(["train", "clip.npy", "--model", str(tiny), "--steps", "2"])
    assert "dB better" in capsys.readouterr().out
    assert phasecast.predict(CLIP, 1, model="model.safetensors").shape == (1, 32, 40)


def test_two_processes_see_different_clips_and_keep_the_same_weights(tiny, tmp_path):
    np.save(tmp_path / "clip.npy", CLIP)
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    worker = Path(__file__).with_name("worker.py")
    subprocess.run([sys.executable, *launch, worker], cwd=tmp_path, env=environment, check=True, timeout=900)
    first, second = (torch.load(tmp_path / f"rank-{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first["weights"], second["weights"], atol=0, rtol=0)
    assert not torch.equal(first["frames"], second["frames"])
    torch.testing.assert_close(weights(tmp_path / "out.safetensors"), first["weights"], atol=0, rtol=0)
    assert not torch.equal(first["weights"]["arrival.head.bias"], weights(tiny)["arrival.head.bias"])
