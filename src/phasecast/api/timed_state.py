"""A model's state, kept in step with a clock whose step is only learnt as frames arrive."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from phasecast.api.loading import Engine
from phasecast.api.timing import Clock, in_steps
from phasecast.ops.arrays import Planes

# The state is rebuilt once the step is this many times off the one it counts in. Below that, leads are
# rescaled instead, so that jitter in timestamps costs nothing.
MAX_DRIFT = 1.4
# Timed frames kept for that rebuilding: more keep a longer memory through it, and take more room.
FRAMES_KEPT = 8


class Observation(NamedTuple):
    """A frame as a model takes it, and where it had no data, unless it is known to be whole."""

    frame: Planes
    gaps: Planes | None

    def shown(self, predictor: Engine, state: Any, elapsed: float) -> Any:
        if self.gaps is None:
            return predictor.observe(state, self.frame, elapsed)
        return predictor.observe_with_gaps(state, self.frame, self.gaps.all(1, keepdims=True), elapsed)


@dataclass(frozen=True)
class TimedState:
    """A model's `state`, and the `tick`: the duration that the model takes for one step.

    A frame with no data at all is `None`: time passes, and the model is not shown it.
    """

    state: Any
    clock: Clock
    tick: float | None = None
    recent: tuple[Observation | None, ...] = ()
    unseen: float = 0.0
    """The ticks from the last frame that had data to the newest."""

    @classmethod
    def start(cls, predictor: Engine, frame: Observation | None, clock: Clock) -> "TimedState":
        return cls(None, clock, recent=() if clock.time is None else (frame,))._shown(predictor, frame, 0.0)

    def extend(self, predictor: Engine, frame: Observation | None, clock: Clock) -> "TimedState":
        if clock.step is None:
            return replace(self, clock=clock)._shown(predictor, frame, 1.0)
        recent = (*self.recent, frame)[-FRAMES_KEPT:]
        track, new, tick = self, recent[-1:], self.tick or clock.step
        if not 1 / MAX_DRIFT < clock.step / tick < MAX_DRIFT:
            track, new, tick = TimedState.start(predictor, recent[0], clock), recent[1:], clock.step
        for later, spacing in zip(new, clock.spacings[-len(new) :], strict=True):
            track = track._shown(predictor, later, in_steps(spacing, tick))
        return replace(track, clock=clock, tick=tick, recent=recent)

    def _shown(self, predictor: Engine, frame: Observation | None, elapsed: float) -> "TimedState":
        if frame is None:
            return replace(self, unseen=self.unseen + elapsed)
        return replace(self, state=frame.shown(predictor, self.state, self.unseen + elapsed), unseen=0.0)

    @property
    def ticks_a_step(self) -> float:
        return in_steps(self.clock.step, self.tick) if self.clock.step and self.tick else 1.0

    def in_ticks(self, leads: list[float]) -> list[float]:
        ratio = self.ticks_a_step
        return [lead * ratio for lead in leads]
