"""The transition model: a distribution over an object's next step, and particles that are drawn from it.

Positions and steps are whole pixels, `(x, y)`. All that it knows of walls and speeds is learned. Whether
the walls stop or mirror is a latent variable of the clip, which the tracks so far have to tell.
"""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor, nn

from phasecast.ops.arrays import tree_map
from phasecast.papers.moving_mnist.speed_prior import LOG_GAIN, SpeedPrior
from phasecast.papers.moving_mnist.subpixel_filter import Belief, Steps, heading

_PERIODS = (3, 5, 9, 17, 33, 65, 129)  # pixels, of the waves that tell a distance from its neighbours
_RULE_GAIN = 4.0  # so that one input among 150 is heeded from the start
_PARTICLES = 256  # followed for each object; more give smoother forecasts, and take longer
_PRIOR_WEIGHT = 0.003  # the prior's weights are its own, so this only keeps it from swamping the curves
_OUTLIER_STEPS = 2.0  # mean nats of a track's steps; a few flukes stay below, a foreign track not
_OUTLIER_SPEED = 13.0  # nats; about what the prior's floor gives a speed that it has never seen


class Trajectory(NamedTuple):
    """Objects on their way. `position` is `(object, 2)`."""

    steps: Steps
    position: Tensor
    """The pixel nearest to the centre of mass."""
    outline: Float[Tensor, "object 2 3"]
    """The offsets from there to the first pixel, to the centre of mass, and to the last pixel."""
    mirrored: Bool[Tensor, " object"]
    """Whether the walls mirror a step, or else stop it."""

    @property
    def belief(self) -> Belief:
        return Belief.of(self.steps, self.mirrored)

    def after(self, step: Tensor) -> "Trajectory":
        steps = torch.cat([step[..., None], self.steps[..., :-1]], -1)
        return self._replace(steps=steps, position=self.position + step)


class Tracks(NamedTuple):
    """The `position` of a trajectory in every frame, its `outline`, and whether it is `mirrored`."""

    positions: Float[Tensor, "object 2 time"]
    outlines: Float[Tensor, "object 2 3"]
    mirrored: Bool[Tensor, " object"]

    def under_both_rules(self) -> "Tracks":
        """Return them all between walls that stop, and then between walls that mirror."""
        rules = (self._replace(mirrored=torch.full_like(self.mirrored, rule)) for rule in (False, True))
        return Tracks(*map(torch.cat, zip(*rules, strict=True)))

    def at(self, frames: Tensor, memory: int) -> tuple[Trajectory, Tensor]:
        """Return each object as it stood in its one of `frames`, and its next step: NaN after the last."""
        steps = F.pad(self.positions.diff(), (memory, 1), value=math.nan)
        recent = frames[:, None, None] + torch.arange(memory, -1, -1, device=frames.device).expand(1, 2, -1)
        steps, position = steps.gather(-1, recent), self.positions.gather(-1, recent[..., -1:])
        return Trajectory(steps[..., 1:], position[..., 0], *self[1:]), steps[..., 0]

    def latest(self, memory: int) -> Trajectory:
        count, _, length = self.positions.shape
        return self.at(torch.full((count,), length - 1, device=self.positions.device), memory)[0]

    def moments(self, memory: int) -> tuple[Trajectory, Tensor]:
        """Return `at` for every frame but the last, object by object."""
        count, _, length = self.positions.shape
        repeated = tree_map(lambda part: part.repeat_interleave(length - 1, 0), self)
        return repeated.at(torch.arange(length - 1, device=self.positions.device).repeat(count), memory)


class InitialParticles(NamedTuple):
    """Hypotheses, in the order of the objects that own them. Each object's probabilities sum to 1."""

    trajectory: Trajectory
    owner: Tensor
    probability: Tensor


class Particles(NamedTuple):
    """Where objects may be after a step. Each row is a particle; an object's probabilities sum to 1."""

    owner: Tensor
    corner: Float[Tensor, "row 2"]
    """Where its first pixel is."""
    step: Float[Tensor, "row 2"]
    probability: Tensor


class TransitionModel(nn.Module):
    """A residual perceptron that looks along one axis at a time, facing the way that the object last went."""

    size: Tensor
    """The width and height of the frames that it has learned from."""

    def __init__(self, hidden: int, depth: int, memory: int, reach: int) -> None:
        super().__init__()
        self.memory, self.reach = memory, reach
        self.register_buffer("size", torch.zeros(2))
        self.prior = SpeedPrior(reach)
        self.mirror_odds = nn.Parameter(torch.zeros(()))
        blank = Tracks(torch.zeros(1, 2, 2), torch.zeros(1, 2, 3), torch.tensor([False])).latest(memory)
        inputs = self._features(blank, self.prior.describe(blank.belief)[1], torch.ones(1, 2, 1))
        self.embed = nn.Linear(inputs.shape[-1], hidden)
        self.blocks = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(depth))
        self.readout = nn.Linear(hidden, 2 * reach + 2)

    def forward(self, trajectory: Trajectory, belief: Belief) -> Float[Tensor, "object 2 step"]:
        """Return the log probability of each step from `-reach` to `reach`, on each axis."""
        facing = torch.where(heading(trajectory.steps)[..., :1] < 0, -1.0, 1.0)
        free, speed_features = self.prior.describe(belief)
        hidden = self.embed(self._features(trajectory, speed_features, facing))
        for block in self.blocks:
            hidden = hidden + F.silu(block(hidden))
        output = self.readout(hidden)
        # Going on freely is the usual case. The network says how far to trust that, and adds all the rest.
        probability = (output[..., 1:] + (1 + output[..., :1]) * F.pad(free, (self.reach, 0))).log_softmax(-1)
        return torch.where(facing < 0, probability.flip(-1), probability)

    def loss(self, trajectory: Trajectory, step: Tensor) -> Float[Tensor, ""]:
        """Return the mean negative log-likelihood of the steps taken, and a little of the prior's own."""
        belief = trajectory.belief
        telling = trajectory.steps[:, 0, 1].isfinite()  # a lone step may have been cut short
        prior = (self.prior.nll(belief) * telling).mean() + self.prior.rebound_nll(belief).mean()
        prior = prior + self._rule_nll()[trajectory.mirrored.long()].mean()
        return self._nll(trajectory, belief, step).mean() + _PRIOR_WEIGHT * prior

    @torch.no_grad()
    def start(self, tracks: Tracks, owner: Tensor, probability: Tensor) -> InitialParticles | None:
        """Weigh hypotheses of each object's track, under each rule by how well that explains all objects.

        Returns None if an object moves like none in training.
        """
        tracks, owns = tracks.under_both_rules(), F.one_hot(owner).bool()
        (trajectory, step), latest = tracks.moments(self.memory), tracks.latest(self.memory)
        steps = self._nll(trajectory, trajectory.belief, step).view(2, len(owner), -1, 2)
        nll = steps[:, :, 1:].sum((2, 3))  # nothing foretells the first step
        logs = (probability.log() - nll)[..., None].masked_fill(~owns, -math.inf)
        rules = (logs.logsumexp(1).sum(1) - self._rule_nll()).softmax(0)
        usual = nll < _OUTLIER_STEPS * 2 * steps.shape[2]
        usual &= self.prior.nll(latest.belief).view(2, -1) < _OUTLIER_SPEED
        if not (owns & usual[rules.argmax(), :, None]).any(0).all():
            return None
        weights, (owner, order) = rules[:, None] * logs.softmax(1).sum(2), owner.repeat(2).sort(stable=True)
        return InitialParticles(tree_map(itemgetter(order), latest), owner, weights.flatten()[order])

    @torch.no_grad()
    def propagate(self, start: InitialParticles) -> Iterator[Particles]:
        """Yield the particles after one step, after two, and so on without end. Nothing is random."""
        trajectory, owner, weight = start
        count, span = int(owner[-1]) + 1, torch.arange(-self.reach, self.reach + 1).to(weight)
        moves = torch.cartesian_prod(span, span)
        quantiles = (torch.arange(count * _PARTICLES, device=span.device) + 0.5) / _PARTICLES
        while True:
            across, down = self(trajectory, trajectory.belief).exp().unbind(1)
            probability = (weight[:, None, None] * across[:, :, None] * down[:, None]).flatten()
            # Systematic resampling, with equal paths merged. Each object holds one unit of the running sum.
            drawn = torch.searchsorted(probability.cumsum(0), quantiles)
            drawn, times = drawn.unique_consecutive(return_counts=True)
            path, step = drawn // len(moves), moves[drawn % len(moves)]
            trajectory, owner = tree_map(itemgetter(path), (trajectory, owner))
            trajectory, weight = trajectory.after(step), times / _PARTICLES
            yield Particles(owner, trajectory.position + trajectory.outline[..., 0], step, weight)

    def _rule_nll(self) -> Float[Tensor, " rule"]:
        return F.softplus(torch.stack([self.mirror_odds, -self.mirror_odds]) * LOG_GAIN)

    def _nll(self, trajectory: Trajectory, belief: Belief, step: Tensor) -> Float[Tensor, "object 2"]:
        return -self(trajectory, belief).gather(-1, (step + self.reach).long()[..., None])[..., 0]

    def _features(self, trajectory: Trajectory, speed_features: Tensor, facing: Tensor) -> Tensor:
        seen, steps = trajectory.steps.isfinite(), trajectory.steps.nan_to_num() * facing
        past = [seen, steps < 0, steps * (2 / self.reach), steps[..., :2] / 2]
        sideways, axis = steps.flip(1)[..., :2].abs() / 2, torch.eye(2).to(facing).expand(len(facing), 2, 2)
        place, rule = self._place(trajectory, facing), _RULE_GAIN * trajectory.mirrored[:, None, None]
        return torch.cat(
            [*past, speed_features, sideways, *place, facing, axis, axis * facing, rule.expand_as(facing)], -1
        )

    def _place(self, trajectory: Trajectory, facing: Tensor) -> list[Tensor]:
        """Measure from the frame's edges to the object's middle, front and back. A wall may heed any."""
        far, here = self.size[:, None] - 1, trajectory.position[..., None]
        first, centre, last = (here + trajectory.outline).split(1, -1)
        ahead = torch.where(facing > 0, far - torch.cat([here, last], -1), torch.cat([here, first], -1))
        behind = torch.where(facing > 0, first, far - last)
        return [_distances(ahead), _distances(behind), (centre - here) * facing]


def _distances(pixels: Tensor) -> Tensor:
    angles = (pixels[..., None] * math.tau / pixels.new_tensor(_PERIODS)).flatten(-2)
    return torch.cat([angles.sin(), angles.cos(), (pixels / 4).asinh()], -1)
