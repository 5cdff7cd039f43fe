import pytest
import torch

from phasecast.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_singular_values_come_near_one_and_directions_stay(shape):
    matrices = torch.randn(3, *shape) * torch.tensor([1e-3, 1, 1e3])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalised(matrices) @ right.mT
    torch.testing.assert_close(values, torch.eye(6).expand(3, 6, 6), atol=0.35, rtol=0)


def test_it_steps_as_pytorchs_own_does():
    ours = [torch.randn(shape) for shape in [(6, 20), (9, 4), (6, 20)]]
    theirs = [matrix.clone() for matrix in ours]
    optimisers = Muon(ours, 0.1), torch.optim.Muon(theirs, 0.1, 0.02, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for own, other in zip(ours, theirs, strict=True):
            own.grad = other.grad = torch.randn_like(own)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)
