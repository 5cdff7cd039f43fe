import math

import numpy as np
import pytest
from precision import bound

from phasecast.fields.flow import measured, travel


@pytest.mark.parametrize("steps", [0.3, 1, 12.5])
@pytest.mark.parametrize("per_clip", [False, True])
def test_travel_follows_a_rotation(kind, steps, per_clip):
    y, x = 4 * (np.indices((41, 41), np.float32) - 20)
    given = kind(np.full((1, 1, 1, 1), steps, np.float32)) if per_clip else steps
    shift = np.asarray(travel(kind(0.05 * np.stack([-y, x])[None]), given, 4)[0])
    cos, sin = math.cos(0.05 * steps), math.sin(0.05 * steps)
    true = np.stack([x - (cos * x + sin * y), y - (cos * y - sin * x)])
    assert np.abs(shift - true)[:, 12:-12, 12:-12].max() < 0.3


def test_a_fast_lone_patch_speaks_for_the_frame(kind):
    y, x = np.indices((128, 160), np.float32)
    before, after = (
        kind(np.exp(-((x - 40 - 14 * t) ** 2 + (y - 70 + 6 * t) ** 2) / 200)[None, None]) for t in (0, 1)
    )
    shift = np.asarray(measured(before, after, 1 + 0 * after)[1])
    assert np.abs(shift[0].T - (14, -6)).max() < 0.3
    assert not measured(0 * before, 0 * after, 1 + 0 * after)[1].any()


@pytest.mark.parametrize("drift", [(0.1, -0.04), (-0.25, 0.15), (1.1, 0.8)])
def test_a_slow_drift_is_not_understated(kind, drift):
    spots, places = np.random.default_rng(0).uniform(8, 120, (2, 30)), np.arange(128)[:, None]
    across, down = np.exp(
        -((places - (spots + np.outer([0, 1], drift)[..., None])[:, :, None]) ** 2) / 4.5
    ).swapaxes(0, 1)
    before, after = (
        kind(np.log1p(4 * y @ x.T).astype(np.float32)[None, None]) for x, y in zip(across, down, strict=True)
    )
    shift = np.asarray(measured(before, after, 1 + 0 * after)[1])
    assert shift.mean((0, 2, 3)) == pytest.approx(drift, abs=bound(0.01, rounded=1 / 64))
