"""Arrays go through OpenCV and ONNX Runtime, and tensors through PyTorch. The forecast is the same."""

import numpy as np
import pytest
import torch
from checkpoints import random_pyramid
from precision import ROUNDS, bound
from rain import showers
from textures import as_bytes, panning

import phasecast
from phasecast.models import load_model, save_checkpoint

pytestmark = pytest.mark.usefixtures("without_opencv")

LEADS = [0.5, 1, 2, 3, 7.5]


def scene(times, channels=3, size=(67, 90)):
    """Return float32 (T, H, W, C): a patch that crosses a ground which pans the other way."""
    frames = np.stack([panning(times, (1.3, -0.6), size=size, seed=seed) for seed in range(channels)], -1)
    patch = 0.2 + panning([0], (0, 0), size=(20, 20), seed=9)[0, ..., None]
    for time, frame in zip(times, frames, strict=True):
        frame[20:40, (left := 60 - round(3 * time)) : left + 20] = patch
    return frames


def with_gaps(frames):
    frames[0, :9], frames[2], frames[3:, 30:45, 10:30] = np.nan, np.nan, np.nan
    return frames


def rain():
    return showers(4)[..., None]


def outcome(frames, model, times=None, sharp=False):
    forecaster = phasecast.Forecaster(model, sharp=sharp)
    for frame, time in zip(frames, times or [None] * len(frames), strict=True):
        forecaster.observe(frame, time)
    return (*forecaster.forecast(LEADS)[:2], *forecaster.motion)


def assert_alike(frames, model, **options):
    """Rounding may tip a cell's choice between two candidates, so the bounds are on the bulk."""
    future, valid, shift, confidence = outcome(frames, model, **options)
    theirs = outcome(torch.from_numpy(frames).movedim(-1, 1), model, **options)
    expected = theirs[0].movedim(1, -1).numpy()
    assert (future.dtype, future.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(np.isnan(future), np.isnan(expected))
    error = np.abs(future.astype(float) - expected) / (np.nanmax(frames) - np.nanmin(frames))
    # OpenCV rounds and saturates a frame of bytes once more, as it enlarges it.
    assert np.nanmean(error, (1, 2, 3)).max() < bound(0.3, rounded=2.5) / 200
    assert np.nanquantile(error, 0.99) < bound(1.01, rounded=17) / 200
    assert frames.dtype == np.uint8 or np.nanmedian(error) < bound(2e-5, rounded=5e-3)
    assert np.mean(valid != theirs[1][:, 0].numpy()) < bound(1e-3, rounded=5e-3)
    assert np.median(np.abs(shift - theirs[2].numpy())) < bound(1e-3, rounded=1 / 32)
    assert np.abs(confidence - theirs[3].numpy()).mean() < bound(1e-3, rounded=0.02)


CLIPS = {
    "uint8": lambda: as_bytes(scene(range(5))),
    "grey uint8": lambda: as_bytes(scene(range(5), 1)),
    "uint16": lambda: np.rint(40_000 * scene(range(4), 1).clip(0)).astype(np.uint16),
    "five channels": lambda: scene(range(4), 5),
    "float64 with an offset": lambda: scene(range(4), 2).astype(float) + 1e9,
    "two frames": lambda: scene(range(2)),
    "gaps": lambda: with_gaps(scene(range(6))),
    "a cut": lambda: np.concatenate([scene(range(3))[:, ::-1, ::-1], scene(range(3))]),
    "a repeat": lambda: scene([0, 1, 2, 2]),
    "frozen": lambda: scene([0, 1, 2, 2, 2]),
    "rain": rain,
    "rain with gaps": lambda: with_gaps(showers(6)[..., None]),
    "large": lambda: as_bytes(scene(range(3), size=(361, 403))),
}


@pytest.mark.parametrize("model", ["default", "fast"])
@pytest.mark.parametrize("clip", CLIPS)
def test_each_kind_of_clip(clip, model):
    assert_alike(CLIPS[clip](), model)


def test_uneven_times():
    times = [0, 1, 2.2, 2.9, 7, 8]
    assert_alike(scene(times), "default", times=times)


@pytest.mark.parametrize("clip", ["uint8", "gaps", "rain"])
def test_sharp(clip):
    assert_alike(CLIPS[clip](), "default", sharp=True)


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize("clip", ["uint8", "gaps", "large"])
def test_leads_on_both_grids(clip, sharp):
    assert_alike(CLIPS[clip](), load_model("default", {"fine_leads": 2}), sharp=sharp)


@pytest.mark.skipif(ROUNDS, reason="random weights amplify the rounding of OpenCV 4's warps")
def test_graphs_follow_each_checkpoints_own_weights_and_settings(tmp_path):
    narrow = {"refiner_width": 5, "carrier_width": 6, "carrier_wide": 7, "arrival_width": 3}
    deep = {"refiner_depth": 2, "arrival_depth": 3, "carrier_levels": 4, "levels": 2, "small_scale": 2}
    frames, path, futures = scene(range(4)), tmp_path / "model.safetensors", []
    for seed, settings in [(0, narrow), (1, narrow), (1, narrow | deep), (0, narrow)]:
        save_checkpoint(random_pyramid(seed, **settings), path)  # the same file each time
        assert_alike(frames, path)
        futures.append(phasecast.predict(frames, 2, model=path))
    assert np.abs(np.diff(futures, axis=0)).mean((1, 2, 3, 4)).min() > 1e-3
    np.testing.assert_array_equal(futures[-1], futures[0])


def test_graphs_follow_weights_that_change_in_place():
    frames, model = scene(range(3)), random_pyramid(0)
    before = phasecast.predict(frames, 2, model=model)
    model.load_state_dict(random_pyramid(1).state_dict())
    assert np.abs(phasecast.predict(frames, 2, model=model) - before).mean() > 1e-3
    assert_alike(frames, model)
