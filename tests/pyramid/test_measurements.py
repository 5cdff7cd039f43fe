"""The parts of measurement that have no weights."""

import numpy as np
import pytest
from textures import panning

from phasecast.ops import normal_equations, smooth, smooth_widely, solve
from phasecast.pyramid import PyramidSettings, Weights
from phasecast.pyramid.flow import phase_statistics
from phasecast.pyramid.networks import BINS
from phasecast.pyramid.proposals import best_match, correlation_peaks


def pair(velocity, **options):
    return (panning([0, 1], velocity, size=(64, 96), **options)[None] - 0.5) / 0.12


@pytest.mark.parametrize("window", [smooth, smooth_widely])
def test_the_slope_fit_gives_the_shift_that_remains(kind, window):
    frames, shift = kind(pair((0.3, -0.2), blur=3)), kind(np.zeros((1, 2, 16, 24), np.float32))
    equations, _ = normal_equations(frames[:, :1], frames[:, 1:], shift)
    assert np.median(solve(window(equations), shift)[0], (1, 2)) == pytest.approx((0.3, -0.2), abs=0.02)


def test_phase_falls_along_the_motion_and_ignores_brightness(kind):
    frames, weights = kind(pair((0.5, 0), blur=1)), Weights(PyramidSettings(), {})
    statistics, brighter = (phase_statistics(weights, frames[:, :1], frames[:, 1:] + x) for x in (0, 1))
    sines = statistics[1][0].mean((1, 2))
    assert sines[BINS.index((1, 0))] < -0.4
    assert abs(sines[BINS.index((0, 1))]) < 0.05
    np.testing.assert_allclose(np.stack(brighter), np.stack(statistics), atol=1e-3)


@pytest.mark.parametrize("velocity", [(7, -3), (-2, 9)])
def test_a_small_object_makes_the_highest_peak_over_a_still_ground(kind, velocity):
    frames, (dx, dy) = pair((0, 0), blur=1), velocity
    thing = pair((0, 0), blur=1, seed=1)[0, 0, :10, :10]
    frames[0, 0, 19:29, 35:45] = frames[0, 1, 19 + dy : 29 + dy, 35 + dx : 45 + dx] = thing
    peaks = correlation_peaks(kind(frames), (32, 48), fine=True)
    assert peaks[0, 0, :, 12, 20].tolist() == [2 * dx, 2 * dy]


def test_the_candidate_that_matches_wins(kind):
    shifts = np.float32([[0, 0], [-4, 6], [6, -4], [4, -6]])
    candidates = np.tile(shifts.reshape(1, 4, 2, 1, 1), (32, 48))
    winner, _ = best_match(kind(pair((3, -2))), kind(candidates))
    np.testing.assert_array_equal(winner[..., 3:-3, 3:-3], candidates[:, 2, :, 3:-3, 3:-3])


def test_candidates_that_tie_give_one_of_them(kind):
    """On a blank frame all match alike, and the first, which is the prior, is kept."""
    candidates = np.tile(np.float32([[3, -1], [0, 0], [3, -1], [8, 8]]).reshape(1, 4, 2, 1, 1), (4, 6))
    winner, _ = best_match(kind(np.zeros((1, 2, 8, 12), np.float32)), kind(candidates))
    np.testing.assert_array_equal(winner, candidates[:, 0])
