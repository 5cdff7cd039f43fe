import math

import pytest
import torch
from phasecast.motion import pooled_shift, travel

from phasecast.ops import join_octaves, positions, split_octaves


@pytest.mark.parametrize("steps", [0.3, 1, 12.5])
def test_travel_follows_a_rotation(steps):
    x, y = 4 * (positions(torch.empty(41, 41)) - 20)
    shift = travel(0.05 * torch.stack([-y, x])[None], steps, 4)[0]
    cos, sin = math.cos(0.05 * steps), math.sin(0.05 * steps)
    true = torch.stack([x - (cos * x + sin * y), y - (cos * y - sin * x)])
    assert (shift - true)[:, 12:-12, 12:-12].abs().max() < 0.3


def test_one_cell_speaks_for_a_frame_and_none_gives_no_shift():
    shift, weight = torch.zeros(1, 2, 50, 70), torch.zeros(1, 1, 50, 70)
    assert not pooled_shift(shift + 1, weight).any()
    shift[0, :, 3, 5], weight[0, 0, 3, 5] = torch.tensor([2.0, -1.0]), 1
    torch.testing.assert_close(pooled_shift(shift, weight), shift[..., 3:4, 5:6].expand_as(shift))


@pytest.mark.parametrize("size", [(1, 1), (33, 70)])
def test_octaves_add_up_to_their_picture(size):
    picture = torch.rand(2, 1, *size, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(join_octaves(split_octaves(picture, 5), torch.ones(2, 5, 1, 1)), picture)
