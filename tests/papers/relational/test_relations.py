from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import family

from phasecast.models import load_model
from phasecast.papers.relational.graph import ancestry, cheapest_forest, compose, link_probabilities
from phasecast.papers.relational.primitives import dissimilarity, fit_circle, fit_line, fit_orbit
from phasecast.papers.relational.relations import RelationalDynamics

TIMES, LEADS = np.array([-5.5, -4, -3, -2, -1, 0]), np.array([0.5, 3, 10])
examples = settings(max_examples=40)


@pytest.fixture(scope="module")
def dynamics():
    return load_model("relational").dynamics


@examples
@given(st.floats(0.05, 2), st.sampled_from([-1, 1]), st.floats(1, 30), st.floats(0, 7))
def test_circles_are_fitted_exactly_from_uneven_frames_with_a_gap(rate, sense, radius, phase):
    def circle(times):
        return radius * np.exp(1j * (phase + sense * rate * times))

    track = np.where(TIMES == -2, np.nan, circle(TIMES))[None]
    assert fit_orbit(track, TIMES).at(LEADS)[0] == pytest.approx(circle(LEADS), abs=1e-3)
    assert fit_circle(track + 7 - 3j, TIMES).at(LEADS)[0] == pytest.approx(circle(LEADS) + 7 - 3j, abs=1e-3)


def test_an_arc_has_the_papers_residual_in_its_exact_form():
    arc = fit_orbit(9 * np.exp(0.6j * TIMES)[None], TIMES)
    velocity = np.diff(arc.at(np.arange(4.0))[0])
    assert np.diff(velocity, 2)[0] == pytest.approx(-4 * np.sin(0.3) ** 2 * velocity[1])


def test_dissimilarity_is_what_the_cosine_similarity_leaves():
    track = family(TIMES)[:1]
    line = fit_line(track, TIMES)
    observed, predicted = (each[0] - each.mean() for each in (track, line.at(TIMES)))
    cosine = np.vdot(observed, predicted).real / np.linalg.norm(observed) / np.linalg.norm(predicted)
    assert dissimilarity(line, track, TIMES)[1][0] == pytest.approx(1 - cosine**2)


@examples
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_forest_is_the_cheapest_of_all_that_have_no_cycle(seed, count):
    rng, children = np.random.default_rng(seed), np.arange(count)
    costs = np.where(rng.random((count + 1, count)) < 0.2, np.inf, rng.random((count + 1, count)))
    costs[-1] = 1 + rng.random(count)
    graphs = map(np.array, product(range(-1, count), repeat=count))
    least = min(costs[graph, children].sum() for graph in graphs if not ancestry(graph).diagonal().any())
    parents = cheapest_forest(costs)
    assert not ancestry(parents).diagonal().any()
    assert costs[parents, children].sum() == pytest.approx(least)
    assert link_probabilities(costs, parents).sum(0) == pytest.approx(np.ones(count))


def test_positions_compose_to_any_depth():
    assert compose(np.ones((40, 1)), np.arange(40) - 1)[:, 0].tolist() == list(range(1, 41))


def test_a_moon_follows_its_planet(dynamics):
    relations = dynamics.relate(family(TIMES), TIMES)
    assert relations.parents.tolist() == [1, 2, -1]
    assert relations.at(LEADS) == pytest.approx(family(LEADS), abs=0.01)


def test_without_a_graph_every_object_is_a_root():
    assert (RelationalDynamics(8, graph=False).relate(family(TIMES), TIMES).parents == -1).all()


def test_two_frames_give_no_graph_and_constant_motion(dynamics):
    tracks = family([-1, 0])
    relations = dynamics.relate(tracks, np.array([-1.0, 0]))
    assert (relations.parents == -1).all()
    assert relations.at(LEADS) == pytest.approx(tracks[:, 1:] + np.diff(tracks) * LEADS, abs=1e-6)


def test_shaky_straight_tracks_stay_straight_and_unrelated(dynamics):
    rng, times = np.random.default_rng(0), np.arange(-9.0, 1)
    starts, velocities = rng.normal(0, [[[30]], [[1]]], (2, 12, 2)) @ [1, 1j]
    tracks = starts[:, None] + velocities[:, None] * times + rng.normal(0, 0.1, (12, 10, 2)) @ [1, 1j]
    relations = dynamics.relate(tracks, times)
    assert (relations.parents == -1).all()
    assert np.abs(relations.at(np.array([10.0]))[:, 0] - starts - 10 * velocities).mean() < 0.4
