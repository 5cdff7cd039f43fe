"""The network that corrects each cell's shift from phase differences and match statistics."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.layers import Conv, Embed, Head, combine, compress, describe, typical, with_dead_zone
from phasecast.motion.cells import (
    BINS,
    CELL,
    QUIET,
    Grey,
    Shift,
    fourier_kernels,
    phase_statistics,
    slope_fits,
)
from phasecast.motion.proposals import Pair
from phasecast.resampling import shrink, smooth, warp

_MOVES = 7  # the near and the wide fit, the warp's bias; toward the neighbours, the frame, the prior and rest
_DEAD_ZONE = 0.02  # of the gate toward rest; wider keeps large shifts exact, and lets more noise through
_INPUTS = 3 * len(BINS) + 3 * _MOVES + 6 + 2


class Refined(NamedTuple):
    shift: Shift
    features: Tensor
    """The network's hidden features."""
    change: Grey
    """The squared difference between the two frames."""
    errors: Float[Tensor, "batch 2 rows columns"]
    """Its mean in each cell, and the same once the frames are aligned by the shift before its correction."""


class Refiner(nn.Module):
    """One small network for all levels. Until it is trained, it follows the near slope fit."""

    kernels: Tensor
    dead_zone: Tensor

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.register_buffer("kernels", fourier_kernels(), persistent=False)
        self.register_buffer(
            "dead_zone", torch.tensor([0.0] * (_MOVES - 1) + [_DEAD_ZONE])[:, None, None], persistent=False
        )
        self.embed = Embed(_INPUTS, width)
        self.body = nn.ModuleList(Conv(width, width, dilation=1 + layer) for layer in range(depth))
        self.head = Head(width, [0.8, 0.0, 0.5] + [0.0] * (_MOVES - 3) + [0.0, 0.0])

    def forward(self, pair: Pair, shift: Shift, prior: Shift, lost: Tensor | None) -> Refined:
        """Correct `shift`. In the clips that are `lost`, the prior comes from a search, not the past."""
        earlier, later = pair.split(1, 1)
        aligned = warp(earlier, shift[:, None], CELL, cubic=True)[:, 0]
        fits, statistics, residual = slope_fits(aligned, later, shift)
        common = typical(shift + fits[:, 1]).expand_as(shift)
        others = torch.stack([smooth(shift), common, prior, torch.zeros_like(shift)], 1) - shift[:, None]
        moves = torch.cat([fits.clamp(-4, 4), _warp_bias(shift)[:, None], others], 1)
        change = (later - earlier).square()
        errors = torch.cat([shrink(change, CELL), residual], 1)
        unmoved = compress(errors[:, :1], QUIET)
        searching = torch.zeros_like(unmoved) if lost is None else lost.expand_as(unmoved).float()
        phases = phase_statistics(aligned, later, self.kernels)
        hidden = self.embed(torch.cat([phases, describe(moves), statistics, unmoved, searching], 1)).relu()
        for layer in self.body:
            hidden = hidden + layer(hidden).relu_()
        gates, nudge = self.head(hidden).split([_MOVES, 2], 1)
        return Refined(
            torch.add(shift + combine(with_dead_zone(gates, self.dead_zone), moves)[:, 0], nudge, alpha=0.2),
            hidden,
            change,
            errors,
        )


def _warp_bias(shift: Shift) -> Shift:
    """Return how much farther than asked a bicubic warp moves smooth content: up to 0.05 px."""
    part = shift % 1
    return part * (1 - part) * (0.5 - part)
