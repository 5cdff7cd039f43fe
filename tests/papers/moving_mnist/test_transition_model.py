"""From whole-pixel steps to speeds, and to the probability of what follows."""

import math
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phasecast.datasets.moving_mnist import _path
from phasecast.papers.moving_mnist.replay_buffer import with_rule
from phasecast.papers.moving_mnist.speed_prior import SpeedPrior
from phasecast.papers.moving_mnist.transition_model import InitialParticles, Tracks, TransitionModel


def tracks_of(places, mirrored=False):
    rule = torch.full((len(places),), mirrored)
    return Tracks(torch.tensor(np.floor(places)).float(), torch.zeros(len(places), 2, 3), rule)


def belief_of(places, mirrored=False):
    return tracks_of(places, mirrored).latest(18).belief


def glides(rng, count, speed):
    angles = rng.uniform(0, math.tau, (count, 1)) + np.array([0, math.pi / 2])
    return rng.random((count, 2, 1)) + speed * np.cos(angles)[..., None] * np.arange(12)


@settings(max_examples=40)
@given(st.floats(1.1, 7), st.floats(3, 12), st.integers(3, 6))
def test_the_true_speed_is_among_those_tried_despite_a_bounce(speed, turn, after):
    path = speed * np.abs(turn - np.arange(int(turn) + after + 1))
    speeds = belief_of(np.stack([path, 50 - path])[None]).speeds[:, :, 0]
    margin = (speeds[1] - speeds[0]) / 2 + 1e-4
    assert ((speeds[0] - margin <= speed) & (speed <= speeds[-1] + margin)).all()


@pytest.mark.parametrize(("wall", "kind"), [(30, 1), (30.5, 2)])
def test_a_mirror_keeps_the_phase_wherever_the_wall_is(wall, kind):
    """So the steps on both sides of a turn narrow the speed together, as those of a straight line do."""
    rng = np.random.default_rng(0)
    speeds = rng.uniform(1.2, 5, (200, 2, 1))
    beyond = speeds * (np.arange(10) - rng.uniform(2, 7, speeds.shape))

    def misses(belief):
        likelihood = belief.within(0, 1)[kind]
        return np.abs(((likelihood * belief.speeds).sum(0) / likelihood.sum(0)).numpy().T - speeds[..., 0])

    folded, straight = misses(belief_of(wall - np.abs(beyond), True)), misses(belief_of(wall + beyond, True))
    assert np.isnan(folded).mean() < 0.02
    assert np.nanmean(folded) < 1.15 * np.nanmean(straight) < 0.05


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_sequences_rule_is_told_from_its_tracks(mirrored):
    rng = np.random.default_rng(0)
    pairs = [[36 * _path(rng, step, mirrored).T for step in rng.uniform(0.06, 0.15, 2)] for _ in range(40)]
    found = [bool(with_rule(tracks_of(np.array(pair)), 18).mirrored[0]) for pair in pairs]
    assert np.mean(np.equal(found, mirrored)) > 0.9


def test_a_long_pattern_of_steps_tells_the_next():
    places = 0.1 + np.array([[2.5], [-1 / 3]]) * np.arange(19)
    probability = belief_of(places[None]).next_lengths(8)[..., 0]
    assert probability.argmax(0).tolist() == [2, 1]


def test_the_prior_learns_a_speed_and_then_one_axis_sharpens_the_other():
    rng, prior = np.random.default_rng(0), SpeedPrior(8)
    places = glides(rng, 256, 2.8)
    belief, truth = belief_of(places[..., :-1]), tracks_of(places).positions.diff()[..., -1:].abs().long()

    def nll():
        return -prior.describe(belief)[0].log_softmax(-1).gather(-1, truth).mean()

    before, optimiser = nll(), torch.optim.Adam(prior.parameters(), 0.02)
    for _ in range(100):
        optimiser.zero_grad()
        prior.nll(belief).mean().backward()
        optimiser.step()
    assert prior.centres[prior.odds[0].argmax()].item() == pytest.approx(2.8, abs=0.05)
    assert nll() < 0.9 * before


def test_a_trajectory_holds_the_steps_so_far_with_the_newest_first():
    trajectory, step = tracks_of(np.array([[[0, 1, 3, 6], [9, 9, 8, 6]]])).at(torch.tensor([2]), 3)
    np.testing.assert_array_equal(trajectory.steps[0], [[2, 1, math.nan], [-1, 0, math.nan]])
    assert (trajectory.position.tolist(), step.tolist()) == ([[3, 8]], [[3, -2]])


def test_each_objects_probabilities_sum_to_one_and_repeat():
    torch.manual_seed(0)
    network, trajectory = (
        TransitionModel(16, 1, 6, 4),
        tracks_of(glides(np.random.default_rng(1), 3, 2)).latest(6),
    )
    start = InitialParticles(trajectory, torch.tensor([0, 0, 1]), torch.tensor([0.3, 0.7, 1]))
    for particles, again in islice(zip(network.propagate(start), network.propagate(start), strict=True), 4):
        assert torch.zeros(2).index_add(0, particles.owner, particles.probability).tolist() == [1, 1]
        assert torch.equal(particles.corner, again.corner)
