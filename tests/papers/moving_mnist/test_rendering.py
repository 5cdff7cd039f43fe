"""The expected frame is the mean of the frames that may come."""

from itertools import product

import numpy as np
import pytest
from arenas import CROSS, RING, pasted

from phasecast.papers.moving_mnist.rendering import PositionDistribution, expected_frame


def drawn(sprite, places, probability=(1.0,)):
    return expected_frame(
        [(sprite[..., None], PositionDistribution.of(np.array(places), np.array(probability)))], (14, 20, 1)
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_it_equals_the_mean_over_all_cases(sign):
    places, probability = (
        np.array([[[3, 1], [4, 1], [6, 4]], [[5, 2], [5, 5], [9, 3]]]),
        np.array([0.5, 0.3, 0.2]),
    )
    mean = sum(
        probability[i] * probability[j] * pasted((RING, CROSS), [places[0, [i]], places[1, [j]]], (14, 20))[0]
        for i, j in product(range(3), repeat=2)
    )
    sprites = [
        (sign * sprite[..., None], PositionDistribution.of(own, probability))
        for sprite, own in zip((RING, CROSS), places, strict=True)
    ]
    np.testing.assert_allclose(expected_frame(sprites, (14, 20, 1))[..., 0], sign * mean, atol=1e-5)


def test_a_place_between_pixels_is_shared():
    np.testing.assert_allclose(
        drawn(RING, [[3.25, 2]]), drawn(RING, [[3, 2], [4, 2]], [0.75, 0.25]), atol=1e-6
    )


def test_the_frame_cuts_a_sprite_off():
    np.testing.assert_allclose(drawn(RING, [[-3, 9]])[9:, :6, 0], RING[:5, 3:], atol=1e-5)
    assert not drawn(RING, [[-30, 2]]).any()
    assert not drawn(RING, [[2, 30]]).any()


def test_the_likeliest_place_pools_equal_ones():
    where = PositionDistribution.of(np.array([[1, 2], [5, 3], [5, 3]]), np.array([0.4, 0.3, 0.3]))
    assert where.likeliest().corner.tolist() == [5, 3]
