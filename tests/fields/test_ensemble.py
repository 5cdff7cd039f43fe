"""Members look like the field, differ as much as the future does, and can be drawn again."""

import numpy as np
import pytest
import torch
import xarray as xr
from rain import showers
from textures import as_bytes, panning

import phasecast
from phasecast import InputError

RAIN = showers(10)


@pytest.fixture(scope="module")
def members():
    return phasecast.ensemble(RAIN[:4], [1, 6], seed=1)


def test_a_seed_fixes_each_member_whatever_else_is_asked(members):
    assert (members.shape, members.dtype) == ((20, 2, *RAIN.shape[1:]), np.float32)
    more = phasecast.ensemble(RAIN[:4], [6], members=22, seed=1)
    np.testing.assert_array_equal(more[:20, 0], members[:, 1])
    assert not np.allclose(more[20], more[0])
    assert not np.allclose(*(phasecast.ensemble(RAIN[:4], 1, members=1) for _ in range(2)))


def test_members_keep_the_intensities_and_the_detail_that_the_forecast_loses(members):
    faded, shares = phasecast.predict(RAIN[:4], [6])[0], [0.8, 0.95, 0.995]
    assert np.quantile(members[:, 1], shares) == pytest.approx(np.quantile(RAIN[3], shares), rel=0.3)
    observed, drawn, smooth = (np.abs(np.diff(x)).mean() for x in (RAIN[3], members[:, 1], faded))
    assert drawn == pytest.approx(observed, rel=0.5)
    assert smooth < 0.6 * drawn
    assert members.min() == 0


def test_spread_grows_with_the_lead_and_matches_the_error(members):
    spread = members.var(0).mean((1, 2)) ** 0.5
    error = ((members.mean(0) - RAIN[[4, 9]]) ** 2).mean((1, 2)) ** 0.5
    assert spread[1] > 1.5 * spread[0]
    assert spread == pytest.approx(error, rel=0.5)
    forecaster = phasecast.Forecaster()
    for frame in RAIN[:4]:
        forecaster.observe(frame)
    assert (forecaster.uncertainty([1, 6]) ** 2).mean((1, 2)) ** 0.5 == pytest.approx(error, rel=0.5)


def test_the_ensemble_scores_better_than_one_forecast(members):
    drawn, truth = members[:, 1], RAIN[9]
    crps = np.abs(drawn - truth).mean() - np.abs(drawn[:, None] - drawn).mean() / 2
    assert crps < 0.85 * np.abs(phasecast.predict(RAIN[:4], [6])[0] - truth).mean()


def test_a_member_is_one_course_of_events():
    near = phasecast.ensemble(RAIN[:4], [6, 6.5], members=4, seed=0)
    anomalies = (near - near.mean(0)).reshape(4, 2, -1)
    assert np.corrcoef(anomalies[0, 0], anomalies[0, 1])[0, 1] > 0.5


def test_tensors_get_the_members_of_arrays(members):
    batch = torch.from_numpy(np.stack([RAIN[:4], 0 * RAIN[:4]]))[:, :, None]
    drawn = phasecast.ensemble(batch, [1, 6], members=2, seed=1)
    assert drawn.shape == (2, 2, 2, 1, *RAIN.shape[1:])
    assert np.abs(drawn[:, 0, :, 0].numpy() - members[:2]).mean() < 0.01
    assert not drawn[:, 1].any()


def test_a_data_array_gets_realizations_and_keeps_its_gaps():
    times = np.datetime64("2020-06-01T12:00") + np.arange(5) * np.timedelta64(5, "m")
    field = xr.DataArray(RAIN[:3].copy(), {"time": times[:3]}, ("time", "y", "x"), "rain", {"units": "mm/h"})
    field[:, :10] = np.nan
    drawn = phasecast.ensemble(field.transpose("y", "x", "time"), 2, members=3)
    assert (drawn.dims, drawn.units) == (("realization", "y", "x", "time"), "mm/h")
    np.testing.assert_array_equal(drawn.time, times[3:])
    assert (drawn.isnull() == (drawn.y < 10)).all()


@pytest.mark.parametrize("size", [(1, 1), (7, 2), (33, 65)])
def test_any_field_of_one_channel_will_do(size):
    frames = as_bytes(panning(range(3), (1, 0), size=size))
    drawn = phasecast.ensemble(frames, 2, members=2)
    assert (drawn.shape, drawn.dtype) == ((2, 2, *size), np.uint8)
    assert frames.min() <= drawn.min() <= drawn.max() <= frames.max()


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (np.zeros((3, 8, 8, 3)), {}, "one channel, but the frames have 3"),
        (RAIN[:1], {}, "at least 2 frames"),
        (RAIN[:2], {"members": 0}, "members=0"),
        (RAIN[:2], {"seed": -1}, "seed=-1"),
        (RAIN[:2], {"members": 1000, "horizon": 10_000}, "over the limit"),
    ],
)
def test_other_input_is_named(frames, options, message):
    with pytest.raises(InputError, match=message):
        phasecast.ensemble(frames, **options)
