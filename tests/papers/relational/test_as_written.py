"""The paper's own model: each step against planted truth, and the whole against its table 1."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy import ndimage

import phasecast
from phasecast.datasets import GeneratedSet
from phasecast.errors import InputError
from phasecast.models import load_model
from phasecast.papers.relational.as_written import compose, forest_marginals, velocities
from phasecast.papers.relational.graph import ancestry

NAME = "relational-as-written"


@pytest.fixture(scope="module")
def systems():
    samples = [GeneratedSet("solar_3", seed=5, test=True)[index] for index in range(40)]
    frames, parents = (np.stack([sample[key] for sample in samples]) for key in ("frames", "parents"))
    return torch.from_numpy(frames).movedim(-1, 2), parents


def test_a_phase_difference_is_read_as_the_shift_of_any_shape_on_any_level():
    shape = np.pad(np.random.default_rng(0).random((9, 6)), [(12, 15), (20, 24)])
    shape = ndimage.gaussian_filter(shape, 1.2)
    frames = torch.tensor(np.stack([shape, ndimage.shift(shape, (-1.25, 3.5))]) + 0.3).float()
    assert velocities(frames[None, :, None]).item() == pytest.approx(3.5 - 1.25j, abs=0.01)


def test_the_marginals_are_those_of_all_forests_counted_one_by_one():
    odds, expected = 2 * torch.randn(4, 4), np.zeros((4, 4))
    children = np.arange(4)
    for parents in map(np.array, product(children, repeat=4)):
        if not ancestry(np.where(parents == children, -1, parents)).diagonal().any():
            expected[parents, children] += odds[parents, children].sum().exp().item()
    np.testing.assert_allclose(forest_marginals(odds[None])[0], expected / expected.sum(0), atol=1e-5)


def test_motion_is_composed_down_the_graph():
    relative = torch.tensor([[[0, 0, 0], [0, 1j, 10], [100, 0, 0]]]) + torch.zeros(1, 3, 3)
    graph = torch.tensor([[[0.0, 0, 0], [0, 1, 1], [1, 0, 0]]])
    assert compose(relative, graph).tolist() == [[110 + 1j, 1j, 10 + 1j]]


def test_the_shipped_weights_meet_the_papers_table_and_need_the_graph(systems):
    clips, _ = systems
    linked, alone = (
        (phasecast.predict(clips[:, :5], 10, model=model) - clips[:, 5:]).square().mean()
        for model in (NAME, load_model(NAME, {"graph": False}))
    )
    assert linked < 2.79e-4
    assert alone > 2 * linked


def test_the_graph_finds_most_parents_and_sharpens_with_each_frame(systems):
    clips, parents = systems
    links = np.arange(len(clips))[:, None], np.where(parents < 0, np.arange(3), parents), np.arange(3)
    first, second, last = (graph[links].mean() for graph in load_model(NAME).observed(clips[:, :5])[1])
    assert first < second < last
    assert last > 0.7


def test_two_frames_give_a_straight_line(systems):
    frame = systems[0][0, 0]
    clip = torch.stack([frame.roll((time, -time), (1, 2)) for time in range(5)])
    torch.testing.assert_close(phasecast.predict(clip[:2], 3, model=NAME), clip[2:], atol=1e-2, rtol=0)


def test_no_body_is_lost_far_ahead(systems):
    past = systems[0][:12, :5]
    future = phasecast.predict(past, [200], model=NAME)
    torch.testing.assert_close(future.sum((3, 4)), past[:, -1:].sum((3, 4)), atol=0, rtol=0.05)


def test_each_pixel_of_a_body_has_its_motion(systems):
    earlier = systems[0][0, 0]
    later = torch.stack([plane.roll((step, -2), (0, 1)) for step, plane in enumerate(earlier)])
    shift = phasecast.estimate_motion(earlier, later, model=NAME).shift.flatten(0, 1)
    np.testing.assert_allclose(shift[later.flatten(1).argmax(1)], [(-2, 0), (-2, 1), (-2, 2)], atol=0.01)


def test_too_many_channels_are_refused():
    with pytest.raises(InputError, match="40 channels"):
        phasecast.predict(torch.rand(3, 40, 8, 8), 1, model=NAME)
