"""The scores under PyTorch's transforms, which must not take the shortcuts for plain data."""

import pytest
import torch
from torch.autograd import forward_ad

from phasecast import metrics

PREDICTION, TRUTH, CHANGE = torch.rand(3, 2, 3, 80, 20, generator=torch.Generator().manual_seed(0))


@pytest.fixture(params=[metrics.mse, metrics.ssim])
def score(request):
    return request.param


def gradient(score):
    return torch.autograd.grad(score(leaf := PREDICTION.clone().requires_grad_(), TRUTH).sum(), leaf)[0]


def test_gradients_for_each_sample(score):
    torch.testing.assert_close(torch.vmap(torch.func.grad(score))(PREDICTION, TRUTH), gradient(score))


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_derivatives(score):
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(score(forward_ad.make_dual(PREDICTION, CHANGE), TRUTH)).tangent
    torch.testing.assert_close(tangent, (gradient(score) * CHANGE).sum((1, 2, 3)))


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="torch 2.16 has no tracing")
@pytest.mark.filterwarnings("ignore")  # tracing is deprecated, and warns of every size that it fixes
def test_a_trace_follows_new_frames(score):
    traced = torch.jit.trace(lambda a, b: score(a, b), (PREDICTION, TRUTH), check_trace=False)
    torch.testing.assert_close(traced(CHANGE, TRUTH), score(CHANGE, TRUTH))
