"""One smooth and steady flow for a whole field, and semi-Lagrangian travel along it."""

import math

from phasecast.ops import pooled, warp, weighted
from phasecast.ops.arrays import Planes, Steps, Vectors, namespace

TINY = 1e-20
# Where each clip has its own steps. More follow a curve past 64 steps, and slow every frame.
_MOST_DOUBLINGS = 7


def pooled_shift(shift: Vectors, weight: Planes) -> Vectors:
    """Return the weighted mean shift round each cell. Where nothing has any weight, it is 0."""
    sums = pooled(weighted(shift, weight))
    return sums[:, :2] / (sums[:, 2:] + TINY)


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
