import math

import numpy as np
import pytest

from phasecast.fields import pooled_shift, travel


@pytest.mark.parametrize("steps", [0.3, 1, 12.5])
@pytest.mark.parametrize("per_clip", [False, True])
def test_travel_follows_a_rotation(kind, steps, per_clip):
    y, x = 4 * (np.indices((41, 41), np.float32) - 20)
    given = kind(np.full((1, 1, 1, 1), steps, np.float32)) if per_clip else steps
    shift = np.asarray(travel(kind(0.05 * np.stack([-y, x])[None]), given, 4)[0])
    cos, sin = math.cos(0.05 * steps), math.sin(0.05 * steps)
    true = np.stack([x - (cos * x + sin * y), y - (cos * y - sin * x)])
    assert np.abs(shift - true)[:, 12:-12, 12:-12].max() < 0.3


def test_one_cell_speaks_for_a_frame_and_none_gives_no_shift(kind):
    shift, weight = np.zeros((1, 2, 50, 70), np.float32), np.zeros((1, 1, 50, 70), np.float32)
    assert not pooled_shift(kind(shift + 1), kind(weight)).any()
    shift[0, :, 3, 5], weight[0, 0, 3, 5] = (2, -1), 1
    everywhere = np.broadcast_to(shift[..., 3:4, 5:6], shift.shape)
    np.testing.assert_allclose(pooled_shift(kind(shift), kind(weight)), everywhere, atol=1e-5)
