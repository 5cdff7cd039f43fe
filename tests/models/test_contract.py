"""What every named model promises, on a panned texture and on the kind of clip that it was made for."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from arenas import CROSS, RING, pasted
from planted import bodies, discs, family
from textures import as_bytes, panning

import phasecast
from phasecast.models import NAMES, load_model


def pan(variant):
    return panning(range(4), [(2, -1), (0.5, 2), (-1, 3)][variant], size=(40, 56), seed=variant)[..., None]


def sprites(variant):
    """Two sprites far apart, in a frame of Moving MNIST's size and at its speed."""
    times = np.arange(4)[:, None]
    paths = (10 + 4 * variant, 18) + times * (3, 2), (42, 44 - 3 * variant) + times * (-2, -3)
    return pasted([RING, CROSS], paths, (64, 64))[..., None]


def orbits(variant):
    return bodies(family(np.arange(4) + 3 * variant))


def sliding_discs(variant):
    times = np.arange(4)
    return discs([16 + 18j + (3 + variant * 1j) * times, 60 + 45j - (2 + variant + 1j) * times])


# On a panned texture these hand over to a fallback, find no object, or use one layer.
OWN_CLIPS = {
    "thesis": sprites,
    "relational": orbits,
    "objects": sliding_discs,
    "objects-moving-mnist": sprites,
}
CASES = [*((name, pan) for name in NAMES), *OWN_CLIPS.items()]

each_model = pytest.mark.parametrize("name", NAMES)
each_case = pytest.mark.parametrize(("name", "draw"), CASES)


def clip(draw, variant=0):
    return torch.from_numpy(draw(variant)).float().movedim(-1, 1)


def last_state(model, frames):
    state = None
    for frame in frames:
        state = model.observe(state, frame)
    return state


@pytest.mark.parametrize(("name", "draw"), OWN_CLIPS.items())
@pytest.mark.parametrize("variant", range(3))
def test_its_own_clip_takes_a_model_down_its_own_path(name, draw, variant):
    without = {"relational": "persistence", "objects": "default", "objects-moving-mnist": "objects"}.get(name)
    if name == "thesis":
        without = load_model(name)
        without.settings = replace(without.settings, layers=1)
    frames = clip(draw, variant)
    own, other = (phasecast.predict(frames, 3, model=model) for model in (name, without))
    assert (own - other).abs().max() > 1e-3


@each_model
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


@each_model
@pytest.mark.parametrize("convert", [as_bytes, np.asarray])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_still_clip_returns_itself(name, convert, count):
    frames = convert(panning([0] * count, (0, 0)))
    np.testing.assert_array_equal(phasecast.predict(frames, [0.5, 1, 50], model=name), frames[[0, 0, 0]])


@pytest.mark.parametrize("name", ["thesis", "thesis-as-written"])
def test_a_still_clip_does_not_break_a_training_loop(name):
    future = phasecast.predict(clip(pan)[[0, 0]], 1, model=load_model(name).requires_grad_(True))
    assert future.requires_grad


@each_model
@pytest.mark.parametrize("level", [0.0, 7.0])
def test_blank_frames_stay_blank_with_no_confidence(name, level):
    frames = np.full((3, 33, 33), level, np.float32)
    np.testing.assert_array_equal(phasecast.predict(frames, 2, model=name), frames[:2])
    motion = phasecast.estimate_motion(*frames[:2], model=name)
    assert not motion.shift.any()
    assert not motion.confidence.any()


@each_case
def test_far_leads_are_finite_and_in_range(name, draw):
    frames = clip(draw)
    future = phasecast.predict(frames, [100, 10_000], model=name)
    assert frames.min() <= future.min() <= future.max() <= frames.max()


@each_case
def test_a_state_is_a_value(name, draw):
    model, frames = load_model(name), clip(draw)[:, None]
    before, state = frames.clone(), last_state(model, frames[:3])
    first = torch.cat([*model.predict(state, [1, 2])])
    model.observe(state, frames[3])
    assert torch.equal(torch.cat([*model.predict(state, [1, 2])]), first)
    assert torch.equal(frames, before)


@each_case
def test_a_lead_does_not_depend_on_the_others(name, draw):
    frames = clip(draw)
    all_three = phasecast.predict(frames, [1, 2, 3], model=name)
    torch.testing.assert_close(phasecast.predict(frames, [3, 1], model=name), all_three[[2, 0]])


@each_case
def test_clips_in_a_batch_stay_apart(name, draw):
    cut = torch.cat([clip(draw, 1)[:2], clip(draw, 2)[2:]])
    clips = torch.stack([clip(draw), 100 * clip(draw, 1), cut, clip(draw)[[0, 1, 2, 2]], clip(draw)[[0] * 4]])
    together = phasecast.predict(clips, 2, model=name)
    for one, future in zip(clips, together, strict=True):
        assert (phasecast.predict(one, 2, model=name) - future).abs().mean() < 1e-4 * one.mean()


@each_case
@pytest.mark.parametrize(("gain", "offset"), [(1e-25, 0), (1e-9, 0), (1e25, 0), (40, -273)])
def test_units_do_not_matter(name, draw, gain, offset):
    frames = clip(draw)
    scaled = phasecast.predict(gain * frames + offset, 3, model=name)
    assert ((scaled - offset) / gain - phasecast.predict(frames, 3, model=name)).abs().mean() < 1e-4


@each_case
@pytest.mark.parametrize("scale", [1.0, 0.0])
def test_gradients_reach_the_frames_and_change_nothing(name, draw, scale):
    frames = (scale * clip(draw)).requires_grad_()
    future = phasecast.predict(frames, 2, model=name)
    assert (future - phasecast.predict(frames.detach(), 2, model=name)).abs().mean() < 1e-4
    if (name, draw, scale) == ("objects-moving-mnist", sprites, 1):
        assert not future.requires_grad  # sprites are cut out and drawn on the host
        return
    future.sum().backward()
    assert frames.grad.isfinite().all()
    assert frames.grad[-1].any()


@each_case
def test_autocast_changes_nothing(name, draw):
    with torch.autocast("cpu"):
        future = phasecast.predict(clip(draw), 2, model=name)
    assert torch.equal(future, phasecast.predict(clip(draw), 2, model=name))


@each_model
def test_no_step_reads_a_value_back_from_the_device(name):
    if name.startswith(("relational", "objects", "thesis-as-written")):
        pytest.skip("objects, graphs and filled cells are counted on the host")
    model = load_model(name).to("meta")  # where reading any value raises
    if name == "thesis":  # its shapes are put on layers on the host, once for a forecast
        model.settings = replace(model.settings, layers=1)
    state = last_state(model, torch.empty(3, 2, 3, 40, 56, dtype=torch.uint8, device="meta"))
    assert [future.shape for future in model.predict(state, [1, 2])] == [(2, 3, 40, 56)] * 2


@each_case
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_matches_the_cpu(name, draw):
    future = phasecast.predict(clip(draw).cuda(), 3, model=name)
    assert future.is_cuda
    assert (future.cpu() - phasecast.predict(clip(draw), 3, model=name)).abs().mean() < 2e-3
