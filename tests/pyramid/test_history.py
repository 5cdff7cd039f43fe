import math

import numpy as np
import pytest

from phasecast.pyramid.flow import Flow
from phasecast.pyramid.history import LAGS, History


def next_velocity(speeds, kind):
    """Return the velocity that the autoregression expects after the whole frame has moved at these speeds."""
    one = kind(np.ones((1, 1, 4, 5), np.float32))
    history, direction = History.empty(one), kind(np.float32([1, -0.5])).reshape(1, 2, 1, 1) * one
    maps = kind(np.float32([1, 0, 0])).reshape(1, 3, 1, 1) * one
    flow = Flow(direction, one, one, maps, 0 * one, history.cameras[:, 0])
    for speed in speeds:
        history = history.extended(flow._replace(shift=speed * direction), 1.0, maps, one[..., :1, :1])
    velocities = history.velocities[0, :, :, 2, 2]
    return (velocities[0] + history.fit.mix[0] @ (velocities[1 : LAGS + 1] - velocities[0])).tolist()


@pytest.mark.parametrize(
    "speeds",
    [[3] * 13, [2, 4] * 6 + [2], [2, 2, 4] * 5, [3, 3, 3, 6] * 4, [3 * math.sin(0.7 * t) for t in range(16)]],
    ids=["steady", "every second", "every third", "every fourth", "swaying"],
)
def test_the_next_velocity_follows_the_pattern(kind, speeds):
    *seen, coming = speeds
    assert next_velocity(seen, kind) == pytest.approx([coming, -coming / 2], abs=0.5)
