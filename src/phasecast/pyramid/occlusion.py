"""For each lead: what lands on each cell, what it hides or uncovers, and how much detail is trusted."""

from typing import NamedTuple

from phasecast.ops import CELL, inside, normalised, shrink, smooth, splat, weighted
from phasecast.ops.arrays import PerClip, Planes, Vectors, concatenate, detached, namespace, sigmoid, stack
from phasecast.ops.vectors import combine, describe
from phasecast.pyramid.networks import Weights, occlusion_network
from phasecast.pyramid.trajectory import TRAITS, Trajectory

_FAR = 0.05  # scales the shift itself as an input, where only a long travel matters
_UNCOVERED = 8.0  # log odds for a known background where nothing lands; the network can overrule them
_FARTHEST = 16.0  # steps; later leads are damped as this one is, apart from their longer travel
_SHARPENING = 0.3  # how far a sure forecast may raise the finest band, to win back what interpolation blurs
_CRISP = 0.08  # how far steady motion raises it at the least; more overshoots on smooth textures
_MERGED = 0.3  # of the finest band's damping, which holds once it is merged with the next, however sure


class Fields(NamedTuple):
    """All that it takes to render one lead, on the cells."""

    shift: Vectors
    """How far the content of each cell will have come."""
    background: Planes
    """The log odds of showing the background: a constant, and factors on a pixel's unrest and matte."""
    brightening: Planes
    vacant: Planes
    """From 0 to 1 where nothing lands, and no background is known from a camera at rest."""
    damping: Planes
    """The share of each band that fades into those below. The finest's is negative where it grows."""
    steps: PerClip
    block: int
    """The cells a side that each value stands for."""


def land(weights: Weights, trajectory: Trajectory, known: Planes, steps: PerClip, block: int) -> list[Fields]:
    """Splat cells in blocks of 1 or 2 a side, and let the network correct that. Leads go as one batch.

    `known` says, from 0 to 1, how well the background has been seen at each cell. `steps` stacks the leads.
    """
    xp, batch = namespace(known), len(known)
    trajectory, known = (trajectory, known) if block == 1 else (trajectory.in_blocks(), shrink(known, 2))
    travel = trajectory.travel(steps).reshape(-1, 2, *known.shape[2:])
    own = [trajectory.traits, trajectory.tendency, trajectory.steady, trajectory.depth_order, known * known]
    own = concatenate([concatenate(own)] * len(steps), 0)
    cargo, depth_order, known = concatenate([own[:, :-2], travel]), own[:, -2:-1], own[:, -1:]
    sums = concatenate([weighted(cargo, xp.exp(depth_order)), xp.ones_like(known)])
    sums = splat(sums, travel * (1 / (block * CELL)))
    landed, vacant = normalised(sums[:, :-1]), (1 - 2 * detached(sums[:, -1:])).clip(0, 1)
    shift, tendency, steady = landed[:, -2:], landed[:, -4:-3], detached(landed[:, -3:-2]) * (1 - vacant)

    nearby = smooth(concatenate([shift, sums[:, -4:-1]]))  # the weighted mean spreads what is in front
    moves = stack([travel - shift, nearby[:, :2] - shift, normalised(nearby[:, 2:]) - shift, -_FAR * shift])
    times = steps.reshape(-1, 1, 1, 1).clip(1.0, _FARTHEST)
    clocks = concatenate([xp.log(times), 1 / times]) + 0 * known
    crowding = concatenate([xp.log(sums[:, -2:]), depth_order]) * 0.4
    outside = 1 - inside(detached(shift), block * CELL, [block * CELL * side for side in shift.shape[2:]])
    inputs = [landed[:, :TRAITS], own[:, :TRAITS], describe(detached(moves)), crowding, clocks]
    (outputs,) = weights.run(occlusion_network, concatenate([*inputs, outside, known]))

    uncovered, damping = vacant * known, sigmoid(2 * outputs[:, 7:])
    steady, kept = steady.clip(0), (-steady).clip(0) / times  # what lies quiet is best left as it is
    finest = damping[:, :1] * (1 + _SHARPENING) - _SHARPENING
    planes = [
        (shift + combine(outputs[:, :3], moves[:, :3])[:, 0]) * (1 - kept),
        2 * outputs[:, 3:4] + _UNCOVERED * (uncovered - kept),
        2 * outputs[:, 4:6] * (1 - uncovered),
        tendency * (1 + outputs[:, 6:7]) * xp.sqrt(times),
        vacant - uncovered,
        finest * (1 - kept) - (finest + _CRISP).clip(0, 2) * steady,  # what was predictable is not damped
        damping[:, 1:],
    ]
    if block == 2:  # rendered an octave lower, where the two finest bands are one
        planes[5:] = planes[5] * (_MERGED + (1 - _MERGED) * damping[:, 1:2]), damping[:, 2:]
    fields = concatenate(planes).reshape(len(steps), batch, -1, *shift.shape[2:])
    return [
        Fields(x[:, :2], x[:, 2:5], x[:, 5:6], x[:, 6:7], x[:, 7:], t, block)
        for x, t in zip(fields, steps, strict=True)
    ]
