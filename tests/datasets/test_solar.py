import numpy as np
import pytest

from phasecast.datasets import GeneratedSet
from phasecast.datasets.solar import SolarSet, draw_solar
from phasecast.papers.relational.graph import ancestry


@pytest.mark.parametrize("bodies", [1, 2, 3, 8, 32])
def test_bodies_stay_inside_and_circle_their_parents(bodies):
    for seed in range(4):
        scene = draw_solar(np.random.default_rng(seed), bodies, 20)
        parents, tracks = scene["parents"], scene["tracks"] @ [1, 1j]
        assert scene["frames"].shape == (20, 64, 64, bodies)
        assert 6 <= scene["tracks"].min() <= scene["tracks"].max() <= 57
        assert np.diff(tracks[:, parents < 0], 2, axis=0) == pytest.approx(0, abs=1e-9)
        radii = np.abs(tracks - tracks[:, parents]) / 0.55 ** (ancestry(parents).sum(0) - 1)
        assert np.ptp(radii[:, parents >= 0], axis=0) == pytest.approx(0, abs=1e-6)
        assert ((radii >= 9) & (radii <= 14))[:, parents >= 0].all()


def test_a_body_is_drawn_on_its_track():
    scene = SolarSet(3)[0]
    x, y = scene["tracks"][4, 1].round().astype(int)
    assert scene["frames"][4, y, x, 1] == scene["frames"][4, ..., 1].max()


def test_three_scenes_in_four_have_one_root():
    roots = [(draw_solar(np.random.default_rng(seed), 3, 2)["parents"] < 0).sum() for seed in range(400)]
    assert np.bincount(roots)[1:] / 400 == pytest.approx([0.75, 0.125, 0.125], abs=0.06)


def test_the_split_is_the_papers_and_matches_what_is_generated():
    solar = SolarSet(2, seed=3)
    assert [len(solar), *map(len, (solar.training, solar.validation, solar.test))] == [
        10_000,
        7000,
        1000,
        2000,
    ]
    np.testing.assert_array_equal(solar.frames(7001), GeneratedSet("solar_2", seed=3).frames(7001))
    np.testing.assert_array_equal(solar.frames(8001), GeneratedSet("solar_2", seed=3, test=True).frames(1))
