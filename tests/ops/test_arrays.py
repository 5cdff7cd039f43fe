import pytest
import torch

import phasecast
from phasecast.datasets import GeneratedSet
from phasecast.ops.arrays import clamp


@pytest.mark.parametrize("bounds", [(0, 1), (torch.zeros(5), torch.ones(5))])
def test_a_value_on_a_bound_keeps_its_gradient(bounds):
    values = torch.tensor([-1, 0, 0.5, 1, 2], requires_grad=True)
    (clamped := clamp(values, *bounds)).sum().backward()
    assert (clamped.tolist(), values.grad.tolist()) == ([0, 0, 0.5, 1, 1], [0, 1, 1, 1, 0])


@pytest.mark.parametrize("model", ["relational", "objects"])
def test_a_black_background_passes_its_gradient(model):
    frames = torch.from_numpy(GeneratedSet("solar_1").frames(0)[:5]).movedim(-1, 1)
    frames = frames.where(frames > 0.02, 0).requires_grad_()
    phasecast.predict(frames, 1, model=model).sum().backward()
    assert frames.grad[frames == 0].sum() > 0.5 * frames.grad.sum() > 100
