"""What whole-pixel steps say about the speed behind them.

An object at 2.4 pixels a frame steps 2, 2, 3, 2, 3, and few speeds round to just that. For each of those,
a `Belief` keeps where in its pixel the object can then be: its phase, counted the way that it goes.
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
"""Where in a pixel a turn may leave an object: anywhere, at its edge or in its middle. Training decides."""

_SPEEDS = 16  # tried on each axis; the prior on pairs of them costs their square
_PINNED = 0.02  # pixels; the slack that a known phase is given, which the spacing of the speeds calls for


class Belief(NamedTuple):
    """The filter's state. It heeds all steps but the newest, which something may have cut short."""

    speeds: Float[Tensor, "speed 2 object"]
    fit: Hypotheses
    """How likely the steps before the last straight run are."""
    low: Hypotheses
    high: Hypotheses
    """The range of the phase now, if the newest step was free. Only 0 to 1 agrees with that step."""

    @classmethod
    def of(cls, steps: Steps) -> "Belief":
        ways = heading(steps)
        turns = F.pad(ways[..., :-1] * ways[..., 1:] < 0, (0, 1))
        cut = _cut_short(steps, turns)
        lengths, ways, turns, cut = (
            part.permute(2, 1, 0).contiguous() for part in (steps.nan_to_num().abs(), ways, turns, cut)
        )
        speeds = _speeds(lengths[1:], (cut | turns)[1:], lengths.amax(0) + 1)
        phases = lengths.new_tensor(REBOUNDS)[:, None, None, None]
        phases = torch.where(ways[:, None, None] > 0, phases, 1 - phases)
        # A slow object may rest some frames on a wall's pixel, and then the moment of its turn is unknown.
        pinned = turns[:, None, None] & (phases + speeds[0] >= 1)
        slack = torch.where(pinned, _PINNED, 1.0)
        starts = phases.nan_to_num() * (1 - slack)
        loose = (cut[:, None, None] | (turns[:, None, None] & ~pinned)).to(lengths.dtype)
        fit, low, high = _filtered(speeds, lengths, loose, starts, starts + slack)
        drift = speeds - lengths[0]
        return cls(speeds, fit / slack.prod(0), low + drift, high.maximum(low) + drift)

    def within(self, least: float, most: float) -> Hypotheses:
        """Return the likelihood of the steps, with a phase in this range."""
        return self.fit * (self.high.clamp(least, most) - self.low.clamp(least, most))

    def next_lengths(self, reach: int) -> Float[Tensor, "length 2 object"]:
        """Return the likelihood of each length of the next step, if both it and the newest are free."""
        low, high = self.low.clamp(0, 1), self.high.clamp(0, 1)
        short = self.speeds.floor()
        edge = (short + 1 - self.speeds).clamp(low, high)
        probability = low.new_zeros(reach + 3, *low.shape[2:])
        for length, room in ((short, edge - low), (short + 1, high - edge)):
            probability.scatter_add_(0, length.long(), (self.fit * room).sum(0))
        return probability[: reach + 1]


def heading(steps: Steps) -> Steps:
    """Return the way, 1 or -1, that each step or else the last one before it went; 0 if none has."""
    signs = steps.nan_to_num().sign().flip(-1)
    return signs.gather(-1, signs.abs().cummax(-1).indices).flip(-1)


def _cut_short(steps: Steps, turns: Tensor) -> Bool[Tensor, "object 2 memory"]:
    """Mark the steps whose free length is unknown: the unseen ones, and those that lead up to a turn."""
    next_move = F.pad(steps[..., :-1] != 0, (1, 0)).cummax(-1).indices
    return steps.isnan() | F.pad(turns[..., :-1], (1, 0)).gather(-1, next_move)


def _speeds(lengths: Tensor, loose: Tensor, most: Tensor) -> Tensor:
    """Spread speeds over those by which every straight stretch is within a pixel of its length."""
    least = torch.zeros_like(most)
    stretches = single = lengths.masked_fill(loose, math.nan)
    for count in range(1, len(lengths) + 1):
        least = least.maximum((stretches.nan_to_num(0).amax(0) - 1) / count)
        most = most.minimum((stretches.nan_to_num(math.inf).amin(0) + 1) / count)
        stretches = stretches[:-1] + single[count:]
    return torch.lerp(least, most, (torch.arange(_SPEEDS).to(lengths)[:, None, None] + 0.5) / _SPEEDS)


def _filtered(speeds: Tensor, lengths: Tensor, loose: Tensor, *fresh: Tensor) -> tuple[Hypotheses, ...]:
    """Narrow the phase step by step. A `loose` step closes a run, and the next has a `fresh` range."""
    low = speeds.new_zeros(len(REBOUNDS), *speeds.shape)
    fit, high = low + 1, low + 1
    for age in range(len(lengths) - 1, 0, -1):
        drift, closes = speeds - lengths[age], loose[age]
        fit.lerp_(fit * (high - low).relu_(), closes)
        low.add_(drift).clamp_(min=0).lerp_(fresh[0][age - 1], closes)
        high.add_(drift).clamp_(max=1).lerp_(fresh[1][age - 1], closes)
    return fit, low, high
