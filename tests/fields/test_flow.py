import math

import numpy as np
import pytest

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
