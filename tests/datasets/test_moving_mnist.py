"""Moving MNIST follows the standard protocol."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasecast.datasets.moving_mnist import _path, draw_bouncing

SEEDS = st.integers(0, 2**32 - 1)
ROOM = 64 - 28


class Planted:
    """Stands in for a generator: digit `i` starts at `starts[i]` and heads along `headings[i]`."""

    def __init__(self, starts, headings):
        self.starts, self.headings = iter(starts), iter(headings)

    def integers(self, high, size):
        return np.arange(size)

    def random(self, size):
        return np.array(next(self.starts))

    def uniform(self, low, high):
        return next(self.headings)


def test_a_digit_is_drawn_at_whole_pixels_and_stops_on_the_wall_before_it_turns():
    digits = np.zeros((2, 28, 28), np.uint8)
    digits[0, 2, 5] = 255
    frames = draw_bouncing(Planted([(0.76, 0.26), (0, 0)], [0, 0]), digits)["frames"]
    _, y, x = frames.nonzero()
    assert (y - 2).tolist() == [9] * 20
    assert (x - 5)[:6].tolist() == [30, 34, ROOM, 32, 28, 25]
    assert set(frames.flat) == {0, 1}


def test_the_brighter_digit_wins_an_overlap():
    digits = np.stack([np.full((28, 28), level, np.uint8) for level in (204, 102)])
    frames = draw_bouncing(Planted([(0.3, 0.3), (0.4, 0.4)], [1, 1]), digits)["frames"]
    assert (frames.shape, frames.dtype) == ((20, 64, 64), np.float32)
    assert np.unique(frames).tolist() == pytest.approx([0, 0.4, 0.8])
    assert ((frames > 0.7).sum((1, 2)) == 28 * 28).all()


@settings(max_examples=50)
@given(SEEDS)
def test_a_step_is_3_6_pixels_unless_a_wall_cuts_it_short(seed):
    path = ROOM * _path(np.random.default_rng(seed), 0.1, mirrored=False)
    lengths, on_wall = np.hypot(*np.diff(path, axis=0).T), np.isin(path[1:], (0, ROOM)).any(1)
    assert 0 <= path.min() <= path.max() <= ROOM
    assert lengths[~on_wall] == pytest.approx(3.6)
    assert (lengths < 3.6 + 1e-9).all()


@settings(max_examples=50)
@given(SEEDS)
def test_a_mirrored_path_is_a_straight_line_folded_at_the_walls(seed):
    rng = np.random.default_rng(seed)
    start, heading = rng.random(2), rng.uniform(0, 2 * np.pi)
    line = start + 0.15 * np.outer(np.arange(1, 21), [np.cos(heading), np.sin(heading)])
    path = _path(np.random.default_rng(seed), 0.15, mirrored=True)
    np.testing.assert_allclose(path, 1 - np.abs(line % 2 - 1), atol=1e-9)


def test_a_sequence_depends_on_its_seed_alone():
    digits = np.random.default_rng(0).integers(256, size=(5, 28, 28), dtype=np.uint8)
    first, again, other = (draw_bouncing(np.random.default_rng(seed), digits)["frames"] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
