import numpy as np
import pytest
import torch

from phasecast.ops import warp
from phasecast.training import dataset
from phasecast.training.batches import _random_flip
from phasecast.training.dataset import load_clips


def numbered(count):
    return np.arange(count, dtype=np.uint8)[:, None, None, None].repeat(10, 1).repeat(12, 2).repeat(3, 3)


def test_the_end_of_each_clip_is_held_out():
    (training,), (validation,) = load_clips([numbered(200)])
    assert training[:, 0, 0].tolist() == list(range(180))
    assert validation[:, 0, 0].tolist() == list(range(180, 200))


def test_the_shortest_clip_of_ten_is_held_out_whole():
    training, validation = load_clips(
        [numbered(60)[36:] if number == 4 else numbered(30) for number in range(11)]
    )
    assert len(training) == 10
    assert max(run.max() for run in training) < 30
    assert validation[4][:, 0, 0].tolist() == list(range(36, 60))


def test_a_long_clip_is_kept_as_runs_from_all_through_it(monkeypatch):
    monkeypatch.setattr(dataset, "_MOST_BYTES", 150 * 120)
    runs = load_clips([numbered(250)]).training
    assert [(run[0, 0, 0], run[-1, 0, 0]) for run in runs] == [(0, 63), (161, 224)]


def test_one_scale_serves_a_whole_clip_despite_a_hot_pixel_and_a_gap():
    clip = np.tile(np.linspace(1000, 1100, 40), (30, 40, 1))
    clip[0, 5, 5], clip[1:, 20:24, 30:34] = 65535, np.nan
    (training,), (validation,) = load_clips([np.ma.masked_invalid(clip)])
    for run in (training, validation):
        assert run[2, 22] == pytest.approx(np.linspace(0, 255, 40), abs=12)


@pytest.mark.parametrize("seed", range(12))
def test_turning_a_clip_turns_its_motion(seed):
    picture = torch.rand(30, 30, generator=torch.Generator().manual_seed(0))
    frames = torch.stack([picture[5:25, 5:25], picture[4:24, 2:22]])
    shifts = torch.tensor([3.0, 1.0]).view(1, 2, 1, 1).expand(2, 2, 20, 20)
    frames, shifts = _random_flip(np.random.default_rng(seed), frames, shifts)
    moved = warp(frames[:1, None], shifts[1:], 1)[0, 0]
    torch.testing.assert_close(moved[3:-3, 3:-3], frames[1, 3:-3, 3:-3])
