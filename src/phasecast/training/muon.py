"""Muon (Jordan et al. 2024): momentum, orthogonalised by a Newton-Schulz iteration.

PyTorch's own works in bfloat16, which on a CPU without it takes longer than all the rest of a step.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = 3.4445, -4.775, 2.0315  # the steepest at 0 that keeps singular values near 1
_ITERATIONS = 5
_SIZE = 0.2  # the root mean square of a step at a rate of 1, which is about AdamW's
_WEIGHT_DECAY = 0.02


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Step matrices of one shape together."""
        (group,), alike = self.param_groups, defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                if not self.state[matrix]:
                    self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
                alike[matrix.shape].append(matrix)
        for shape, matrices in alike.items():
            gradients, momenta = (
                [x.grad for x in matrices],
                [self.state[x]["momentum_buffer"] for x in matrices],
            )
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            steps = orthogonalised(torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM)))
            torch._foreach_mul_(matrices, 1 - group["lr"] * _WEIGHT_DECAY)
            torch._foreach_add_(matrices, steps.unbind(), alpha=-group["lr"] * _SIZE * max(shape) ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring all singular values of each of `(count, rows, columns)` near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices
