"""One smooth and steady flow for a whole field, pooled from wherever there is something to follow."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.motion.cells import CELL, Grey, Shift, normal_equations, solve
from phasecast.resampling import pooled, warp

Equations = Float[Tensor, "batch 5 rows columns"]
"""Each cell's least-squares equations for its velocity. Those of many cells and frames add up."""

_TINY = 1e-20
# Where each clip has its own steps. More follow a curve past 64 steps, and slow every frame.
_MOST_DOUBLINGS = 7


def pooled_shift(shift: Shift, weight: Tensor) -> Shift:
    """Return the weighted mean shift round each cell. Where nothing has any weight, it is 0."""
    sums = pooled(torch.cat([shift * weight, weight], 1))
    return sums[:, :2] / (sums[:, 2:] + _TINY)


def flow_equations(
    earlier: Grey, later: Grey, guess: Shift, weight: Tensor, elapsed: float | Tensor
) -> Equations:
    """Return what two frames, `elapsed` steps apart, say of the velocity. `guess` is their rough shift."""
    aligned = warp(earlier, guess[:, None], CELL, cubic=True)[:, 0]
    slopes, pull = normal_equations(aligned, later, guess)[0].split([3, 2], 1)
    return torch.cat([slopes, pull / elapsed], 1) * weight


def solve_flow(equations: Equations, guess: Shift) -> Shift:
    """Return the velocity that best fits the equations round each cell, or `guess` where they are silent."""
    sums = pooled(equations)
    sums = sums / (sums[:, :2].sum(1, keepdim=True) + _TINY)
    return guess + solve(sums[:, None], guess[:, None])[:, 0]


def travel(velocity: Shift, steps: float | Tensor, cell: int) -> Shift:
    """Return how far the content of each cell has come after `steps` along the streamlines.

    A half step or less is taken straight, and then joined to itself until it is long enough. `steps` may
    have a value for each clip.
    """
    if isinstance(steps, Tensor):
        counts = (steps.log2().ceil() + 1).clamp(0, _MOST_DOUBLINGS)
        shift = velocity * (steps / 2**counts)
        for done in range(_MOST_DOUBLINGS):  # all of them, since a device is not asked how many it needs
            shift = shift + carried(shift, shift, cell) * (done < counts)
        return shift
    doublings = max(0, math.ceil(math.log2(steps)) + 1)
    shift = velocity * (steps / 2**doublings)
    for _ in range(doublings):
        shift = shift + carried(shift, shift, cell)
    return shift


def carried(cells: Tensor, shift: Shift, cell: int) -> Tensor:
    """Move values on a grid of cells, `cell` pixels apart, by a shift in pixels."""
    return warp(cells, shift[:, None] / cell, 1)[:, 0]
