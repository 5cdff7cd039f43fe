import numpy as np
import pytest

from phasecast.pyramid.trajectory import Trajectory


@pytest.mark.parametrize(("depth_order", "seen"), [(7, 8), (-7, 0)], ids=["in front", "behind"])
def test_the_nearer_cell_wins_a_place(kind, depth_order, seen):
    trajectory = Trajectory.at_rest(kind(np.zeros((1, 1, 3, 6), np.float32)))
    travel = trajectory.travel(1)
    travel[0, 0, 1, 1], trajectory.depth_order[0, 0, 1, 1] = 8, depth_order
    assert trajectory.landed(travel)[0, :, 1, 3].tolist() == pytest.approx([seen, 0], abs=0.01)
