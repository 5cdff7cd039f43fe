"""The network that corrects each cell's shift from phase differences and match statistics."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phasecast.layers import Conv, Embed, Head, combine, compress, describe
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
from phasecast.resampling import shrink, smooth, warp

_MOVES = 6  # the near and the wide fit; toward the neighbours, the coarser level, the prior and rest
_INPUTS = 3 * len(BINS) + 3 * _MOVES + 6 + 2


class Refined(NamedTuple):
    shift: Shift
    features: Tensor
    """The network's hidden features."""
    aligned: Grey
    """The earlier frame, moved by the shift as it was before the correction."""


class Refiner(nn.Module):
    """One small network for all levels. Until it is trained, it takes the near slope fit as it is."""

    kernels: Tensor

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.register_buffer("kernels", fourier_kernels(), persistent=False)
        self.embed = Embed(_INPUTS, width)
        self.body = nn.ModuleList(Conv(width, width, dilation=1 + layer) for layer in range(depth))
        self.head = Head(width, [0.8] + [0.0] * (_MOVES - 1) + [0.0, 0.0])

    def forward(self, earlier: Grey, later: Grey, shift: Shift, known: Tensor, level: int) -> Refined:
        """Correct `shift`. `known` holds the coarser level's shift, the prior and zero, on axis 1."""
        aligned = warp(earlier, shift[:, None], CELL, cubic=True)[:, 0]
        fits, statistics = slope_fits(aligned, later, shift)
        others = torch.cat([smooth(shift)[:, None], known], 1) - shift[:, None]
        moves = torch.cat([fits.clamp(-4, 4), others], 1)
        unmoved = compress(shrink((later - earlier).square(), CELL), QUIET)
        phases = phase_statistics(aligned, later, self.kernels)
        inputs = [phases, describe(moves), statistics, unmoved, torch.full_like(unmoved, level)]
        hidden = self.embed(torch.cat(inputs, 1)).relu()
        for layer in self.body:
            hidden = hidden + layer(hidden).relu_()
        gates, nudge = self.head(hidden).split([_MOVES, 2], 1)
        return Refined(torch.add(shift + combine(gates, moves)[:, 0], nudge, alpha=0.2), hidden, aligned)
