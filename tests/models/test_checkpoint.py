import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from textures import panning, psnr

import phasecast
from phasecast import InputError
from phasecast.models import load_model, new_model, save_checkpoint

VERSION_1 = Path(__file__).with_name("version-1.safetensors")


def with_header(path, **changes):
    with safetensors.safe_open(VERSION_1, "pt") as file:
        header = json.loads(file.metadata()["phasecast"]) | changes
    safetensors.torch.save_file(
        safetensors.torch.load_file(VERSION_1), path, {"phasecast": json.dumps(header)}
    )


def test_round_trip(tmp_path):
    model = new_model("fast")
    save_checkpoint(model, tmp_path / "a.safetensors")
    again = load_model(tmp_path / "a.safetensors")
    assert again.settings == model.settings
    torch.testing.assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert [path.name for path in tmp_path.iterdir()] == ["a.safetensors"]


def test_a_version_1_file_opens_whole_and_forecasts():
    opened = load_model(VERSION_1).state_dict()
    for name, stored in safetensors.torch.load_file(VERSION_1).items():
        kept = opened[name][:-2] if name == "arrival.head.bias" else opened[name]  # two bands, turned off
        assert torch.equal(kept[kept != 0], stored[stored != 0])  # what else a layer has gained is zero
    frames = panning(range(5), (2, -1), blur=3)
    future = phasecast.predict(frames[:4], 1, model=VERSION_1)[0]
    assert psnr(future, frames[4]) > psnr(frames[3], frames[4]) + 6


@pytest.mark.parametrize("tensors", [False, True])
def test_a_version_1_file_forecasts_as_well_as_it_did_when_it_was_written(tensors):
    """One clip's score moves by tenths of a dB with the cells at an object's edge, so a dozen are scored."""
    scores = []
    for seed in range(12):
        frames = panning(range(10), (1.5, -0.5), blur=2, seed=seed)
        patch = panning([0], (0, 0), size=(30, 30), seed=seed + 1)[0] + 0.2
        for t, frame in enumerate(frames):
            frame[40:70, 110 - 4 * t : 140 - 4 * t] = patch
        past = torch.from_numpy(frames[:5, None]) if tensors else frames[:5]
        future = np.asarray(phasecast.predict(past, [1, 5], model=VERSION_1)).squeeze()
        scores.append([psnr(*pair) for pair in zip(future, frames[[5, 9]], strict=True)])
    assert (np.mean(scores, 0) - [30.751, 23.336]).min() > -0.15


def test_loading_leaves_the_random_stream_alone():
    before = torch.get_rng_state()
    load_model("fast")
    assert torch.equal(torch.get_rng_state(), before)


FAULTS = {
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "cut short": (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-9]), "damaged"),
    "altered": (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-4] + b"1234"), "checksum"),
    "pickle": (lambda path: torch.save({"a": torch.ones(1)}, path), "not a phasecast checkpoint"),
    "foreign": (lambda path: safetensors.torch.save_file({"a": torch.ones(1)}, path), "another program"),
    "newer": (lambda path: with_header(path, version=99), "version 99.*upgrade"),
    "no version": (lambda path: with_header(path, version=None), "header"),
    "other kind": (lambda path: with_header(path, kind="oracle"), "'oracle'"),
    "huge": (lambda path: with_header(path, settings={"refiner_width": 10**9}), "settings"),
    "mismatched": (lambda path: with_header(path, settings={}), "settings"),
    "missing": (lambda path: None, "unknown model"),
}


@pytest.mark.parametrize("load", [load_model, phasecast.Forecaster], ids=["for tensors", "for arrays"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_gets_one_clear_line(fault, load, tmp_path):
    spoil, message = FAULTS[fault]
    spoil(tmp_path / "bad.safetensors")
    with pytest.raises(InputError, match=message) as caught:
        load(tmp_path / "bad.safetensors")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("load", [load_model, phasecast.Forecaster], ids=["for tensors", "for arrays"])
@pytest.mark.parametrize("version", [0, 99, "2b"])
def test_an_unknown_version_is_named_whatever_else_has_changed(version, load, tmp_path):
    with_header(tmp_path / "other.safetensors", version=version, sha256=None, settings=[], kind="oracle")
    with pytest.raises(InputError, match=f"format version '?{version}") as caught:
        load(tmp_path / "other.safetensors")
    assert "damaged" not in str(caught.value)
