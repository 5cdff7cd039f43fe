"""What the papers' networks share: each reads a few frames in [0, 1], and rolls forward in whole steps."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from jaxtyping import Bool
from numpy.random import Generator
from torch import Tensor

from phasecast.ops import inside, to_bytes
from phasecast.ops.arrays import possible
from phasecast.predictor import Clips, Frame, MotionField, Unrolled

FARTHEST = 200
"""Steps after which a forecast is held. Each is made from the one before, and little is left by then."""
_WARM_UP = 0.15  # of the training budget, over which the horizon grows to its full length


class Context(NamedTuple):
    frames: tuple[Frame, ...]
    spacing: float
    """The steps between the last two frames, which one step of the network stands for."""


def unchanged(past: Clips) -> Bool[Tensor, "batch 1 1 1"]:
    """Tell which clips stand quite still. Their forecast is their frame, whatever a network makes of it."""
    return (past == past[:, -1:]).all((1, 2, 3, 4), keepdim=True)[:, 0]


class Autoregressive(Unrolled[Context]):
    """Turns a `rollout` into a predictor for any units and leads."""

    context = 2
    fills_context = True
    """Whether it is always given `context` frames, or else those that there are and at least two."""

    @abstractmethod
    def rollout(self, past: Clips) -> Iterator[Tensor]:
        """Yield the frames that follow, without end. `past` is scaled to [0, 1]."""

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        """Return what training descends."""
        return (prediction - truth).square().mean()

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        """Train through time, on a horizon that grows during a warm-up (Nogga 2020, section 4.4)."""
        return self._loss(self.rollout, past, future, done)

    def _loss(
        self, rollout: Callable[[Clips], Iterator[Tensor]], past: Clips, future: Clips, done: float
    ) -> Tensor:
        horizon = min(future.shape[1], 1 + int(done / _WARM_UP * future.shape[1]))
        scaled, low, high = self.scaled(past.unbind(1))
        prediction = torch.stack([*islice(rollout(scaled), horizon)], 1)
        return self.error(torch.lerp(low[:, None], high[:, None], prediction.float()), future[:, :horizon])

    def scaled(self, frames: Sequence[Frame]) -> tuple[Clips, Tensor, Tensor]:
        """Return the last `context` frames in [0, 1], and the values that 0 and 1 stand for.

        The first frame is repeated where there are too few.
        """
        count = self.context if self.fills_context else min(max(len(frames), 2), self.context)
        past = torch.stack([*[frames[0]] * count, *frames][-count:], 1).float()
        low, high = (bound(past.detach(), (1, 2, 3, 4), keepdim=True) for bound in (torch.amin, torch.amax))
        return (past - low) / torch.where(high > low, high - low, 1), low[:, 0], high[:, 0]

    def observe(self, state: Context | None, frame: Frame, elapsed: float = 1.0) -> Context:
        return Context((*(state.frames if state else ()), frame)[-self.context :], elapsed)

    def predict(self, state: Context, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        past, low, high = self.scaled(state.frames)
        newest = state.frames[-1].float()
        still = unchanged(past)
        farthest = FARTHEST if possible(~still) else 1  # one step keeps its checks and gradients
        for frame in self._at(past, [min(lead / state.spacing, farthest) for lead in leads]):
            frame = torch.where(still, newest, torch.lerp(low, high, frame.nan_to_num().clamp(0, 1)))
            yield to_bytes(frame) if state.frames[-1].dtype == torch.uint8 else frame

    def valid(self, state: Context, leads: Sequence[float]) -> Iterator[Tensor]:
        shift = self.motion(state).shift
        return (inside(shift * lead, 1, shift.shape) >= 0.5 for lead in leads)

    def motion(self, state: Context) -> MotionField:
        return MotionField.none(state.frames[-1])

    def _at(self, past: Clips, steps: Sequence[float]) -> Iterator[Tensor]:
        """Yield the frame after each number of steps, fading between whole ones."""
        reached = math.inf
        for step in steps:
            if math.ceil(step) < reached:
                later, before, after, reached = self.rollout(past), past[:, -1], past[:, -1], 0
            while reached < step:
                before, after, reached = after, next(later), reached + 1
            yield torch.lerp(after, before, reached - step)
