"""One smooth and steady flow for a whole field, and semi-Lagrangian travel along it."""

import math

from phasecast.ops import CELL, Equations, enlarge, pooled, shrink, smooth, solve, sourced, warp
from phasecast.ops.arrays import Planes, Steps, Vectors, namespace, zeros
from phasecast.ops.lucas_kanade import warped_equations

TINY = 1e-20
_LEVELS = 4  # of the search, at most; more follow faster rain, and take more of its growth for motion
_LEAST_SIDE = 16  # pixels of the coarsest level
_ITERATIONS = 2
# Where each clip has its own steps. More follow a curve past 64 steps, and slow every frame.
_MOST_DOUBLINGS = 7


def measured(before: Planes, after: Planes, seen: Planes, levels: int = _LEVELS) -> tuple[Equations, Vectors]:
    """Return each cell's Lucas-Kanade equations, and the smooth shift that solves them, coarse to fine.

    `seen` is the share of each pixel that had data in both pictures.
    """
    before, after, weight = smooth(before), smooth(after), shrink(seen, CELL) ** 8
    if levels > 1 and min(after.shape[2:]) >= 2 * _LEAST_SIDE:
        coarse = measured(shrink(before, 2), shrink(after, 2), shrink(seen, 2), levels - 1)[1]
        shift = enlarge(2 * coarse, 2, weight.shape)
    else:
        shift = zeros(after, 2, *weight.shape[2:])
    for _ in range(_ITERATIONS):
        equations = warped_equations(before, after, shift)[0]
        equations = equations * (weight * sourced(shift * (1 / CELL), 1, weight))
        shift = shift + (solved(equations, shift) - shift).clip(-2, 2)
    return equations, shift


def solved(equations: Equations, guess: Vectors) -> Vectors:
    """Return the velocity that best fits the equations round each cell, or `guess` where they are silent."""
    sums = pooled(equations)
    return guess + solve(sums / (sums[:, :1] + sums[:, 1:2] + TINY), guess)


def travel(velocity: Vectors, steps: Steps, cell: int) -> Vectors:
    """Return how far the content of each cell has come after `steps` along the streamlines.

    A half step or less is taken straight, and then joined to itself until it is long enough.
    """
    if isinstance(steps, int | float):
        counts = most = max(0, math.ceil(math.log2(steps)) + 1)
    else:  # all doublings are done, since a device is not asked how many it needs
        xp, most = namespace(steps), _MOST_DOUBLINGS
        counts = (xp.ceil(xp.log2(steps)) + 1).clip(0, most)
    shift = velocity * (steps / 2**counts)
    for done in range(most):
        shift = shift + carried(shift, shift, cell) * (done < counts)
    return shift


def carried(cells: Planes, shift: Vectors, cell: int) -> Planes:
    """Move values on a grid of cells, `cell` pixels apart, by a shift in pixels."""
    return warp(cells, shift / cell, 1)


def widely(cells: Planes, block: int) -> Planes:
    """Blur over about `block` cells to each side."""
    return enlarge(smooth(smooth(shrink(cells, block))), block, cells.shape)
