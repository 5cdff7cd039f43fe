from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import torch

from phasecast import Forecaster, InputError, forecast, predict, read, write

START = datetime(2024, 5, 1, 12)
CLOCKS = {
    "seconds": lambda steps: [1.7e9 + 300 * step for step in steps],
    "unsigned": lambda steps: np.array(steps, np.uint16) * 300,
    "tensor": lambda steps: torch.tensor(steps) * 300,
    "datetime": lambda steps: [START + timedelta(minutes=5 * step) for step in steps],
    "datetime64": lambda steps: np.datetime64(START, "ns") + np.array(steps) * np.timedelta64(5, "m"),
    "timedelta64": lambda steps: np.array(steps) * np.timedelta64(5, "m"),
}


@pytest.mark.parametrize("horizon", [[0.5, 3, 1], np.array([0.5, 3, 1]), torch.tensor([0.5, 3, 1])])
def test_leads_may_be_fractions_in_any_order(panned, glider, horizon):
    np.testing.assert_array_equal(predict(panned([0, 1]), horizon, model=glider), panned([1.5, 4, 2]))


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_durations_are_measured_against_the_times(panned, glider, clock):
    horizon = [timedelta(seconds=150), np.timedelta64(10, "m"), 3]
    result = forecast(panned([0, 1, 3]), horizon, model=glider, times=clock([0, 1, 3]))
    np.testing.assert_array_equal(result.frames, panned([3.5, 5, 6]))
    assert result.leads.tolist() == [0.5, 2, 3]


@pytest.mark.parametrize(
    ("times", "step"),
    [([0, 4, 5], 1), ([0, 0.5, 2.5, 4.5], 2), ([0, 2.5, 4.5, 6.5], 2), ([0, *range(3, 15), 17], 1)],
)
def test_a_stream_learns_its_step_as_it_goes(panned, glider, times, step):
    forecaster = Forecaster(glider)
    for frame, time in zip(panned(times), times, strict=True):
        forecaster.observe(frame, time)
    assert forecaster.step == step
    assert forecaster.motion.shift[0, 0] == pytest.approx((2 * step, -4 * step))
    np.testing.assert_array_equal(forecaster.predict(1), panned([times[-1] + step]))


@pytest.mark.parametrize("kind", [list, np.array, pd.DatetimeIndex, pd.Series])
@pytest.mark.parametrize("day", [(3, 31), (10, 27)], ids=["spring", "autumn"])
def test_a_change_of_clocks_takes_no_time(panned, glider, day, kind):
    start, zone = datetime(2024, *day, 0, 45, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    times = kind([(start + timedelta(minutes=10 * step)).astimezone(zone) for step in range(3)])
    future = predict(panned(range(3)), [timedelta(minutes=20)], model=glider, times=times)
    np.testing.assert_array_equal(future, panned([4]))


@pytest.mark.parametrize("unit", ["M", "Y", "3M"])
@pytest.mark.parametrize("start", [np.datetime64("2020"), np.timedelta64(0, "Y")])
def test_months_and_years_are_even_steps(panned, glider, start, unit):
    times = start + np.array([0, 1, 2, 4], f"m8[{unit}]")
    future = predict(panned([0, 1, 2, 4]), [1, np.timedelta64(2, unit)], model=glider, times=times)
    np.testing.assert_array_equal(future, panned([5, 6]))


def test_the_model_counts_in_the_final_step_not_the_first(panned, glider, monkeypatch):
    asked = []
    monkeypatch.setattr(glider, "predict", lambda state, leads, sharp: asked.extend(leads) or [state[0]])
    predict(panned(range(4)), 1, model=glider, times=[0, 0.001, 1.001, 2.001])
    assert asked == [1]


def test_a_clip_brings_its_own_times(panned, glider, tmp_path):
    write(tmp_path / "clip.gif", panned(range(3)), rate=5)
    clip = read(tmp_path / "clip.gif")
    np.testing.assert_array_equal(predict(clip, 2, model=glider), predict(clip.frames, 2, model=glider))
    assert forecast(clip, [timedelta(seconds=1)], model=glider).leads.tolist() == [5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon=0 is out of range"),
        ({"horizon": 10**9}, "from 1 to 10,000"),
        ({"horizon": range(1, 10**9)}, "999999999 leads"),
        ({"horizon": 2.5}, "neither a count"),
        ({"horizon": True}, "neither a count"),
        ({"horizon": "3"}, "neither a count"),
        ({"horizon": np.timedelta64(5, "m")}, "have no times"),
        ({"horizon": []}, "0 leads"),
        ({"horizon": [1, -1]}, "lead of -1 steps"),
        ({"horizon": [np.nan]}, "lead of nan steps"),
        ({"horizon": [[1]]}, "type list"),
        ({"horizon": [timedelta(minutes=5)]}, "no times"),
        ({"times": [0, 1]}, "2 times for 3 frames"),
        ({"times": [0, 1, 2, 3]}, "4 times for 3 frames"),
        ({"times": 0.04}, "not a flat list"),
        ({"times": np.array([0, 2, 1], np.uint8)}, "time 1 follows time 2"),
        ({"times": [0, 1, 1]}, "must increase"),
        ({"times": [0, None, 2]}, "every frame or none"),
        ({"times": [np.nan, 1, 2]}, "cannot use the time nan"),
        ({"times": [0, START, 2]}, "all of one kind"),
    ],
)
def test_bad_horizons_and_times_are_named(panned, options, message):
    with pytest.raises(InputError, match=message):
        predict(panned(range(3)), model="persistence", **options)
