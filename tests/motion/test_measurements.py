"""The parts of measurement that have no weights."""

import pytest
import torch
from phasecast.motion.cells import BINS, fourier_kernels, phase_statistics, slope_fits
from phasecast.motion.proposals import PeakFinder, best_match
from textures import panning


def pair(velocity, **options):
    return (torch.from_numpy(panning([0, 1], velocity, size=(64, 96), **options))[None] - 0.5) / 0.12


def test_the_slope_fit_gives_the_shift_that_remains():
    fits, *_ = slope_fits(*pair((0.3, -0.2), blur=3).split(1, 1), torch.zeros(1, 2, 16, 24))
    torch.testing.assert_close(
        fits[0].flatten(2).median(2).values, torch.tensor([[0.3, -0.2]] * 2), atol=0.02, rtol=0
    )


def test_phase_falls_along_the_motion_and_ignores_brightness():
    earlier, later = pair((0.5, 0), blur=1).split(1, 1)
    statistics = phase_statistics(earlier, later, fourier_kernels())
    sines = statistics[0].chunk(3)[1].mean((1, 2))
    assert sines[BINS.index((1, 0))] < -0.4
    assert abs(sines[BINS.index((0, 1))]) < 0.05
    torch.testing.assert_close(
        phase_statistics(earlier, later + 1, fourier_kernels()), statistics, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("velocity", [(7, -3), (-2, 9)])
def test_a_small_object_makes_the_highest_peak_over_a_still_ground(velocity):
    frames, (dx, dy) = pair((0, 0), blur=1), velocity
    thing = pair((0, 0), blur=1, seed=1)[0, 0, :10, :10]
    frames[0, 0, 19:29, 35:45] = frames[0, 1, 19 + dy : 29 + dy, 35 + dx : 45 + dx] = thing
    assert PeakFinder()(frames, (32, 48))[0, 0, :, 12, 20].tolist() == [2 * dx, 2 * dy]


def test_the_candidate_that_matches_wins():
    candidates = (
        torch.tensor([[0.0, 0], [-4, 6], [6, -4], [4, -6]]).view(1, 4, 2, 1, 1).repeat(1, 1, 1, 32, 48)
    )
    winner = best_match(pair((3, -2)), candidates)
    assert torch.equal(winner[..., 3:-3, 3:-3], candidates[:, 2, :, 3:-3, 3:-3])
