"""What every named model promises."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from textures import as_bytes, panning

import phasecast
from phasecast.models import NAMES, load_model

pytestmark = pytest.mark.parametrize("name", NAMES)


def clip(seed=0, velocity=(2, -1), size=(40, 56)):
    return torch.from_numpy(panning(range(4), velocity, size=size, seed=seed))[:, None]


def last_state(model, frames):
    state = None
    for frame in frames:
        state = model.observe(state, frame)
    return state


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 7, 2), (1, 33, 65), (2, 17, 5), (3, 45, 31), (4, 16, 16), (5, 20, 23)]
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_any_size_and_channels(name, shape, dtype):
    model = load_model(name)
    frames = (255 * torch.rand(3, 2, *shape, generator=torch.Generator().manual_seed(0))).to(dtype)
    state = last_state(model, frames)
    (future,), (valid,), motion = model.predict(state, [1.5]), model.valid(state, [1.5]), model.motion(state)
    assert (future.shape, future.dtype) == (frames.shape[1:], dtype)
    assert future.isfinite().all()
    assert (valid.shape, valid.dtype) == ((2, 1, *shape[1:]), torch.bool)
    assert motion.shift.shape == (2, 2, *shape[1:])
    assert ((motion.confidence >= 0) & (motion.confidence <= 1)).all()


@pytest.mark.parametrize("convert", [as_bytes, np.asarray])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_still_clip_returns_itself(name, convert, count):
    frames = convert(panning([0] * count, (0, 0)))
    np.testing.assert_array_equal(phasecast.predict(frames, [0.5, 1, 50], model=name), frames[[0, 0, 0]])


@pytest.mark.parametrize("level", [0.0, 7.0])
def test_blank_frames_stay_blank_with_no_confidence(name, level):
    frames = np.full((3, 33, 33), level, np.float32)
    np.testing.assert_array_equal(phasecast.predict(frames, 2, model=name), frames[:2])
    motion = phasecast.estimate_motion(*frames[:2], model=name)
    assert not motion.shift.any()
    assert not motion.confidence.any()


def test_far_leads_are_finite_and_in_range(name):
    frames = panning(range(5), (3, 2))
    future = phasecast.predict(frames, [100, 10_000], model=name)
    assert frames.min() <= future.min() <= future.max() <= frames.max()


def test_a_state_is_a_value(name):
    model, frames = load_model(name), clip()[:, None]
    before, state = frames.clone(), last_state(model, frames[:3])
    first = torch.cat([*model.predict(state, [1, 2])])
    model.observe(state, frames[3])
    assert torch.equal(torch.cat([*model.predict(state, [1, 2])]), first)
    assert torch.equal(frames, before)


def test_a_lead_does_not_depend_on_the_others(name):
    frames = clip()
    all_three = phasecast.predict(frames, [1, 2, 3], model=name)
    torch.testing.assert_close(phasecast.predict(frames, [3, 1], model=name), all_three[[2, 0]])


def test_clips_in_a_batch_stay_apart(name):
    cut = torch.cat([clip(1)[:2], clip(2, (-1, 3))[2:]])
    clips = torch.stack([clip(), 100 * clip(3, (0.5, 2)), cut, clip()[[0, 1, 2, 2]], clip()[[0] * 4]])
    together = phasecast.predict(clips, 2, model=name)
    for one, future in zip(clips, together, strict=True):
        assert (phasecast.predict(one, 2, model=name) - future).abs().mean() < 1e-4 * one.mean()


@pytest.mark.parametrize(("gain", "offset"), [(1e-25, 0), (1e-9, 0), (1e25, 0), (40, -273)])
def test_units_do_not_matter(name, gain, offset):
    frames = clip()
    scaled = phasecast.predict(gain * frames + offset, 3, model=name)
    assert ((scaled - offset) / gain - phasecast.predict(frames, 3, model=name)).abs().mean() < 1e-4


@pytest.mark.parametrize("scale", [1.0, 0.0])
def test_gradients_reach_the_frames_and_change_nothing(name, scale):
    frames = (scale * clip()).requires_grad_()
    future = phasecast.predict(frames, 2, model=name)
    assert (future - phasecast.predict(frames.detach(), 2, model=name)).abs().mean() < 1e-4
    future.sum().backward()
    assert frames.grad.isfinite().all()
    assert frames.grad[-1].any()


def test_autocast_changes_nothing(name):
    with torch.autocast("cpu"):
        future = phasecast.predict(clip(), 2, model=name)
    assert torch.equal(future, phasecast.predict(clip(), 2, model=name))


def test_no_step_reads_a_value_back_from_the_device(name):
    if name.startswith(("relational", "objects")):
        pytest.skip("objects are counted and tracked on the host")
    model = load_model(name).to("meta")  # where reading any value raises
    if name == "thesis":  # its shapes are put on layers on the host, once for a forecast
        model.settings = replace(model.settings, layers=1)
    state = last_state(model, torch.empty(3, 2, 3, 40, 56, dtype=torch.uint8, device="meta"))
    assert [future.shape for future in model.predict(state, [1, 2])] == [(2, 3, 40, 56)] * 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_matches_the_cpu(name):
    future = phasecast.predict(clip().cuda(), 3, model=name)
    assert future.is_cuda
    assert (future.cpu() - phasecast.predict(clip(), 3, model=name)).abs().mean() < 2e-3
