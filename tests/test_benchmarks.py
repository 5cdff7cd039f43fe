"""The benchmarks still run, on tiny input. Nothing here judges a time."""

import numpy as np
import pytest
from textures import as_bytes, panning

import phasecast
from benchmarks import ablation, attachments, costs, footage, peers, quality, speed


@pytest.fixture
def clip(tmp_path):
    frames = as_bytes(panning(range(14), (2, -1), size=(48, 64)))
    phasecast.write(tmp_path / "clip.npy", frames[..., None].repeat(3, -1))
    return tmp_path / "clip.npy"


@pytest.mark.parametrize("method", peers.METHODS)
def test_each_method_follows_a_pan(method):
    frames = as_bytes(panning(range(7), (2, -1), blur=3))
    error = np.abs(peers.predict(method, frames[:4], 3).astype(int) - frames[4:])
    assert error[:, 12:-12, 12:-12].mean() < 2


def test_the_ablation_has_a_row_for_each_step(clip, monkeypatch, capsys):
    monkeypatch.setattr(footage, "_WINDOWS", 1)
    monkeypatch.setattr(ablation, "_TIMED_FRAMES", 1)
    ablation.main([clip])
    assert [row[2] for row in capsys.readouterr().out.splitlines()[2:]] == list("12345")


@pytest.mark.parametrize("without", [ablation._uncorrected, ablation._unproposed, ablation._pinned])
def test_the_ablation_really_takes_a_step_out(without):
    frames = panning([0, 1, 2.5, 3], (14.3, -9.4), size=(96, 128))
    whole = phasecast.predict(frames, 2)
    with without():
        assert np.abs(phasecast.predict(frames, 2) - whole).mean() > 1e-3


@pytest.mark.parametrize("interface", ["stream", "function"])
@pytest.mark.parametrize("method", ["fast", "DIS fast"])
def test_a_turn_of_timing_runs(clip, interface, method):
    times, _ = speed._turn(speed.Case(interface, "360p", "colour", 1), method, clip)
    assert times


def test_ms_ssim_falls_from_one_as_frames_part():
    frames = as_bytes(panning([0, 1, 2], (1, 0), size=(176, 176)))[..., None].repeat(3, -1)
    same, near, far = (quality.ms_ssim(frame, frames[0]) for frame in frames)
    assert same == pytest.approx(1)
    assert 0 < far < near < 0.99


def test_the_attachments_have_a_row_for_each_lead_and_size(clip, monkeypatch, capsys):
    monkeypatch.setattr(footage, "_WINDOWS", 1)
    monkeypatch.setattr(attachments, "_TIMED_FRAMES", 1)
    monkeypatch.setattr(speed, "SIZES", {"360p": (64, 48), "1080p": (96, 64)})
    attachments.main([clip])
    rows = [row.split()[1] for row in capsys.readouterr().out.splitlines() if row.startswith("| ")]
    assert rows == ["lead", "1", "5", "ms", "360p", "1080p"]


def test_a_commands_memory_is_its_own_and_not_its_parents():
    assert costs.command_cost("this").megabytes < 50 < costs.peak_megabytes()
