import numpy as np
import pytest
import torch
from planted import bodies, family

import phasecast
from phasecast.datasets.solar import SolarSet
from phasecast.models import load_model, new_model
from phasecast.papers.relational.channels import mean_phase_step


def error(frames, context, past=None, model="relational"):
    future = phasecast.predict(frames[:context] if past is None else past, len(frames) - context, model=model)
    return np.square(future - frames[context:]).mean()


def test_it_has_the_papers_size():
    assert sum(weight.numel() for weight in load_model("relational").parameters()) == 13_954


def test_equation_two_reads_a_shift():
    earlier, later = np.fft.fft2(bodies([[30 + 20j, 33.25 + 18.5j]])[..., 0])
    assert mean_phase_step(later * earlier.conj()) == pytest.approx(3.25 - 1.5j, abs=1e-3)


def test_orbits_need_the_graph():
    frames, no_graph = bodies(family(range(15))), new_model("relational", {"graph": False})
    no_graph.load_state_dict(load_model("relational").state_dict())
    assert error(frames, 5) < 1e-7
    assert error(frames, 5, model=no_graph) > 1e-4


def test_noise_is_averaged_away():
    frames = bodies(family(range(20)))
    assert error(frames, 10, frames[:10] + np.random.default_rng(0).normal(0, 0.02, frames[:10].shape)) < 2e-5


def test_uneven_times_and_fractional_leads():
    times, leads = [0, 1, 2, 4, 5], np.array([0.5, 6.25])
    future = phasecast.predict(bodies(family(times)), leads, times=times, model="relational")
    np.testing.assert_allclose(future, bodies(family(5 + leads)), atol=0.02)


@pytest.mark.parametrize("context", [3, 8])
def test_an_object_that_leaves_does_not_come_back_on_the_other_side(context):
    frames = bodies([50 + 20j + (3 + 0.5j) * np.arange(16)])
    assert error(frames, context) < 1e-6
    assert not phasecast.predict(frames[:context], [30], model="relational").any()


def test_a_blank_and_a_still_channel_stay_as_they_are():
    frames = bodies(family(range(8)))
    frames = np.concatenate([frames, 0 * frames[..., :1], frames[[0] * 8, ..., :1]], -1)
    assert error(frames, 5) < 1e-7
    found = phasecast.find_objects(frames, separated=True)
    assert found.parents.tolist() == [1, 2, -1, -1, -1]
    assert np.isnan(found.tracks[:, 3]).all()
    assert not found.layers[3][..., -1].any()


def test_dark_objects_in_bytes():
    frames = np.rint(240 - 200 * bodies(family(range(10)))).astype(np.uint8)
    future = phasecast.predict(frames[:6], 4, model="relational")
    assert np.abs(future.astype(int) - frames[6:]).max() <= 4


def test_motion_lies_on_the_object():
    shift, confidence = phasecast.estimate_motion(*bodies([[30 + 20j, 32 + 19j]]), model="relational")
    assert shift[20, 30] == pytest.approx((2, -1), abs=0.01)
    assert (confidence[20, 30], confidence[50, 5]) == pytest.approx((1, 0), abs=0.01)


@pytest.mark.parametrize("name", ["relational", "objects"])
def test_the_loss_reaches_every_weight(name):
    clips = torch.from_numpy(np.stack([SolarSet(3).frames(index) for index in range(2)])).movedim(-1, 2)
    model = new_model(name)
    loss = model.loss(clips[:, :5], clips[:, 5:], 0.0, np.random.default_rng(0))
    loss.backward()
    assert loss > 0
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert model.dynamics.choice.weight.grad.any()
    blank = torch.zeros(1, 6, 1, 16, 16)
    assert model.loss(blank[:, :5], blank[:, 5:], 0.0, np.random.default_rng(0)) == 0
