"""Shapes on a black ground go on layers of their own."""

import pytest
import torch

import phasecast
from phasecast.papers.thesis.segmentation import merge, part

Y, X = torch.meshgrid(torch.arange(40.0), torch.arange(64.0), indexing="ij")


def spots(*paths, frames=2, spread=12):
    """Return a batch of one clip of Gaussians, each given by its `(x, y, dx, dy)`."""
    times = torch.arange(frames)[:, None, None]
    each = [
        (-((X - x - dx * times) ** 2 + (Y - y - dy * times) ** 2) / spread).exp() for x, y, dx, dy in paths
    ]
    return torch.stack(each).amax(0)[None, :, None]


PAIR = (18, 19, 2, 0), (46, 21, -2, 0)
ROW = [(x, 20, 0, 1) for x in (8, 24, 40, 56)]


@pytest.mark.parametrize(
    ("clip", "count"),
    [
        pytest.param(spots(*PAIR), 2, id="two shapes"),
        pytest.param(spots(*ROW), 3, id="more shapes than layers"),
        pytest.param(spots(*[(x, y, 0, 1) for x, *_ in ROW for y in (8, 30)]), 1, id="a crowd"),
        pytest.param(spots(PAIR[0]), 1, id="one shape"),
        pytest.param(0 * spots(*PAIR), 1, id="nothing"),
        pytest.param(0.1 + 0.9 * spots(*PAIR), 1, id="a grey ground"),
        pytest.param(spots((20, 20, 6, 0), spread=2), 1, id="a dot that jumps clear of itself"),
        pytest.param(spots(PAIR[0]).maximum(spots((28, 19, 2, 0), spread=1)), 1, id="a crumb"),
    ],
)
def test_layers_are_counted_and_merge_back(clip, count):
    layers, owners = part(clip, 3)
    assert len(layers) == count
    assert torch.equal(merge(layers, owners), clip)


def test_clips_of_a_batch_stay_apart():
    batch = torch.cat([spots(*PAIR), spots(PAIR[0]), spots(*ROW)]) * torch.tensor([1, 0.5])[:, None, None]
    layers, owners = part(batch, 4)
    assert owners.tolist() == [0, 0, 1, 2, 2, 2, 2]
    assert torch.equal(merge(layers, owners), batch)


def test_shapes_pass_through_one_another():
    clip = spots(*PAIR, frames=12)
    assert (phasecast.predict(clip[:, :2], 10, model="thesis") - clip[:, 2:]).abs().max() < 0.2


def test_a_cut_through_a_faint_bridge_leaves_no_seam():
    bridge = 0.2 * spots(*[(x, 18, 0.5, 1) for x in range(20, 45)], frames=6)
    clip = spots((20, 18, 0.5, 1), (44, 18, 0.5, 1), frames=6).maximum(bridge)
    assert len(part(clip[:, :2], 4)[0]) == 2
    assert phasecast.predict(clip[:, :2], 4, model="thesis")[0, -1, 0, 23, 28:42].min() > 0.17
