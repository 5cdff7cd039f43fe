"""For each lead: what lands on each cell, what it hides or uncovers, and how much detail is trusted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from phasecast.ops import CELL, normalised, shrink, smooth, splat, weighted
from phasecast.ops.arrays import Planes, Vectors, concatenate, detached, namespace, sigmoid, stack
from phasecast.ops.vectors import combine, describe
from phasecast.pyramid.networks import Weights, occlusion_network
from phasecast.pyramid.trajectory import Trajectory

_FAR = 0.05  # scales the shift itself as an input, where only a long travel matters
_UNCOVERED = 8.0  # log odds for a known background where nothing lands; the network can overrule them
_FARTHEST = 16.0  # steps; later leads are damped as this one is, apart from their longer travel
_SHARPENING = 0.3  # how far a sure forecast may raise the finest band, to win back what interpolation blurs
_CRISP = 0.08  # how far steady motion raises it at the least; more overshoots on smooth textures
_MERGED = (
    0.3  # of the finest band's damping, which holds once it is merged with the next, however sure that is
)


class Fields(NamedTuple):
    """All that it takes to render one lead, on the cells."""

    shift: Vectors
    """How far the content of each cell will have come."""
    background: Planes
    """The log odds of showing the background: a constant, and a factor on each pixel's unrest."""
    damping: Planes
    """The share of each band that fades into those below. The finest's is negative where it grows."""
    onset: float
    """The networks learn from whole steps. Within the first, what they add fades in by this share."""
    block: int
    """The cells a side that each value stands for."""


def land(
    weights: Weights, trajectory: Trajectory, known: Planes, leads: Sequence[float], block: int
) -> list[Fields]:
    """Splat cells in blocks of 1 or 2 a side, and let the network correct that. Leads go as one batch.

    `known` says, from 0 to 1, how well the background has been seen at each cell.
    """
    xp, batch = namespace(known), len(known)
    trajectory, known = (trajectory, known) if block == 1 else (trajectory.in_blocks(), shrink(known, 2))
    travel = concatenate([trajectory.travel(lead) for lead in leads], 0)
    own = concatenate([trajectory.traits, trajectory.steady, trajectory.depth_order, known * known])
    own = concatenate([own] * len(leads), 0)
    cargo, depth_order, known = concatenate([travel, own[:, :-2]]), own[:, -2:-1], own[:, -1:]
    sums = concatenate([weighted(cargo, xp.exp(depth_order)), xp.ones_like(known)])
    sums = splat(sums, travel * (1 / (block * CELL)))
    landed, vacant = normalised(sums[:, :-1]), (1 - 2 * detached(sums[:, -1:])).clip(0, 1)
    shift, steady = landed[:, :2], detached(landed[:, -1:]) * (1 - vacant)

    moves = stack([travel - shift, smooth(shift) - shift, -_FAR * shift])
    times = [min(max(lead, 1.0), _FARTHEST) for lead in leads]
    clocks = concatenate([xp.full_like(known[:batch], x) for t in times for x in (math.log(t), 1 / t)])
    clocks = clocks.reshape(batch, len(leads), 2, *shift.shape[2:]).swapaxes(0, 1).reshape(shift.shape)
    crowding = concatenate([xp.log(sums[:, -2:]), depth_order]) * 0.4
    inputs = [landed[:, 2:-1], own[:, :-3], describe(detached(moves)), crowding, clocks]
    (outputs,) = weights.run(occlusion_network, concatenate(inputs))

    uncovered, damping = vacant * known, sigmoid(2 * outputs[:, 4:])
    finest = damping[:, :1] * (1 + _SHARPENING) - _SHARPENING
    planes = [
        shift + combine(outputs[:, :2], moves[:, :2])[:, 0],
        2 * outputs[:, 2:3] + _UNCOVERED * uncovered,
        2 * outputs[:, 3:4] * (1 - uncovered),
        finest - (finest + _CRISP).clip(0, 2) * steady,  # what has been predictable is never damped
        damping[:, 1:],
    ]
    if block == 2:  # rendered an octave lower, where the two finest bands are one
        planes[3:] = planes[3] * (_MERGED + (1 - _MERGED) * damping[:, 1:2]), damping[:, 2:]
    fields = concatenate(planes).reshape(len(leads), batch, -1, *shift.shape[2:])
    return [
        Fields(x[:, :2], x[:, 2:4], x[:, 4:], min(t, 1.0), block) for x, t in zip(fields, leads, strict=True)
    ]
