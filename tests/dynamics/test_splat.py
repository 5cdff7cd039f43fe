import pytest
import torch

from phasecast.dynamics import expected_shift
from phasecast.ops import STAYS, splat


def test_a_cell_lands_between_four_others():
    values, travel = torch.zeros(1, 1, 5, 7), torch.zeros(1, 2, 5, 7)
    values[..., 3, 1], travel[0, :, 3, 1] = 1, torch.tensor([2.25, -1.5])
    expected = STAYS * values
    expected[..., 1:3, 3:5] = torch.tensor([0.375, 0.125])
    torch.testing.assert_close(splat(values, travel), expected)


@pytest.mark.parametrize("far", [-1e6, -7.5, 7.5, 1e6])
@pytest.mark.parametrize("axis", [0, 1])
def test_what_leaves_is_lost(far, axis):
    values, travel = torch.ones(2, 1, 5, 7), torch.zeros(2, 2, 5, 7)
    travel[:, axis] = far
    torch.testing.assert_close(splat(values, travel), STAYS * values)


def test_the_nearer_cell_wins_a_place():
    shift, nearness = torch.zeros(1, 2, 3, 6), torch.ones(1, 1, 3, 6)
    shift[0, 0, 1, 1], nearness[0, 0, 1, 1] = 8, 1000
    assert expected_shift(shift, nearness, 4)[0, :, 1, 3].tolist() == pytest.approx([8, 0], abs=0.01)
