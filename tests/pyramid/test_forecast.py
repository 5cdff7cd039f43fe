"""Planted truths that the shipped pyramids must find."""

import numpy as np
import pytest
import torch
from precision import bound
from rain import showers
from textures import as_bytes, panning, psnr

import phasecast
from phasecast.models import load_model

both = pytest.mark.parametrize("model", ["default", "fast"])
SMALL, MEDIUM = (120, 160), (360, 400)


def median_shift(motion):
    return np.median(motion.shift[30:-30, 30:-30], axis=(0, 1))


def gradient_energy(frame):
    return sum(np.mean(np.diff(frame, axis=axis) ** 2) for axis in (0, 1))


def observed(frames, model, times=None):
    forecaster = phasecast.Forecaster(model)
    for frame, time in zip(frames, times or [None] * len(frames), strict=True):
        forecaster.observe(frame, time)
    return forecaster


@both
def test_size(model):
    assert sum(weights.numel() for weights in load_model(model).parameters()) <= 250_000


@pytest.mark.parametrize("size", [SMALL, MEDIUM])
@pytest.mark.parametrize("blur", [0.7, 2, 8])
@pytest.mark.parametrize("velocity", [(0.3, -0.6), (-1.5, 2.25), (24, 0), (-17, 17)])
def test_pans_are_recovered(size, blur, velocity):
    motion = phasecast.estimate_motion(*panning([0, 1], velocity, blur=blur, size=size))
    assert median_shift(motion) == pytest.approx(velocity, abs=0.05, rel=0.01)


@both
def test_confidence_tells_a_pan_from_noise(model):
    noise = np.random.default_rng(0).random((2, *SMALL))
    assert phasecast.estimate_motion(*noise, model=model).confidence.mean() < 0.2
    assert phasecast.estimate_motion(*panning([0, 1], (2, 1), blur=3), model=model).confidence.mean() > 0.9


@pytest.mark.parametrize("size", [SMALL, MEDIUM])
@pytest.mark.parametrize("velocity", [(2, 1), (1.3, -0.6)])
def test_a_rigid_pan_stays_sharp(size, velocity):
    frames = panning([*range(8), 27], velocity, size=size)
    inner = np.s_[25:-20, 50:-10]
    future, truth = phasecast.predict(frames[:8], [20])[0][inner], frames[8][inner]
    assert gradient_energy(future) > 0.9 * gradient_energy(truth)
    assert psnr(future, truth) > 25  # a flat grey scores 18


@pytest.mark.parametrize("velocity", [(4, 1), (-6, 3)])
def test_a_quick_steady_pan_is_still_exact_five_steps_on(velocity):
    frames, inner = panning(range(13), velocity, blur=2, size=(160, 200)), np.s_[44:-44, 44:-44]
    assert psnr(phasecast.predict(frames[:8], [5])[0][inner], frames[12][inner]) > bound(45, rounded=38)


@both
def test_uneven_times_and_fractional_leads(model):
    frames = panning([0, 1, 3, 3.5, 5.25], (2, -1), blur=3)
    future = phasecast.predict(frames[:3], [0.5, 2.25], times=[0, 1, 3], model=model)
    assert psnr(future[:, 20:-20, 20:-20], frames[3:, 20:-20, 20:-20]) > 34


@both
def test_a_gap_in_time_is_no_cut(model):
    times = [0, 1, 2, 3, 4, 11]
    frames = panning([*times, 12], (3, -1))
    assert median_shift(observed(frames[:-1], model, times).motion) == pytest.approx((3, -1), abs=0.1)


@pytest.mark.parametrize("missing", [[0], [3], [1, 2]])
@pytest.mark.parametrize("times", [None, [0, 2, 4, 6, 8]])
def test_frames_with_no_data_do_not_stop_the_motion(missing, times):
    frames = panning(range(5), (3, -1))
    frames[missing] = np.nan
    assert median_shift(observed(frames, "default", times).motion) == pytest.approx((3, -1), abs=0.1)


@pytest.mark.parametrize("on_host", [True, False])
@pytest.mark.parametrize("times", [None, [0, 1, 2.2, 3, 4.1, 5]])
def test_a_clip_in_a_batch_skips_its_own_blank_frames(monkeypatch, on_host, times):
    rain = showers(6)
    pan = panning(times or range(6), (2, -1), size=rain.shape[1:])
    clips = torch.from_numpy(np.stack([pan, pan, pan, rain, rain]))[:, :, None]
    for clip, missing in zip(clips, [[], [0, 1], [4], [0, 3, 4], [2]], strict=True):
        clip[missing] = torch.nan
    alone = torch.stack([phasecast.predict(clip, 2, model="fast", times=times) for clip in clips])
    if not on_host:  # takes the path of a device, which is never asked whether a frame is blank
        monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    together = phasecast.predict(clips, 2, model="fast", times=times)
    assert (together - alone).abs().mean((1, 2, 3, 4)).max() < 1e-4


def test_gradients_pass_a_blank_frame_in_a_batch():
    clips = torch.from_numpy(np.stack([panning(range(4), (2, -1), size=(40, 56))] * 2))[:, :, None]
    clips[0, [0, 2]] = torch.nan
    phasecast.predict(clips.requires_grad_(), 1, model="fast").sum().backward()
    assert clips.grad.isfinite().all()
    assert clips.grad[0].flatten(1).any(1).tolist() == [False, True, False, True]


@both
def test_an_overlay_stays_put(model):
    frames = panning(range(13), (3, 1), blur=3)
    frames[:, 40:70, 50:110] = panning([0], (0, 0), size=(30, 60), seed=1) > 0.5
    future = phasecast.predict(frames[:8], 5, model=model)
    assert np.abs(future - frames[8:])[:, 40:70, 50:110].mean() < 0.03


@both
def test_nothing_wraps_round_a_border(model):
    frames = panning(range(6), (4, 0), blur=3)
    for t, frame in enumerate(frames):
        frame[:, 120 + 4 * t : 136 + 4 * t] += 2
    result = phasecast.forecast(frames, [10, 100], model=model)
    assert result.frames[..., :80].max() < 1
    assert not result.valid[0, :, :32].any()
    assert result.valid[0, 10:-10, 50:].all()


@both
def test_the_background_fills_what_an_object_uncovers(model):
    ground = panning([0], (0, 0), blur=2)[0]
    frames = np.stack([ground] * 16)
    for t, frame in enumerate(frames):
        frame[48:72, 10 + 6 * t : 34 + 6 * t] = 0.5 + 2 * (
            panning([0], (0, 0), size=(24, 24), seed=1)[0] - 0.3
        )
    future = phasecast.predict(frames[:11], [5], model=model)[0]
    uncovered = np.s_[50:70, 72:90]
    assert np.mean((future - ground)[uncovered] ** 2) < 0.3 * ground[uncovered].var()


@both
def test_sharp_keeps_the_detail_that_damping_fades(model):
    rng = np.random.default_rng(0)
    frames = panning(range(6), (1, 0), blur=6) + rng.normal(0, 0.04, (6, *SMALL)).astype(np.float32)
    damped, sharp = (phasecast.predict(frames, [3], model=model, sharp=sharp)[0] for sharp in (False, True))
    assert gradient_energy(damped) < 0.5 * gradient_energy(sharp)


@both
def test_a_cut_starts_afresh(model):
    before, after = panning(range(6), (3, 0), blur=3), panning(range(3), (-1, 2), blur=3, seed=1)
    forecaster = observed([*before, after[0]], model)
    np.testing.assert_array_equal(forecaster.predict(1)[0], after[0])
    forecaster.observe(after[1])
    forecaster.observe(after[2])
    np.testing.assert_allclose(forecaster.predict(3), phasecast.predict(after, 3, model=model), atol=1e-3)


@both
@pytest.mark.parametrize("noise", [0, 1])
def test_one_repeated_frame_keeps_the_motion_and_a_run_ends_it(model, noise):
    frames = as_bytes(panning([0, 1, 2, 3, 3, 3], (3, -2), blur=3))
    frames += np.random.default_rng(0).integers(0, noise + 1, frames.shape, np.uint8)
    forecaster = observed(frames[:5], model)
    assert median_shift(forecaster.motion) == pytest.approx((3, -2), abs=0.1)
    forecaster.observe(frames[5])
    assert not forecaster.motion.shift.any()
