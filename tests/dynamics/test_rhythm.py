import math

import pytest
import torch

from phasecast.dynamics import History


def next_velocity(speeds):
    """Return the velocity that the rhythm expects after the whole frame has moved at these speeds."""
    one = torch.ones(1, 1, 4, 5)
    history, direction = History.empty(one), torch.tensor([1.0, -0.5]).view(1, 2, 1, 1) * one
    for speed in speeds:
        history = history.extended(speed * direction, 0 * direction, one, 0 * one)
    newest, older = history.velocities[:, :1], history.velocities[:, 1:4]
    return (newest + history.rhythm.lean(older - newest))[0, 0, :, 2, 2].tolist()


@pytest.mark.parametrize(
    "speeds",
    [[3] * 13, [2, 4] * 6 + [2], [2, 2, 4] * 5, [3, 3, 3, 6] * 4, [3 * math.sin(0.7 * t) for t in range(16)]],
    ids=["steady", "every second", "every third", "every fourth", "swaying"],
)
def test_the_next_velocity_follows_the_pattern(speeds):
    *seen, coming = speeds
    assert next_velocity(seen) == pytest.approx([coming, -coming / 2], abs=0.5)
