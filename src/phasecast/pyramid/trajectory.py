"""Each cell's trajectory, set once for each observed frame. It mixes measured vectors and invents none."""

import math
from typing import Annotated, NamedTuple, Self

from phasecast.ops import CELL, QUIET, normalised, shrink, smooth, smooth_widely, splat, weighted
from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    Steps,
    Vectors,
    concatenate,
    detached,
    floats,
    namespace,
    sigmoid,
    stack,
    zeros,
)
from phasecast.ops.vectors import combine, compress, describe, squared_length
from phasecast.pyramid.camera import camera_shift
from phasecast.pyramid.history import LAGS, RECENT, History
from phasecast.pyramid.networks import Weights, trajectory_network
from phasecast.pyramid.picture import Picture

TRAITS = 6
_GATES = 36  # for each of three terms: the nine hints, and three steps toward neighbours
_FIT_GAIN = 3.0  # so that a gate of the usual size can follow the autoregression in full
_DEAD_ZONE = 0.2  # of gates toward rest; wider keeps more motion exactly steady, and hinders slowing down
_CRAWL = 0.08  # pixels a step; below it a cell stands still, and its changes are noise to be damped
_INERTIA = 0.65  # of the mean traits; higher steadies the detail, and is slower to answer a jolt
_COASTING = 8.0  # steps after which an acceleration has half died away


class Trajectory(NamedTuple):
    terms: Annotated[Array, "batch 6 rows columns"]
    """Each cell's offset, velocity and acceleration."""
    depth_order: Planes
    """The logarithm of its weight where cells meet."""
    traits: Planes
    """A learned summary of how predictable it is, which travels with it."""
    steady: Planes
    """Up to 1 where it moves at a velocity that has not changed, and down to -1 where it lies quiet."""
    refresh: Planes
    """How far what stands still here should overwrite the remembered background, from 0 to 1."""
    tendency: Planes
    """How much brighter its content gets in a step."""

    @classmethod
    def at_rest(cls, cells: Planes) -> Self:
        return cls(*(zeros(cells, channels, *cells.shape[2:]) for channels in (6, 1, TRAITS, 1, 1, 1)))

    @property
    def moving(self) -> Planes:
        """The log odds that each cell is in motion: its first trait."""
        return 3 * self.traits[:, :1]

    def travel(self, lead: Steps) -> Vectors:
        """Return how far each cell will have gone after `lead` steps. An array may stack several leads."""
        offset, velocity, acceleration = self.terms[:, :2], self.terms[:, 2:4], self.terms[:, 4:]
        coasted = 0.25 * lead * lead / (1 + lead / _COASTING)
        return offset * (1 - math.e**-lead) + velocity * lead + acceleration * coasted

    def landed(self, travel: Vectors) -> Vectors:
        """Return the shift that each place will see if every cell travels so far, nearer over farther."""
        return normalised(splat(weighted(travel, namespace(travel).exp(self.depth_order)), travel / CELL))

    def steadied(self, earlier: Self, allowed: PerClip) -> Self:
        """Let the frame's mean traits change slowly, or the forecasts' detail would flicker."""
        lag = (earlier.traits - self.traits).mean((2, 3), keepdims=True)
        return self._replace(traits=self.traits + lag * (_INERTIA * floats(allowed)))

    def in_blocks(self) -> Self:
        """Return the same for blocks of 2 x 2 cells, in which the nearer have more say."""
        xp = namespace(self.terms)
        sums = shrink(
            weighted(
                concatenate([self.terms, self.traits, self.steady, self.tendency]), xp.exp(self.depth_order)
            ),
            2,
        )
        means = normalised(sums)
        terms, traits, steady, tendency = means[:, :6], means[:, 6:-2], means[:, -2:-1], means[:, -1:]
        return type(self)(terms, xp.log(sums[:, -1:]), traits, steady, means[:, :0], tendency)


def set_trajectory(
    weights: Weights, history: History, maps: Planes, features: Planes, picture: Picture, contrast: PerClip
) -> Trajectory:
    """Read the history, five maps of how well each cell matched, and the refiner's features."""
    xp, velocity, past = namespace(maps), history.velocities[:, 0], history.velocities[:, 1:]
    toward = past - velocity[:, None]
    mix, camera = _FIT_GAIN * history.fit.mix[..., None, None], history.cameras[:, 0]
    lean, swings = (mix[..., None] * toward[:, :LAGS]).sum(1), history.cameras[:, 1:] - camera[:, None]
    cameras = camera_shift(stack([camera, (mix * swings[:, :LAGS]).sum(1), swings[:, -1]]), maps.shape)
    hints = concatenate([stack([lean, cameras[:, 0] - velocity]), cameras[:, 1:], toward, -velocity[:, None]])
    changes = concatenate([history.brightening, smooth(history.brightening[:, :1])]) * picture.is_brightness
    relative = (changes / contrast).clip(-10, 10)
    energy = relative * relative
    agreeing = relative[:, 1:] * relative[:, :1] / (energy[:, 1:] + energy[:, :1] + QUIET)

    shown = detached(hints)
    speed = squared_length(shown[:, -1])
    along = (shown * shown[:, -1:]).sum(2) * (2 / (speed + 0.05))
    overall = concatenate(
        [history.fit.summary()[..., None, None], history.age, 0 * history.age + math.log2(picture.scale)]
    )
    overall = xp.broadcast_to(overall, (*overall.shape[:2], *maps.shape[2:]))
    inputs = [
        describe(shown),
        along.clip(-4, 4),
        history.errors,
        overall,
        maps,
        compress(energy, QUIET),
        2 * agreeing,
    ]
    (outputs,) = weights.run(trajectory_network, concatenate(inputs), features)
    scores = 5 * xp.tanh(outputs[:, _GATES : _GATES + 2] * 0.3)

    near = smooth(weighted(concatenate([velocity, toward[:, -1]]), xp.exp(scores[:, :1])))  # as trusted
    wide = normalised(smooth_widely(near))
    neighbourly = stack([near[:, :2] / near[:, -1:] - velocity, wide[:, :2] - velocity, wide[:, 2:]])
    steps = combine(outputs[:, :_GATES], concatenate([hints, neighbourly]))
    ignored = outputs[:, RECENT + 4 : _GATES : _GATES // 3, None].clip(-_DEAD_ZONE, _DEAD_ZONE)
    steps = 0.3 * (steps + ignored * velocity[:, None])
    return Trajectory(
        terms=concatenate([steps[:, 0], velocity + steps[:, 1], steps[:, 2]]),
        depth_order=scores[:, 1:],
        traits=outputs[:, -TRAITS:],
        steady=xp.where(speed > _CRAWL**2, history.steadiness(), -history.quietness()),
        refresh=sigmoid(outputs[:, _GATES + 2 : _GATES + 3]),
        tendency=0.3 * (outputs[:, _GATES + 3 : -TRAITS] * changes).sum(1, keepdims=True),
    )
