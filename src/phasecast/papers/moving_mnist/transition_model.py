"""A network that gives the odds of an object's next step, and the paths that follow from those odds.

Positions and steps are whole pixels, `(x, y)`. All that it knows of walls and speeds is learned.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.papers.moving_mnist.speed_prior import SpeedPrior
from phasecast.papers.moving_mnist.subpixel_filter import Gait, Steps, heading

_PERIODS = (3, 5, 9, 17, 33, 65, 129)  # pixels, of the waves that tell a distance from its neighbours
_PATHS = 256  # followed for each object; more give smoother odds, and take longer
_PRIOR_WEIGHT = 0.003  # the prior's weights are its own, so this only keeps it from swamping the curves
_STRANGE_STEPS = 2.0  # nats of mean surprise at a track's steps; a few flukes stay below, a foreign track not
_STRANGE_SPEED = 13.0  # nats; about what the prior's floor gives a speed that it has never seen


class Course(NamedTuple):
    """Objects on their way. Everything but `steps` is `(object, 2)`."""

    steps: Steps
    position: Tensor
    """The pixel nearest to the centre of mass."""
    outline: Float[Tensor, "object 2 3"]
    """The offsets from there to the first pixel, to the centre of mass, and to the last pixel."""

    def pick(self, which: Tensor) -> "Course":
        return Course(*(part[which] for part in self))

    def to(self, device: torch.device) -> "Course":
        return Course(*(part.to(device) for part in self))

    def after(self, step: Tensor) -> "Course":
        steps = torch.cat([step[..., None], self.steps[..., :-1]], -1)
        return Course(steps, self.position + step, self.outline)


class Tracks(NamedTuple):
    """The `position` of a course in every frame, and its `outline`."""

    positions: Float[Tensor, "object 2 time"]
    outlines: Float[Tensor, "object 2 3"]

    def to(self, device: torch.device) -> "Tracks":
        return Tracks(*(part.to(device) for part in self))

    def at(self, frames: Tensor, memory: int) -> tuple[Course, Tensor]:
        """Return each object as it stood in its one of `frames`, and its next step: NaN after the last."""
        steps = F.pad(self.positions.diff(), (memory, 1), value=math.nan)
        recent = frames[:, None, None] + torch.arange(memory, -1, -1, device=frames.device).expand(1, 2, -1)
        steps, position = steps.gather(-1, recent), self.positions.gather(-1, recent[..., -1:])
        return Course(steps[..., 1:], position[..., 0], self.outlines), steps[..., 0]

    def latest(self, memory: int) -> Course:
        count, _, length = self.positions.shape
        return self.at(torch.full((count,), length - 1, device=self.positions.device), memory)[0]

    def moments(self, memory: int) -> tuple[Course, Tensor]:
        """Return `at` for every frame but the last, object by object."""
        count, _, length = self.positions.shape
        repeated = Tracks(*(part.repeat_interleave(length - 1, 0) for part in self))
        return repeated.at(torch.arange(length - 1, device=self.positions.device).repeat(count), memory)


class Start(NamedTuple):
    """Rival courses, in the order of the objects that own them. Each object's odds sum to 1."""

    course: Course
    owner: Tensor
    odds: Tensor


class Fan(NamedTuple):
    """Where objects may be after a step. Each row is one possibility, and each object's odds sum to 1."""

    owner: Tensor
    corner: Float[Tensor, "row 2"]
    """Where its first pixel is."""
    step: Float[Tensor, "row 2"]
    odds: Tensor


class StepNetwork(nn.Module):
    """A residual perceptron that looks along one axis at a time, facing the way that the object last went."""

    size: Tensor
    """The width and height of the frames that it has learned from."""

    def __init__(self, hidden: int, depth: int, memory: int, reach: int) -> None:
        super().__init__()
        self.memory, self.reach = memory, reach
        self.register_buffer("size", torch.zeros(2))
        self.prior = SpeedPrior(reach)
        blank = Course(torch.zeros(1, 2, memory), torch.zeros(1, 2), torch.zeros(1, 2, 3))
        inputs = self._features(blank, self.prior.describe(Gait.of(blank.steps))[1], torch.ones(1, 2, 1))
        self.embed = nn.Linear(inputs.shape[-1], hidden)
        self.blocks = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(depth))
        self.readout = nn.Linear(hidden, 2 * reach + 2)

    def forward(self, course: Course, gait: Gait) -> Float[Tensor, "object 2 step"]:
        """Return the log odds of each step from `-reach` to `reach`, on each axis."""
        facing = torch.where(heading(course.steps)[..., :1] < 0, -1.0, 1.0)
        free, pace = self.prior.describe(gait)
        hidden = self.embed(self._features(course, pace, facing))
        for block in self.blocks:
            hidden = hidden + F.silu(block(hidden))
        output = self.readout(hidden)
        # Going on freely is the usual case. The network says how far to trust that, and adds all the rest.
        odds = (output[..., 1:] + (1 + output[..., :1]) * F.pad(free, (self.reach, 0))).log_softmax(-1)
        return torch.where(facing < 0, odds.flip(-1), odds)

    def loss(self, course: Course, step: Tensor) -> Float[Tensor, ""]:
        """Return the mean surprise at the steps that were in fact taken, and a little of the prior's own."""
        gait = Gait.of(course.steps)
        telling = course.steps[:, 0, 1].isfinite()  # a lone step may have been cut short
        prior = (self.prior.surprise(gait) * telling).mean() + self.prior.misfit(gait).mean()
        return self._surprise(course, gait, step).mean() + _PRIOR_WEIGHT * prior

    @torch.no_grad()
    def start(self, tracks: Tracks, owner: Tensor, odds: Tensor) -> Start | None:
        """Weigh rival readings of each object's track. Returns None if an object moves in a strange way."""
        (course, step), latest = tracks.moments(self.memory), tracks.latest(self.memory)
        steps = self._surprise(course, Gait.of(course.steps), step).view(len(owner), -1, 2)
        surprise = steps[:, 1:].sum((1, 2))  # nothing foretells the first step
        usual = surprise < _STRANGE_STEPS * 2 * steps.shape[1]
        usual &= self.prior.surprise(Gait.of(latest.steps)) < _STRANGE_SPEED
        owns = F.one_hot(owner).bool()
        if not (owns & usual[:, None]).any(0).all():
            return None
        weights = (odds.log() - surprise)[:, None].masked_fill(~owns, -math.inf).softmax(0)
        return Start(latest, owner, weights.sum(1))

    @torch.no_grad()
    def fans(self, start: Start) -> Iterator[Fan]:
        """Yield the possibilities after one step, after two, and so on without end. Nothing is random."""
        course, owner, weight = start
        count, span = int(owner[-1]) + 1, torch.arange(-self.reach, self.reach + 1).to(weight)
        moves = torch.cartesian_prod(span, span)
        quantiles = (torch.arange(count * _PATHS, device=span.device) + 0.5) / _PATHS
        while True:
            across, down = self(course, Gait.of(course.steps)).exp().unbind(1)
            odds = (weight[:, None, None] * across[:, :, None] * down[:, None]).flatten()
            # Systematic resampling, with equal paths merged. Each object holds one unit of the running sum.
            drawn = torch.searchsorted(odds.cumsum(0), quantiles)
            drawn, times = drawn.unique_consecutive(return_counts=True)
            path, step = drawn // len(moves), moves[drawn % len(moves)]
            course, owner, weight = course.pick(path).after(step), owner[path], times / _PATHS
            yield Fan(owner, course.position + course.outline[..., 0], step, weight)

    def _surprise(self, course: Course, gait: Gait, step: Tensor) -> Float[Tensor, "object 2"]:
        return -self(course, gait).gather(-1, (step + self.reach).long()[..., None])[..., 0]

    def _features(self, course: Course, pace: Tensor, facing: Tensor) -> Tensor:
        seen, steps = course.steps.isfinite(), course.steps.nan_to_num() * facing
        past = [seen, steps < 0, steps * (2 / self.reach), steps[..., :2] / 2]
        sideways, axis = steps.flip(1)[..., :2].abs() / 2, torch.eye(2).to(facing).expand(len(facing), 2, 2)
        return torch.cat(
            [*past, pace, sideways, *self._place(course, facing), facing, axis, axis * facing], -1
        )

    def _place(self, course: Course, facing: Tensor) -> list[Tensor]:
        """Measure from the frame's edges to the object's middle, front and back. A wall may heed any."""
        far, here = self.size[:, None] - 1, course.position[..., None]
        first, centre, last = (here + course.outline).split(1, -1)
        ahead = torch.where(facing > 0, far - torch.cat([here, last], -1), torch.cat([here, first], -1))
        behind = torch.where(facing > 0, first, far - last)
        return [_distances(ahead), _distances(behind), (centre - here) * facing]


def _distances(pixels: Tensor) -> Tensor:
    angles = (pixels[..., None] * math.tau / pixels.new_tensor(_PERIODS)).flatten(-2)
    return torch.cat([angles.sin(), angles.cos(), (pixels / 4).asinh()], -1)
