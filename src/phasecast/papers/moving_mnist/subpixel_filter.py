"""What whole-pixel steps say about the speed behind them.

An object at 2.4 pixels a frame steps 2, 2, 3, 2, 3, and few speeds round to just that. For each of those,
a `Belief` keeps where in its pixel the object can then be: its phase, counted the way that it goes.

A wall either stops a step, which sets the phase anew, or mirrors it, which keeps the phase. The filter needs
no wall's place for that: a mirrored step is shorter than a free one by an odd count of pixels if the wall
lies on a pixel's edge, and by an even count if it lies in the middle.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

Steps = Float[Tensor, "object 2 memory"]
"""The newest first, and NaN before the first sighting."""
Hypotheses = Float[Tensor, "rebound speed 2 object"]
"""Objects come last, where the arithmetic on these short axes is several times faster."""

REBOUNDS = (math.nan, 0.0, 0.5)
"""Where in a pixel an object may turn: anywhere, at its edge or in its middle. Training decides."""
CUT_SHORT = 0.05
"""The probability that a wall shortened a step whose turn was not seen."""

_SPEEDS = 16  # tried on each axis; the prior on pairs of them costs their square
_PINNED = 0.02  # pixels; the slack that a known phase is given, which the spacing of the speeds calls for
_UNBOUNDED = 1e3  # pixels


class Belief(NamedTuple):
    """The filter's state. It heeds all steps but the newest, which something may have cut short."""

    speeds: Float[Tensor, "speed 2 object"]
    fit: Hypotheses
    """How likely the steps before the last straight run are."""
    low: Hypotheses
    high: Hypotheses
    """The range of the phase now, if the newest step was free. Only 0 to 1 agrees with that step."""
    folded: Hypotheses
    """The pixels that the newest step lacks, if a wall mirrored it."""
    mirrored: Bool[Tensor, " object"]

    @classmethod
    def of(cls, steps: Steps, mirrored: Tensor) -> "Belief":
        ways = heading(steps)
        turns = F.pad(ways[..., :-1] * ways[..., 1:] < 0, (0, 1))
        parts = steps.nan_to_num().abs(), ways, turns, _cut_short(steps, turns), steps.isnan()
        lengths, ways, turns, cut, unseen = (part.permute(2, 1, 0).contiguous() for part in parts)
        oldest = _older(unseen, True) & ~unseen & mirrored  # it may have held a turn
        speeds = _speeds(lengths[1:], (cut | turns | oldest)[1:], lengths.amax(0) + 1)
        phases = lengths.new_tensor(REBOUNDS)[:, None, None, None]
        phases = torch.where(ways[:, None, None] > 0, phases, 1 - phases)
        # A slow object may rest some frames on a wall's pixel, and then the moment of its turn is unknown.
        pinned = (turns & ~mirrored)[:, None, None] & (phases + speeds[0] >= 1)
        slack = torch.where(pinned, _PINNED, 1.0)
        starts = phases.nan_to_num() * (1 - slack)
        continues = mirrored & phases[:1].isfinite()
        loose = torch.where(
            continues, unseen[:, None, None], cut[:, None, None] | (turns[:, None, None] & ~pinned)
        )
        folded, unsure, guessed = _mirrored_steps(speeds, lengths, turns, cut & ~unseen, oldest, continues)
        drifts = speeds - lengths[:, None, None] - folded
        fit, low, high = _filtered(drifts, unsure * _UNBOUNDED, loose.to(speeds), starts, starts + slack)
        fit, drift = fit * guessed / slack.prod(0), speeds - lengths[0]
        return cls(speeds, fit, low + drift, high.maximum(low) + drift, folded[0], mirrored)

    def within(self, least: float, most: float) -> Hypotheses:
        """Return the likelihood of the steps, with a phase in this range."""
        return self.fit * (self.high.clamp(least, most) - self.low.clamp(least, most))

    def evidence(self) -> Float[Tensor, "rebound 2 object"]:
        """Return the likelihood of the steps for each kind of rebound, if all speeds are equally likely."""
        return self.within(0, math.inf).sum(1) * (self.speeds[1] - self.speeds[0]).abs()

    def next_lengths(self, reach: int) -> Float[Tensor, "length 2 object"]:
        """Return the likelihood of each length of a free next step, if the newest was not stopped."""
        low, high = (self.low - self.folded).clamp(0, 1), (self.high - self.folded).clamp(0, 1)
        fit = self.fit * torch.where(self.folded > 0, CUT_SHORT, 1.0)
        short = self.speeds.floor()
        edge = (short + 1 - self.speeds).clamp(low, high)
        probability = low.new_zeros(reach + 3, *low.shape[2:])
        for length, room in ((short, edge - low), (short + 1, high - edge)):
            probability.scatter_add_(0, length.long(), (fit * room).sum(0))
        return probability[: reach + 1]


def heading(steps: Steps) -> Steps:
    """Return the way, 1 or -1, that each step or else the last one before it went; 0 if none has."""
    signs = steps.nan_to_num().sign().flip(-1)
    return signs.gather(-1, signs.abs().cummax(-1).indices).flip(-1)


def _cut_short(steps: Steps, turns: Tensor) -> Bool[Tensor, "object 2 memory"]:
    """Mark the steps whose free length is unknown: the unseen ones, and those that lead up to a turn."""
    next_move = F.pad(steps[..., :-1] != 0, (1, 0)).cummax(-1).indices
    return steps.isnan() | F.pad(turns[..., :-1], (1, 0)).gather(-1, next_move)


def _older(values: Tensor, beyond: float) -> Tensor:
    """Return, for each step, the value of the one before it."""
    return torch.cat([values[1:], torch.full_like(values[:1], beyond)])


def _mirrored_steps(
    speeds: Tensor, lengths: Tensor, turns: Tensor, leading: Tensor, oldest: Tensor, continues: Tensor
) -> tuple[Tensor, Tensor, Hypotheses]:
    """Return the pixels that each step lacks, whether it may have ended on either side, and the prior.

    Of the two steps round a turn, the shorter holds the rebound. The oldest and the newest step may hold
    one whose turn is out of sight, at the speeds that they are too short for.
    """
    before = _older(lengths, 0)
    holds = (turns & (lengths < before)) | (turns & (lengths >= before)).roll(1, 0)
    tied = (turns & (lengths == before)).roll(1, 0)
    lacking = (speeds.floor() - lengths[:, None]).relu()[:, None]
    ends = torch.cat([~turns[:1], oldest[1:] & ~leading[1:]])
    unseen = ends[:, None, None] & (lacking > 0)
    odd = speeds.new_tensor([place == 0 for place in REBOUNDS])[:, None, None, None]
    folded = (lacking + (lacking + odd) % 2) * ((holds[:, None, None] | unseen) & continues)
    unsure = (tied[:, None] | (leading[:, None] & (speeds < 1)))[:, None] & continues
    return folded, unsure, torch.where(unseen[1:].any(0) & continues[0], CUT_SHORT, 1.0)


def _speeds(lengths: Tensor, loose: Tensor, most: Tensor) -> Tensor:
    """Spread speeds over those by which every straight stretch is within a pixel of its length."""
    least = torch.zeros_like(most)
    stretches = single = lengths.masked_fill(loose, math.nan)
    for count in range(1, len(lengths) + 1):
        least = least.maximum((stretches.nan_to_num(0).amax(0) - 1) / count)
        most = most.minimum((stretches.nan_to_num(math.inf).amin(0) + 1) / count)
        stretches = stretches[:-1] + single[count:]
    return torch.lerp(least, most, (torch.arange(_SPEEDS).to(lengths)[:, None, None] + 0.5) / _SPEEDS)


def _filtered(drifts: Tensor, margins: Tensor, loose: Tensor, *fresh: Tensor) -> tuple[Hypotheses, ...]:
    """Narrow the phase step by step. A `loose` step closes a run, and the next has a `fresh` range."""
    low = torch.zeros_like(drifts[0])
    fit, high = low + 1, low + 1
    for age in range(len(drifts) - 1, 0, -1):
        drift, closes = drifts[age], loose[age]
        fit.lerp_(fit * (high - low).relu_(), closes)
        low.add_(drift).clamp_(min=-margins[age]).lerp_(fresh[0][age - 1], closes)
        high.add_(drift).clamp_(max=1 + margins[age]).lerp_(fresh[1][age - 1], closes)
    return fit, low, high
