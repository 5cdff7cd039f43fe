"""Changing light, held frames and upsets, each planted in a pan whose future is known."""

import numpy as np
import pytest
import torch
from textures import as_bytes, panning, psnr

import phasecast
from phasecast.api.loading import pyramid_for_arrays
from phasecast.pyramid.camera import camera_shift, fit_camera

INNER = np.s_[..., 20:-20, 30:-30]


def score(past, truth, **options):
    future = phasecast.predict(past, len(truth), **options)
    scale = 255 if truth.dtype == np.uint8 else 1
    return psnr(future[INNER] / scale, truth[INNER] / scale)


def noisy(frames, sigma=0.01):
    return frames + np.random.default_rng(0).normal(0, sigma, frames.shape).astype(np.float32)


def test_the_camera_is_fitted_past_an_object(kind):
    y, x = np.indices((30, 44), np.float32)
    ground = np.stack([1 + 0.004 * (x - 20) * y, 0.003 * y * y - 0.02 * x])[None]
    shift = ground.copy()
    shift[..., 5:16, 8:22] = np.float32([-5, 3])[:, None, None]
    camera = fit_camera(kind(shift), kind(np.ones_like(shift[:, :1])))
    assert np.abs(np.asarray(camera_shift(camera, shift.shape)) - ground).mean() < 0.1


@pytest.mark.parametrize(("gain", "offset"), [(1.3, 0), (0.6, 0), (1, 0.15), (2, -0.2)])
@pytest.mark.parametrize("place", [4, 7])
def test_a_step_in_exposure_costs_little_and_is_not_continued(gain, offset, place):
    clip = noisy(panning(range(11), (2, -1), blur=2))
    lit = gain * clip + offset
    assert score(np.concatenate([clip[:place], lit[place:8]]), lit[8:]) > score(lit[:8], lit[8:]) - 1


@pytest.mark.parametrize("velocity", [(0, 0), (1.5, 0.5)])
@pytest.mark.parametrize(("rate", "drift"), [(0.96, 0), (1.03, 0), (1, -0.02)])
def test_a_trend_in_the_light_is_continued(velocity, rate, drift):
    t = np.arange(13, dtype=np.float32)[:, None, None]
    clip = panning(range(13), velocity, blur=2) * rate**t + drift * t
    assert score(clip[:8], clip[8:]) > 34  # holding the light scores under 27


@pytest.mark.parametrize("pattern", [(0, 0), (0, 0, 0), (0, 1, 2, 3, 3), (0, 1, 1, 2, 3, 4), (0, 0, 1)])
@pytest.mark.parametrize("seen", [13, 14, 16])
@pytest.mark.parametrize("sigma", [0, 0.003])
def test_a_cadence_is_kept(pattern, seen, sigma):
    times = np.concatenate([np.add(pattern, (pattern[-1] + 1) * turn) for turn in range(12)])[: seen + 6]
    clip = as_bytes(noisy(panning(times, (4, 1), blur=2), sigma))
    assert score(clip[:seen], clip[seen:]) > 28  # one step out scores 16


@pytest.mark.parametrize("ratio", [3 / 2, 4 / 3, 5 / 3, 5 / 4, 5 / 2, 6 / 5])
@pytest.mark.parametrize("seen", [12, 13, 14])
def test_judder_from_dropped_frames_is_kept(ratio, seen):
    times = np.floor(np.arange(seen + 5) * ratio + 1e-6)
    clip = as_bytes(noisy(panning(times, (2, -1), blur=2), 0.003))
    assert score(clip[:seen], clip[seen:]) > 30  # at the mean speed, under 27


@pytest.mark.parametrize(
    "times",
    [
        np.arange(14) ** 1.7 / 4,
        np.arange(14) + 1.5 * np.sin(np.arange(14) * 0.5),
        np.sin(np.arange(14) * np.pi / 2 + 0.4),
        [*range(7), *range(8, 15)],
    ],
    ids=["speeding up", "swaying", "vibrating", "one frame lost"],
)
def test_other_changes_of_speed_are_no_judder(times):
    pyramid, stream = pyramid_for_arrays("default"), None
    for frame in noisy(panning(times, (2, -1), blur=2)):
        stream = pyramid.observe(stream, frame[None, None])
        assert not stream.state.judder.found.any()


def test_a_pulsing_thing_leaves_steady_traffic_alone():
    t = np.arange(15)
    clip = panning(t, (1.5, 0), blur=2, size=(200, 160))
    clip[:, 100:] = panning(t * 5 // 4, (2, 0), blur=2, size=(100, 160), seed=1)
    assert psnr(phasecast.predict(clip[:12], 3)[:, 10:70, 30:-30], clip[12:, 10:70, 30:-30]) > 38


@pytest.mark.parametrize("blank", [False, True], ids=["even from then on", "a blank frame"])
def test_judder_is_dropped_once_it_is_out_of_turn(blank):
    times = np.arange(15) * 3 // 2 if blank else [*np.arange(12) * 3 // 2, 17, 18, 19]
    pyramid, stream, found = pyramid_for_arrays("default"), None, []
    for t, frame in enumerate(panning(times, (2, -1), blur=2)):
        stream = pyramid.observe(stream, frame[None, None] * (t != 12 or not blank))
        found.append(stream.state.judder.found.item())
    assert found[11:] == [True, blank, False, False]


@pytest.mark.parametrize(("still", "moving"), [(2, 0), (1, 2), (0, 3)])
def test_a_bright_dye_does_not_hide_one_that_moves(still, moving):
    clip = np.zeros((8, 120, 160, 4), np.float32)
    clip[..., still] = panning([0], (0, 0), blur=8, seed=1) > 0.6
    clip[..., moving] = (3 * (panning(range(8), (2, 1), blur=2) - 0.6)).clip(0)
    future, truth = phasecast.predict(clip[:7], 1)[0, ..., moving], clip[7, ..., moving]
    assert psnr(future, truth) > psnr(clip[6, ..., moving], truth) + 3


@pytest.mark.parametrize("channel", range(4))
def test_bleaching_is_continued_in_any_channel(channel):
    clip = np.zeros((11, 120, 160, 4), np.float32)
    clip[..., channel] = panning([0], (0, 0), blur=2) * 0.96 ** np.arange(11)[:, None, None]
    assert psnr(phasecast.predict(clip[:8], 3)[..., channel], clip[8:, ..., channel]) > 40


@pytest.mark.parametrize("model", ["default", "fast"])
@pytest.mark.parametrize("velocity", [(1.5, 0.5), (-2, 0)])
def test_a_moving_camera_remembers_what_an_object_uncovers(model, velocity):
    ground = panning(range(17), velocity, blur=4, size=(160, 240))
    clip = ground.copy()
    for t, frame in enumerate(clip):
        frame[60:100, 20 + 8 * t : 60 + 8 * t] = 0.3 + panning([0], (0, 0), size=(40, 40), seed=1)[0]
    future, uncovered = phasecast.predict(clip[:13], [4], model=model)[0], np.s_[64:96, 128:144]
    assert np.mean((future - ground[16])[uncovered] ** 2) < 0.7 * ground[16][uncovered].var()


def test_a_quiet_picture_is_left_as_it_is():
    clip = as_bytes(noisy(panning([0] * 8, (0, 0), blur=2), 0.001))
    clip[:, 50:70, 20:60] = as_bytes(panning(range(8), (2, 0), size=(20, 40), seed=1))
    assert np.mean(phasecast.predict(clip, 1)[0, :, 90:] != clip[-1, :, 90:]) < 0.01


def test_a_slow_drift_is_not_taken_for_quiet():
    clip = panning(range(9), (0.07, 0), blur=3)
    assert score(clip[:8], clip[8:]) > psnr(clip[7:8][INNER], clip[8:][INNER]) + 3


def test_colour_bars_stay_put_beside_a_moving_strip():
    bars = np.uint8([[1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]]).repeat(30, 0) * 255
    clip = np.tile(bars, (8, 120, 1, 1))
    clip[:, 90:110] = as_bytes(panning(range(8), (2, 0), size=(20, 180)))[..., None]
    assert abs(phasecast.predict(clip, 3)[:, :70].astype(int) - bars).max() <= 8


def test_clips_in_a_batch_keep_their_own_cadence_and_light():
    t = np.arange(9)
    clips = [panning(times, (3, 1), size=(48, 64)) for times in (t, t // 2, t, 0 * t, t * 3 // 2)]
    clips[2] *= 0.95 ** t[:, None, None]
    clips = torch.from_numpy(np.stack(clips))[:, :, None]
    alone = torch.stack([phasecast.predict(clip, 3) for clip in clips])
    assert (phasecast.predict(clips, 3) - alone).abs().mean() < 1e-5


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_a_cut_from_a_flat_picture_leaves_no_trace(level):
    clip = panning(range(4), (2, -1))
    past = np.concatenate([noisy(np.full_like(clip[:2], level), 0.002), clip[:2]])
    assert score(past, clip[2:]) == pytest.approx(score(clip[:2], clip[2:]), abs=0.1)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("place", [3, 6, 7])
def test_one_blank_frame_is_passed_over(level, place):
    clip = noisy(panning(range(10), (2, -1), blur=2))
    past = clip[:8].copy()
    past[place] = level
    assert score(past, clip[8:]) > score(clip[:8], clip[8:]) - (3 if place == 7 else 1)


def test_a_picture_that_stays_blank_is_forecast_blank():
    clip = as_bytes(panning(range(6), (2, -1)))
    clip[4:] = 0
    assert not phasecast.predict(clip, 2).any()


@pytest.mark.parametrize("jolt", [(0, 9), (-5, 2)])
def test_a_jolt_is_not_continued(jolt):
    clip = as_bytes(panning([0] * 8 + [1] * 3, jolt))
    assert score(clip[:9], clip[9:]) > 40


@pytest.mark.parametrize("place", [5, 6, 7])
def test_a_late_timestamp_does_not_change_the_speed(place):
    clip, times = noisy(panning(range(11), (3, -1), blur=2)), np.arange(8.0)
    times[place] += 0.4
    assert score(clip[:8], clip[8:], times=times) > score(clip[:8], clip[8:]) - 1


@pytest.mark.parametrize("mix", [(1, -1, 0), (0.5, 0.5, -1), (1, -1)])
def test_motion_that_shows_only_in_hue_is_followed(mix):
    clip = 0.5 + (panning(range(6), (3, 1), blur=2)[..., None] - 0.5) * np.float32(mix)
    future = phasecast.predict(clip[:4], 2)
    assert psnr(future[:, 20:-20, 20:-20], clip[4:, 20:-20, 20:-20]) > 35


def test_motion_that_starts_fast_is_found_within_a_stream():
    forecaster = phasecast.Forecaster()
    for frame in noisy(panning([0, 0.02, 0.04, 0.06, 1.06], (36, 0), blur=3, size=(200, 400))):
        forecaster.observe(frame)
    assert np.median(forecaster.motion.shift[..., 0]) == pytest.approx(36, abs=0.5)


@pytest.mark.parametrize("size", [(120, 160), (330, 440)])
@pytest.mark.parametrize(
    ("bar", "velocity", "level"), [(np.s_[:, -21:], (1, 3), 0), (np.s_[:, :, :15], (-4, 1), 16)]
)
def test_nothing_moves_into_a_letterbox_bar(size, bar, velocity, level):
    clip = as_bytes(panning(range(6), velocity, size=size))
    clip[bar] = level + np.random.default_rng(0).integers(0, 2, clip[bar].shape)
    assert abs(phasecast.predict(clip, 5)[bar].astype(int) - level).max() <= 1


def test_a_plain_ground_is_no_bar_to_what_is_covering_it():
    clip = as_bytes(panning(range(9), (0, 3)))
    for t, frame in enumerate(clip):
        frame[60 + 3 * t :] = 0
    assert phasecast.predict(clip[:6], [3])[0, 76:82].mean() > 90


def test_an_object_moves_into_a_white_sky():
    clip = as_bytes(panning([0] * 11, (0, 0)))
    clip[:, :40] = 255
    for t, frame in enumerate(clip):
        frame[70 - 4 * t : 86 - 4 * t, 50:66] = clip[0, 60:76, 100:116] // 3
    assert (phasecast.predict(clip[:8], [3])[0, :40] < 200).sum() > 0.5 * (clip[10, :40] < 200).sum()


def test_a_fade_leaves_alpha_and_a_lasting_dye_alone():
    still = as_bytes(panning([0] * 8, (0, 0)))
    fading = np.uint8(still * 0.9 ** np.arange(8)[:, None, None])
    future = phasecast.predict(np.stack([fading, fading, still, 255 + 0 * still], -1), [5])[0]
    assert future[..., 3].min() >= 254
    assert future[..., 2].mean() == pytest.approx(still.mean(), rel=0.02)
    assert future[..., 0].mean() < 0.85 * fading[-1].mean()


def test_a_fade_ends_in_black():
    clip = panning(range(11), (2, 0), blur=2) * np.linspace(1, 0, 11, dtype=np.float32)[:, None, None]
    assert phasecast.predict(clip[:8], 10).min() >= 0
    assert not phasecast.predict(clip, 3).any()


def test_a_cut_to_a_dark_scene_is_no_blank():
    clip = panning(range(7), (2, -1), blur=3)
    clip[6] = panning([0], (0, 0), blur=3, seed=1)[0] / 32
    assert np.array_equal(phasecast.predict(clip, 1)[0], clip[6])


def test_a_small_thing_moves_on_when_a_noisy_pan_stops():
    clip, look = panning(np.minimum(range(10), 6), (2, 0), blur=2), panning([0], (0, 0), seed=1)[0, :12, :12]
    forecaster = phasecast.Forecaster()
    for t, frame in enumerate(clip):
        frame[50:62, 10 + 3 * t : 22 + 3 * t] = look
    for t, frame in enumerate(noisy(clip)):
        forecaster.observe(frame)
        assert t < 7 or forecaster.motion.shift[56, 16 + 3 * t, 0] > 1
