"""Masks, labels, maps and points go where their surfaces do."""

import numpy as np
import pytest
import torch
from textures import panning

from phasecast import Forecaster, InputError

STEP = (3, -2)
INNER = np.s_[..., 16:-16, 16:-16]


def watching(frames, model="default"):
    forecaster = Forecaster(model)
    for frame in frames:
        forecaster.observe(frame)
    return forecaster


@pytest.fixture(scope="module")
def clip():
    return panning(range(11), STEP, blur=3)


@pytest.fixture(scope="module")
def forecaster(clip):
    return watching(clip[:8])


@pytest.fixture(scope="module")
def crossing():
    """Return frames in which two textured squares part over a still ground, and their labels."""
    ground, *looks = (panning([0], (0, 0), blur=1.5, seed=seed)[0] for seed in range(3))
    frames, labels = np.repeat(ground[None], 12, 0), np.zeros((12, *ground.shape), np.uint8)
    for t in range(12):
        for label, (top, left) in enumerate([(10, 12 + 4 * t), (62, 100 - 3 * t)], 1):
            place = np.s_[t, top : top + 32, left : left + 32]
            frames[place], labels[place] = looks[label - 1][:32, :32], label
    return frames, labels


@pytest.mark.parametrize(
    "names", [[False, True, False], np.int64([7, 2**60 + 1, -900]), np.uint16([0, 9, 60_000])]
)
def test_labels_keep_their_values_and_dtype(clip, forecaster, names):
    low, high = np.quantile(clip, [0.3, 0.7])
    labels = np.array(names)[(clip > low).astype(int) + (clip > high)]
    carried = forecaster.carry(labels[7], 3)
    assert carried.dtype == labels.dtype
    assert np.isin(carried, names).all()
    assert (carried == labels[8:])[INNER].mean() > 0.97


def test_each_object_moves_by_itself_and_leaves_nothing_behind(crossing):
    frames, labels = crossing
    (carried,) = watching(frames[:8]).carry(labels[7], [4])
    for label in (1, 2):
        ours, true = carried == label, labels[11] == label
        assert (ours & true).sum() / (ours | true).sum() > 0.85


def test_a_depth_map_moves_with_its_objects(crossing):
    frames, labels = crossing
    depth = np.where(labels, 1.5 + labels, np.linspace(20, 30, frames.shape[1])[:, None])
    (carried,) = watching(frames[:8]).carry(depth[7], [4])
    assert (abs(carried - depth[11]) > 5).sum() < 0.3 * (abs(depth[7] - depth[11]) > 5).sum()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_are_interpolated_and_no_data_moves_without_spreading(clip, forecaster, dtype):
    ramp = np.broadcast_to(np.arange(clip.shape[2], dtype=dtype), clip.shape[1:]).copy()
    ramp[40:50, 60:70] = np.nan
    (carried,) = forecaster.carry(ramp, [1.5])
    assert carried.dtype == dtype
    assert np.isnan(carried[38:46, 66:73]).all()
    assert 81 <= np.isnan(carried).sum() <= 121
    assert np.nanmedian(abs(carried - (ramp[0] - 4.5))[INNER]) < 0.2


def test_doubles_keep_their_detail_far_from_zero(clip, forecaster):
    near, far = (forecaster.carry(clip[7].astype(float) + offset, 1) - offset for offset in (0, 1e9))
    assert abs(near - far).max() < 0.05 * clip.std()


def test_channels_stay_where_the_layers_container_has_them(clip, forecaster):
    colours = np.stack([clip[7] > np.median(clip), clip[7] < np.median(clip)], -1).astype(np.uint8)
    carried = forecaster.carry(colours, 2)
    assert carried.shape == (2, *colours.shape)
    as_tensor = forecaster.carry(torch.from_numpy(colours).movedim(-1, 0), 2)
    assert np.array_equal(as_tensor.movedim(1, -1), carried)


def test_clips_of_a_batch_move_apart(clip):
    batch = torch.from_numpy(np.stack([clip[:8], clip[7::-1]], 1))[:, :, None]
    forecaster, masks = watching(batch), torch.zeros(2, *clip.shape[1:], dtype=torch.bool)
    masks[:, 40:60, 50:70] = True
    carried = forecaster.carry(masks, [2])
    assert carried.shape == (2, 1, *clip.shape[1:])
    assert carried[0, 0, 37:55, 57:75].all()
    assert carried[1, 0, 45:63, 45:63].all()
    points = forecaster.carry_points(torch.tensor([[[60.0, 50]]] * 2), [2])
    assert torch.allclose(points, torch.tensor([[[[66.0, 46]]], [[[54, 54]]]]), atol=0.3)


def test_points_follow_their_surface(forecaster):
    points = np.array([[40.5, 60], [100, 70.25], [np.nan, 3]])
    later = forecaster.carry_points(points, [1, 2.5])
    assert np.allclose(later[:, :2], points[:2] + np.multiply.outer([1, 2.5], STEP)[:, None], atol=0.15)
    assert np.isnan(later[:, 2, 0]).all()
    assert forecaster.carry_points([], 3).shape == (3, 0, 2)


def test_any_model_carries_by_its_motion(panned, glider):
    frames = panned(range(4))
    forecaster, mask = watching(frames[:3], glider), frames[..., 0] > 128
    assert np.array_equal(forecaster.carry(mask[2], 1)[0, 8:-8, 8:-8], mask[3, 8:-8, 8:-8])


@pytest.mark.parametrize("layer", [np.zeros((5, 5)), np.zeros(9), torch.zeros(5, 5), "mask"])
def test_a_layer_of_another_size_is_refused(forecaster, layer):
    with pytest.raises(InputError, match="does not lie on frames of"):
        forecaster.carry(layer, 1)


@pytest.mark.parametrize("points", [np.zeros((3, 4)), [1, 2], [["a", "b"]]])
def test_points_of_another_shape_are_refused(forecaster, points):
    with pytest.raises(InputError, match=r"expected \(N, 2\)"):
        forecaster.carry_points(points, 1)


@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), np.int16(-1)])
def test_a_mask_of_integers_moves_as_one_of_booleans(crossing, value):
    frames, labels = crossing
    forecaster, mask = watching(frames[:8]), labels[7] != 1
    assert np.array_equal(forecaster.carry(mask * value, 3), forecaster.carry(mask, 3) * value)


def test_one_outlier_does_not_change_how_a_map_moves(crossing):
    frames, labels = crossing
    forecaster, depth = watching(frames[:8]), np.where(labels[7] > 0, 2, np.linspace(5, 50, labels.shape[2]))
    clean = forecaster.carry(depth, 3)
    depth[-1, 1] = 1e4
    assert np.mean(abs(forecaster.carry(depth, 3) - clean) > 1) < 0.002


@pytest.mark.parametrize("size", [(1, 9), (9, 1), (1, 1)])
def test_frames_of_one_row_or_column(size):
    assert watching(np.ones((2, *size)), "fast").carry(np.ones(size, bool), 2).all()
