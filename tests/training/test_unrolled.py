"""Training on whole sequences, through the same loop."""

import numpy as np
import pytest
import torch
from textures import as_bytes, panning

import phasecast
from phasecast import InputError
from phasecast.cli import main
from phasecast.models import load_model, new_model
from phasecast.training import unrolled
from phasecast.training.dataset import load_clips
from phasecast.training.distributed import World

TINY = {
    "model": "thesis-as-written",
    "from_scratch": True,
    "settings": {"window": 5, "hop": 3, "padding": 1, "reach": 1},
}
SEQUENCES = np.stack([panning(range(5), (1, seed % 2), size=(16, 20), seed=seed) for seed in range(6)])


@pytest.fixture(autouse=True)
def _short_validation(monkeypatch):
    monkeypatch.setattr(unrolled, "_VALIDATED", 1)


@pytest.mark.parametrize("source", ["set", "array", "file", "clip"])
def test_it_learns_from_each_kind_of_source(source, mnist, tmp_path):
    np.savez(tmp_path / "set.npz", frames=as_bytes(SEQUENCES), other=[1])
    given = {
        "set": {"data": "lin_1", "mnist": mnist},
        "array": {"data": SEQUENCES},
        "file": {"data": tmp_path / "set.npz"},
        "clip": {"clips": as_bytes(panning(range(26), (1, 0.5), size=(21, 30))), "augment": True},
    }[source]
    assert phasecast.train(output=tmp_path / "out.safetensors", steps=5, **TINY, **given).gain > 0


def test_a_resumed_run_is_the_same_run(tmp_path):
    def interrupt(progress):
        if progress.step == 2:
            raise KeyboardInterrupt

    options = {"data": SEQUENCES, "steps": 4, "augment": True, **TINY}
    whole = phasecast.train(output=tmp_path / "whole.safetensors", **options)
    with pytest.raises(KeyboardInterrupt):
        phasecast.train(output=tmp_path / "parts.safetensors", progress=interrupt, **options)
    with pytest.raises(InputError, match="other context"):
        phasecast.train(output=tmp_path / "parts.safetensors", context=3, **options)
    parts = phasecast.train(output=tmp_path / "parts.safetensors", **options)
    weights = [load_model(result.checkpoint).state_dict() for result in (whole, parts)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": ()}, "give it clips, or data"),
        ({"data": "lin_9"}, "unknown set"),
        ({"data": "missing.npz"}, "missing.npz"),
        ({"data": SEQUENCES[0]}, "shape"),
        ({"data": SEQUENCES * np.nan}, "NaN"),
        ({"context": 5}, "leaves nothing"),
        ({"model": "relational", "settings": None}, "shown 5 frames.*give longer"),
        ({"context": 1}, "context=1"),
        ({"model": "fast", "settings": None}, "leave out data"),
        ({"model": "thesis", "from_scratch": False}, "from_scratch"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        phasecast.train(output=tmp_path / "out.safetensors", steps=1, **TINY | {"data": SEQUENCES} | options)
    assert not any(tmp_path.iterdir())


def test_the_command_reads_words_numbers_and_switches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("set.npy", SEQUENCES)
    changes = [
        "--from-scratch",
        "--set",
        "refiner=none",
        "--set",
        "greedy=False",
        "--set",
        "floor=1e-2",
        "--set",
        "hop=3",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--model", "thesis-as-written", "--data", "set.npy", "--steps", "1", *changes])
    settings = load_model("model.safetensors").settings
    assert (settings.refiner, settings.greedy, settings.floor, settings.hop) == ("none", False, 0.01, 3)


def test_trained_weights_go_on_under_settings_that_keep_their_shapes(tmp_path):
    options = {"model": "relational-as-written", "data": "solar_1", "steps": 1, "learning_rate": 1e-6}
    path = phasecast.train(output=tmp_path / "a.safetensors", settings={"context": 4}, **options).checkpoint
    assert load_model(path).context == 4
    torch.testing.assert_close(
        *(load_model(x).state_dict() for x in (path, options["model"])), atol=1e-4, rtol=0
    )
    with pytest.raises(InputError, match=r"shape.*from_scratch"):
        phasecast.train(output=tmp_path / "b.safetensors", settings={"hidden": 8}, **options)


def dataset(*sizes, frames=24):
    rng = np.random.default_rng(0)
    return load_clips([rng.integers(256, size=(frames, *size), dtype=np.uint8) for size in sizes])


def test_frames_within_the_crop_are_taken_whole():
    clips, rng = dataset((21, 30), (30, 9)), np.random.default_rng(0)
    known = {frame.tobytes() for run in clips.training for frame in run}
    batches = [unrolled.Crops(clips, 30, 2, False).draw(rng, 3, False) for _ in range(8)]
    assert {batch.shape for batch in batches} == {(3, 10, 21, 30), (3, 10, 30, 9)}
    seen = (frame for batch in batches for clip in batch for frame in clip)
    assert {np.rint(255 * frame).astype(np.uint8).tobytes() for frame in seen} <= known


@pytest.mark.parametrize(("side", "size"), [(15, (15, 15)), (16, (16, 16)), (44, (31, 31)), (45, (31, 45))])
def test_augmented_crops_have_the_side_that_was_asked_for(side, size):
    crops = unrolled.Crops(dataset((31, 45)), side, 2, True)
    assert crops.draw(np.random.default_rng(0), 8, False).shape == (8, 10, *size)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("fc-fdtn", {"height": 15, "width": 15}),
        ("fc-fdtn", {"height": 21, "width": 30}),
        ("pixel-gru", {"height": 21, "width": 30, "channels": 1, "hidden": 4}),
    ],
)
def test_a_network_of_one_size_learns_from_a_clip(model, settings, tmp_path):
    clip, output = as_bytes(panning(range(24), (1, 0), size=(21, 30))), tmp_path / "out.safetensors"
    assert len(phasecast.train(clip, model=model, settings=settings, steps=1, output=output).curve) == 2


def test_every_validation_sees_the_same_sequences():
    model = new_model(TINY["model"], TINY["settings"])
    source = unrolled.Crops(dataset((12, 12), frames=30), 8, 2, True)
    curriculum = unrolled.UnrolledCurriculum(
        model, [source] * 2, World(0, 1, torch.device("cpu")), context=None, seed=0
    )
    assert curriculum.validation_error() == curriculum.validation_error()
