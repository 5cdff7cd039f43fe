"""Awkward values and times, through the default model."""

import numpy as np
import pytest
import torch
from rain import showers
from textures import panning, psnr

from phasecast import Forecaster, estimate_motion, forecast, predict
from phasecast.api.values import Units


def centroid(frame):
    weight = (frame - 0.05).clip(0)
    y, x = np.indices(frame.shape)
    return np.average(x, weights=weight), np.average(y, weights=weight)


def test_a_full_range_edge_does_not_wrap():
    row = np.stack([(np.arange(96) - 40 - 0.5 * t).clip(0, 1) for t in range(4)])
    future = predict(np.rint(65535 * row[:, None].repeat(64, 1)).astype(np.uint16), 4)
    assert future.dtype == np.uint16
    assert future[..., :41].max() < 65535 * 0.1
    assert future[..., 47:].min() > 65535 * 0.9
    assert np.diff(future.astype(int)).min() > -65535 * 0.1


def test_equal_frames_have_no_shift():
    frame = panning([0], (0, 0), size=(33, 33))[0]
    assert not estimate_motion(frame, frame).shift.any()


def test_frames_with_no_data_give_nan_and_no_confidence():
    frames = np.full((2, 33, 33), np.nan)
    future, valid, _ = forecast(frames, 2)
    assert np.isnan(future).all()
    assert not valid.any()
    assert not estimate_motion(*frames).confidence.any()


@pytest.mark.parametrize("gain", [1e9, 1e-9])
def test_shifts_do_not_depend_on_units(gain):
    frames = panning([0, 1], (1.5, -0.75))
    np.testing.assert_allclose(
        estimate_motion(*gain * frames).shift, estimate_motion(*frames).shift, atol=1e-3
    )


@pytest.mark.parametrize("tensors", [False, True])
@pytest.mark.parametrize(
    ("first", "offset"),
    [(0, 1e9), (np.nan, 1e9), (1e20, 0), (1e20, 1e9)],
    ids=["zero", "NaN", "huge", "both"],
)
def test_an_odd_first_frame_does_not_cost_doubles_their_detail(first, offset, tensors):
    truth = panning(range(6), (2, -1), blur=3).astype(float)
    frames = truth[:5] + offset
    frames[0] = first
    future = np.asarray(predict(torch.from_numpy(frames[:, None]) if tensors else frames, 1)).squeeze()
    assert psnr(future[10:-10, 10:-10] - offset, truth[5, 10:-10, 10:-10]) > 40


def test_doubles_get_a_new_offset_when_they_move_far_but_not_when_they_fall_quiet(kind):
    units, offsets = None, []
    for ground, spread in [(5, 1), (5, 1), (5, 1e-9), (5, 1e-12), (5, 1), (1e9, 1), (1e9 + 7, 1)]:
        units = Units.fit(kind(np.array([[[[ground, ground + spread]]]], float)), units)
        offsets.append(units.offset.item())
    assert offsets == [0] * 5 + [1e9] * 2


def test_a_steady_object_at_uneven_times():
    y, x = np.indices((64, 96))
    places = {t: (25 + 3 * t, 40 - 1.5 * t) for t in (0, 1, 3, 3.5, 5.25)}
    frames = [np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 32) for cx, cy in places.values()]
    future = predict(frames[:3], [0.5, 2.25], times=[0, 1, 3])
    np.testing.assert_allclose([*map(centroid, future)], [places[3.5], places[5.25]], atol=0.2)


@pytest.mark.parametrize("rigid", [False, True])
def test_a_field_that_is_never_negative_stays_so(rigid):
    frames = (panning(range(4), (1.5, 0.5)) - 0.6).clip(0) ** 3 if rigid else showers(4)
    frames[:, 50:60, 50:70] = np.nan
    assert np.nanmin(predict(frames, 6)) >= 0


@pytest.mark.parametrize("count", [2, 5])
def test_a_gap_does_not_slow_the_motion_round_it(count):
    frames = panning(range(count + 3), (3, -1), blur=2)
    seen, forecaster = frames[:count].copy(), Forecaster()
    seen[:, 40:80, 50:100] = np.nan
    for frame in seen:
        forecaster.observe(frame)
    assert np.abs(forecaster.motion.shift - (3, -1))[30:90, 40:110].mean() < 0.1
    future, valid, _ = forecaster.forecast([3])
    np.testing.assert_array_equal(np.isnan(future[0]), np.isnan(seen[-1]))
    assert psnr(future[0][valid[0]], frames[-1][valid[0]]) > 30


@pytest.mark.parametrize("rain", [False, True])
def test_what_flows_out_of_a_gap_or_in_at_a_border_is_not_valid(rain):
    frames = showers(4, (3, 0)) if rain else panning(range(4), (3, 0))
    frames[:, 40:80, 50:100] = np.nan
    valid = forecast(frames, [5]).valid[0]
    assert not valid[45:75, 50:112].any()
    assert not valid[:, :12].any()
    assert valid[45:75, 118:].all()
    assert valid[10:30, 18:].all()


def test_scattered_gaps_do_not_stop_the_motion():
    frames = panning(range(2), (3, -1), blur=2)
    frames[:, np.random.default_rng(0).random(frames.shape[1:]) < 0.1] = np.nan
    assert np.median(estimate_motion(*frames).shift, (0, 1)) == pytest.approx((3, -1), abs=0.1)


@pytest.mark.parametrize("when", [0, 2, 3])
@pytest.mark.parametrize("velocity", [(0, 0), (2, 1)])
def test_a_passing_gap_leaves_no_mark(when, velocity):
    frames = panning(range(6), velocity, blur=2)
    seen = frames[:5] + np.random.default_rng(0).normal(0, 0.002, frames[:5].shape)
    seen[when, 20:100, 30:130] = np.nan
    assert psnr(predict(seen, 1)[0, 25:95, 35:125], frames[5, 25:95, 35:125]) > 32


def test_a_repeated_frame_keeps_the_confidence_with_the_motion():
    forecaster, frames = Forecaster(), panning(range(4), (3, -2), blur=3)
    frames[:, :, 80:] = np.random.default_rng(0).normal(0.5, 0.03, (4, 120, 80))
    for frame in frames:
        forecaster.observe(frame)
    before = forecaster.motion
    forecaster.observe(frames[-1])
    np.testing.assert_equal(forecaster.motion, before)
