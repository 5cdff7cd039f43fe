import numpy as np
import pytest

from phasecast.ops import splat
from phasecast.ops.warping import STAYS


def test_a_cell_lands_between_four_others(kind):
    values, travel = np.zeros((1, 1, 5, 7), np.float32), np.zeros((1, 2, 5, 7), np.float32)
    values[..., 3, 1], travel[0, :, 3, 1] = 1, (2.25, -1.5)
    expected = STAYS * values
    expected[..., 1:3, 3:5] = 0.375, 0.125
    np.testing.assert_allclose(splat(kind(values), kind(travel)), expected, atol=1e-6)


@pytest.mark.parametrize("far", [-1e6, -7.5, 7.5, 1e6])
@pytest.mark.parametrize("axis", [0, 1])
def test_what_leaves_is_lost(kind, far, axis):
    values, travel = np.ones((2, 1, 5, 7), np.float32), np.zeros((2, 2, 5, 7), np.float32)
    travel[:, axis] = far
    np.testing.assert_allclose(splat(kind(values), kind(travel)), STAYS * values, atol=1e-6)
