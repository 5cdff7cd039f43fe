"""Each cell's trajectory, set once for each observed frame. It mixes measured vectors and invents none."""

import math
from typing import Annotated, NamedTuple, Self

from phasecast.ops import CELL, normalised, shrink, smooth, smooth_widely, splat, weighted
from phasecast.ops.arrays import (
    Array,
    Planes,
    Vectors,
    concatenate,
    detached,
    namespace,
    sigmoid,
    stack,
    zeros,
)
from phasecast.ops.vectors import combine, describe, median, squared_length
from phasecast.pyramid.history import RECENT, History
from phasecast.pyramid.networks import Weights, trajectory_network

TRAITS = 6
_GATES = 30  # for each of three terms: the seven hints, and three steps toward neighbours
_FIT_GAIN = 3.0  # so that a gate of the usual size can follow the autoregression in full
_DEAD_ZONE = 0.2  # of gates toward rest; wider keeps more motion exactly steady, and hinders slowing down
_CRAWL = 0.08  # pixels a step; below it a cell stands still, and its changes are noise to be damped
_COASTING = 8.0  # steps after which an acceleration has half died away


class Trajectory(NamedTuple):
    terms: Annotated[Array, "batch 6 rows columns"]
    """Each cell's offset, velocity and acceleration."""
    depth_order: Planes
    """The logarithm of its weight where cells meet."""
    traits: Planes
    """A learned summary of how predictable it is, which travels with it."""
    steady: Planes
    """From 0 to 1 where it moves at a velocity that has not changed."""
    refresh: Planes
    """How far what stands still here should overwrite the remembered background, from 0 to 1."""

    @classmethod
    def at_rest(cls, cells: Planes) -> Self:
        return cls(*(zeros(cells, channels, *cells.shape[2:]) for channels in (6, 1, TRAITS, 1, 1)))

    @property
    def moving(self) -> Planes:
        """The log odds that each cell is in motion: its first trait."""
        return 3 * self.traits[:, :1]

    def travel(self, lead: float) -> Vectors:
        """Return how far each cell will have gone after `lead` steps."""
        offset, velocity, acceleration = self.terms[:, :2], self.terms[:, 2:4], self.terms[:, 4:]
        coasted = 0.25 * lead * lead / (1 + lead / _COASTING)
        return offset * (1 - math.exp(-lead)) + velocity * lead + acceleration * coasted

    def landed(self, travel: Vectors) -> Vectors:
        """Return the shift that each place will see if every cell travels so far, nearer over farther."""
        return normalised(splat(weighted(travel, namespace(travel).exp(self.depth_order)), travel / CELL))

    def in_blocks(self) -> Self:
        """Return the same for blocks of 2 x 2 cells, in which the nearer have more say."""
        xp = namespace(self.terms)
        sums = shrink(
            weighted(concatenate([self.terms, self.traits, self.steady]), xp.exp(self.depth_order)), 2
        )
        means = normalised(sums)
        return type(self)(means[:, :6], xp.log(sums[:, -1:]), means[:, 6:-1], means[:, -1:], means[:, :0])


def set_trajectory(
    weights: Weights, history: History, maps: Planes, features: Planes, scale: int
) -> Trajectory:
    """Read the history, four maps of how well each cell matched, and the refiner's features."""
    xp, velocity, past = namespace(maps), history.velocities[:, 0], history.velocities[:, 1:]
    toward = past - velocity[:, None]
    lean = (_FIT_GAIN * history.fit.mix[..., None, None, None] * toward[:, : RECENT - 1]).sum(1)
    hints = concatenate([stack([lean, median(velocity) - velocity]), toward, -velocity[:, None]])

    shown = detached(hints)
    speed = squared_length(shown[:, -1])
    along = (shown * shown[:, -1:]).sum(2) * (2 / (speed + 0.05))
    overall = concatenate(
        [history.fit.summary()[..., None, None], history.age, 0 * history.age + math.log2(scale)]
    )
    overall = xp.broadcast_to(overall, (*overall.shape[:2], *maps.shape[2:]))
    inputs = concatenate([describe(shown), along.clip(-4, 4), history.errors, overall, maps])
    (outputs,) = weights.run(trajectory_network, inputs, features)
    scores = 5 * xp.tanh(outputs[:, _GATES : _GATES + 2] * 0.3)

    near = smooth(weighted(concatenate([velocity, toward[:, -1]]), xp.exp(scores[:, :1])))  # as trusted
    wide = normalised(smooth_widely(near))
    neighbourly = stack([near[:, :2] / near[:, -1:] - velocity, wide[:, :2] - velocity, wide[:, 2:]])
    steps = combine(outputs[:, :_GATES], concatenate([hints, neighbourly]))
    ignored = outputs[:, RECENT + 2 : _GATES : _GATES // 3, None].clip(-_DEAD_ZONE, _DEAD_ZONE)
    steps = 0.3 * (steps + ignored * velocity[:, None])
    return Trajectory(
        terms=concatenate([steps[:, 0], velocity + steps[:, 1], steps[:, 2]]),
        depth_order=scores[:, 1:],
        traits=outputs[:, -TRAITS:],
        steady=history.steadiness() * (speed > _CRAWL**2),
        refresh=sigmoid(outputs[:, _GATES + 2 : _GATES + 3]),
    )
