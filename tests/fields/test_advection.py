"""Fields that drift and change, as rain does."""

import numpy as np
import pytest
import torch
from precision import bound
from rain import showers
from textures import panning

import phasecast
from phasecast.models import load_model

RAIN = showers(12)
INNER = np.s_[..., :-12, 28:]  # clear of the inflow


def drifts(frames):
    model, state = load_model("default"), None
    for frame in torch.from_numpy(frames)[:, None, None]:
        state = model.observe(state, frame)
    return state.verdict is not None and bool(state.verdict.is_field)


def squared_error(forecast, truth):
    return np.mean((forecast - truth)[INNER] ** 2)


def motion_of(frames, times=None):
    forecaster = phasecast.Forecaster()
    for frame, time in zip(frames, times or [None] * len(frames), strict=True):
        forecaster.observe(frame, time)
    return forecaster.motion


def test_rain_drifts_from_its_first_pair():
    assert drifts(RAIN[:2])
    assert drifts(RAIN[:6])
    assert drifts(10 * np.log10(RAIN[:4].clip(0.1)))


@pytest.mark.parametrize("kind", ["texture", "rigid patches", "still and noisy", "two ways"])
def test_other_clips_do_not(kind):
    rigid, other = ((panning(range(4), v, seed=s) - 0.55).clip(0) for s, v in enumerate([(2, 1), (-3, 0)]))
    noisy = RAIN[0] + np.random.default_rng(0).exponential(0.3, RAIN[:4].shape)
    frames = {
        "texture": panning(range(4), (2, 1)),
        "rigid patches": rigid,
        "still and noisy": noisy,
        "two ways": np.where(np.arange(120)[:, None] // 15 % 2, rigid, other),
    }[kind]
    assert not drifts(frames.astype(np.float32))


def test_the_verdict_waits_for_rain_and_then_stands():
    dry, texture = 0 * RAIN[:5], panning(range(4), (2, 1), size=RAIN.shape[1:]).astype(np.float32)
    assert drifts(np.concatenate([dry, RAIN[:2]]))
    assert drifts(np.concatenate([RAIN[:2], texture]))
    assert not drifts(np.concatenate([texture, RAIN[:4]]))


def test_units_or_a_name_decide_at_once():
    rigid = (panning(range(3), (2, 1)) - 0.55).clip(0).astype(np.float32)
    as_field = phasecast.predict(rigid, 2, model="field")
    assert not np.allclose(phasecast.predict(rigid, 2), as_field, atol=1e-3)
    np.testing.assert_array_equal(phasecast.predict(rigid, 2, units="mm h-1"), as_field)
    tensor = phasecast.predict(torch.from_numpy(rigid)[:, None], 2, units="mm/h")
    assert np.abs(tensor[:, 0].numpy() - as_field).mean() < bound(1e-4, rounded=1e-3)
    as_video = phasecast.predict(RAIN[:3], 2, model="video", units="mm/h")
    assert not np.allclose(as_video, phasecast.predict(RAIN[:3], 2), atol=0.1)
    tensor = phasecast.predict(torch.from_numpy(RAIN[:3])[:, None], 2, model="video")
    assert np.abs(tensor[:, 0].numpy() - as_video).mean() < bound(1e-3, rounded=0.02)


def test_a_frozen_field_comes_to_rest():
    np.testing.assert_array_equal(phasecast.predict(RAIN[[0, 1] + [2] * 6], 2), RAIN[[2, 2]])


def test_rain_at_an_inflow_border_fades_upwind():
    y, x = np.indices((96, 128))
    cell = 20 * np.exp(-((x + 6 - 3 * np.arange(4)[:, None, None]) ** 2 + (y - 48) ** 2) / 60)
    future = phasecast.predict(np.where(cell > 0.1, cell, 0), [15], model="field")[0]
    assert future[40:56, 40:60].max() > 3
    assert future[:, :20].max() < 0.1 * future.max()


def test_damping_beats_only_moving_the_field():
    ratios = []
    for frames in (showers(12, seed=seed) for seed in range(4)):
        damped, moved = (phasecast.predict(frames[:4], 8, sharp=sharp) for sharp in (False, True))
        ratios.append(squared_error(damped, frames[4:]) / squared_error(moved, frames[4:]))
    assert np.mean(ratios) < 0.9


def test_rain_keeps_its_dry_ground_and_its_total_as_its_peaks_fade():
    frames = showers(4, (1, 0))
    future = phasecast.predict(frames, [6])[0]
    assert future.min() == 0
    assert (future < 0.01).mean() == pytest.approx((frames[-1] < 0.01).mean(), abs=0.12)
    assert future.mean() == pytest.approx(frames[-1].mean(), rel=0.15)
    assert future.max() < 0.7 * frames[-1].max()


def test_a_vanishing_lead_gives_the_newest_frame():
    assert np.abs(phasecast.predict(RAIN[:4], [1e-4])[0] - RAIN[3]).mean() < 0.01 * RAIN[3].mean()


def test_sharp_only_moves_the_field():
    future, moved = phasecast.predict(RAIN[:4], [2], sharp=True)[0], np.roll(RAIN[3], (-2, 6), (0, 1))
    assert squared_error(future, moved) < 0.1 * RAIN[3].var()


def test_dry_places_and_gaps_share_the_flow():
    frames = RAIN[:4].copy()
    frames[:, :, 120:], frames[:, :30] = 0, np.nan
    assert np.abs(motion_of(frames).shift - (3, -1))[:, :100].mean() < 0.2
    assert np.abs(motion_of(frames).shift - (3, -1))[:, 130:].mean() < 0.6


@pytest.mark.parametrize(("shown", "times"), [([0, 1, 3, 4], [0, 1, 3, 4]), ([0, 1, 2, 2], None)])
def test_a_missed_or_a_repeated_scan_keeps_the_flow(shown, times):
    assert np.abs(motion_of(RAIN[shown], times).shift - (3, -1)).mean() < 0.2


@pytest.mark.parametrize(("gain", "offset"), [(1e-20, 0), (1e20, 0), (7, -30)])
def test_units_do_not_matter(gain, offset):
    frames = RAIN[:4].copy()
    frames[:, 40:60, :30] = np.nan
    scaled = (phasecast.predict(gain * frames + offset, 3) - offset) / gain
    np.testing.assert_allclose(scaled, phasecast.predict(frames, 3), atol=bound(2e-3, rounded=0.1))


def test_leads_are_independent_and_stay_in_range():
    future = phasecast.predict(RAIN[:4], [1, 2, 3, 10_000])
    np.testing.assert_array_equal(phasecast.predict(RAIN[:4], [1, 3]), future[[0, 2]])
    assert 0 <= future.min() <= future.max() <= RAIN[3].max()


def test_a_batch_may_mix_kinds_and_passes_gradients():
    clips = np.stack([RAIN[:3], panning(range(3), (2, 1), size=RAIN.shape[1:]), 0 * RAIN[:3]])
    batch = torch.from_numpy(clips)[:, :, None].requires_grad_()
    together = phasecast.predict(batch, 2)
    for clip, future in zip(clips, together.detach(), strict=True):
        assert np.abs(phasecast.predict(clip, 2) - future[:, 0].numpy()).mean() < bound(1e-3, rounded=5e-3)
    together.sum().backward()
    assert batch.grad.isfinite().all()
    assert batch.grad[0, -1].any()


def test_a_device_is_never_asked_for_a_value():
    frames = torch.empty(2, 2, 1, 12, 20, device="meta")  # reading a meta tensor raises
    assert phasecast.forecast(frames, 2).valid.shape == (2, 2, 1, 12, 20)
