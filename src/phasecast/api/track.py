"""A model's state, kept in step with a clock whose step is only learnt as frames arrive."""

from dataclasses import dataclass
from typing import Any

from phasecast.api.timing import Clock, in_steps
from phasecast.models import Frame, Predictor

# The state is rebuilt once the step is this many times off the one it counts in. Below that, leads are
# rescaled instead, so that jitter in timestamps costs nothing.
MAX_DRIFT = 1.4
# Timed frames kept for that rebuilding: more keep a longer memory through it, and take more room.
FRAMES_KEPT = 8


@dataclass(frozen=True)
class Track:
    """A model's `state`, and the `tick`: the duration that the model takes for one step."""

    state: Any
    clock: Clock
    tick: float | None = None
    recent: tuple[Frame, ...] = ()

    @classmethod
    def start(cls, predictor: Predictor, frame: Frame, clock: Clock) -> "Track":
        return cls(predictor.observe(None, frame), clock, recent=() if clock.time is None else (frame,))

    def extend(self, predictor: Predictor, frame: Frame, clock: Clock) -> "Track":
        if clock.step is None:
            return Track(predictor.observe(self.state, frame), clock)
        recent = (*self.recent, frame)[-FRAMES_KEPT:]
        tick = self.tick or clock.step
        if 1 / MAX_DRIFT < clock.step / tick < MAX_DRIFT:
            state, unseen = self.state, recent[-1:]
        else:
            state, unseen, tick = predictor.observe(None, recent[0]), recent[1:], clock.step
        for later, spacing in zip(unseen, clock.spacings[-len(unseen) :], strict=True):
            state = predictor.observe(state, later, in_steps(spacing, tick))
        return Track(state, clock, tick, recent)

    @property
    def ticks_a_step(self) -> float:
        return in_steps(self.clock.step, self.tick) if self.clock.step and self.tick else 1.0

    def in_ticks(self, leads: list[float]) -> list[float]:
        ratio = self.ticks_a_step
        return [lead * ratio for lead in leads]
