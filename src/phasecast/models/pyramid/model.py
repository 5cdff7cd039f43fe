"""The phase pyramid as a predictor: its five steps, wired together."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import torch
from torch import Tensor

from phasecast.dynamics import Arrival, ArrivalNetwork, Carrier, expected_shift, lead_table
from phasecast.layers import compress
from phasecast.models.protocol import Frame, MotionField, Streaming
from phasecast.models.pyramid.compiling import compiled_advance, compiled_step
from phasecast.models.pyramid.continuity import Steps, chosen, possible
from phasecast.models.pyramid.drift import Drift
from phasecast.models.pyramid.drifting import by_kind, drifted, followed
from phasecast.models.pyramid.gaps import is_blank, without_gaps
from phasecast.models.pyramid.guidance import motion_loss
from phasecast.models.pyramid.settings import PyramidSettings
from phasecast.models.pyramid.state import PyramidState
from phasecast.models.pyramid.synthesis import Synthesis
from phasecast.models.pyramid.views import Views, standardised
from phasecast.motion import CELL, QUIET, MotionPyramid, agreement, inside, sourced, travel
from phasecast.resampling import enlarge, shrink

_CELLS_AT_ONCE = 40_000  # over all leads that are settled together; more saves calls, and spills the cache
_LONG_GAP = 2.5  # steps between two frames, from which a search does better than the expected motion
_CROP_CELLS = 32  # a side of a training crop; about what the networks see round a cell


class PhasePyramid(Streaming[PyramidState]):
    """Measures motion from local phase differences, carries it forward and redraws the newest frame.

    Clips in a batch stay apart, and no step waits for the device.
    """

    kind = "phase-pyramid"
    context = 32
    settings_type = PyramidSettings
    settings: PyramidSettings

    def __init__(self, settings: PyramidSettings) -> None:
        super().__init__()
        self.settings = settings
        self.measure = MotionPyramid(
            levels=settings.levels,
            width=settings.refiner_width,
            depth=settings.refiner_depth,
        )
        self.carrier = Carrier(
            features=settings.refiner_width,
            width=settings.carrier_width,
            wide=settings.carrier_wide,
            levels=settings.carrier_levels,
        )
        self.arrival = ArrivalNetwork(cell=CELL, width=settings.arrival_width, depth=settings.arrival_depth)
        # The three steps that `compiled` replaces.
        self._advance: Callable[..., PyramidState] = type(self).advance
        self._settle: Callable[..., list[Arrival]] = ArrivalNetwork.forward
        self._draw: Callable[..., Frame] = Synthesis.frame

    def observe(self, state: PyramidState | None, frame: Frame, elapsed: float = 1.0) -> PyramidState:
        return self._observe(state, frame, None, elapsed)

    def observe_with_gaps(
        self, state: PyramidState | None, frame: Frame, gaps: Tensor, elapsed: float
    ) -> PyramidState:
        return self._observe(state, frame, (~gaps).float(), elapsed)

    def advance(self, state: PyramidState, frame: Frame, seen: Tensor | None, elapsed: Steps) -> PyramidState:
        """Take in any frame but the first."""
        views = Views.of(frame, state.views.scale, seen)
        pair, contrast = standardised(state.views.grey, views.grey)
        prior = expected_shift(state.course.next_step * elapsed, state.course.nearness.exp(), CELL)
        lost = state.continuity.afresh | (elapsed >= _LONG_GAP)
        refined, searched = self.measure(pair, prior, lost if possible(lost) else None)
        refined, witnessed = without_gaps(refined, state.views, views)
        shift, features, change, errors = refined
        continuity = state.continuity.judged(pair.detach(), errors.detach(), contrast, elapsed)

        strange = shrink(((state.background.grey - views.grey) / contrast).clamp_(-1e3, 1e3).square(), CELL)
        maps = torch.cat([compress(torch.cat([errors, strange], 1), QUIET), state.background.known], 1)
        history = state.history.extended(shift / elapsed, shift / CELL, maps[:, :1], maps[:, 1:2])
        course = self.carrier(history, maps, features, math.log2(views.scale))
        course = course if witnessed is None else course.continued(witnessed)
        if possible(continuity.repeated | continuity.afresh):
            history = continuity.settled(history, state.history)
            course = continuity.settled(course, state.course)
            pair = chosen(continuity.repeated, state.pair, pair)
            shift = chosen(continuity.repeated, state.shift, shift)
        background = state.background.updated(views, change, course, continuity.afresh)
        return PyramidState(views, pair, shift, searched, history, course, background, continuity)

    def predict(self, state: PyramidState, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        by_cell = self._carried(state, leads, sharp)
        return by_kind(state.drift, by_cell, lambda drift: drifted(state, drift, leads, sharp))

    def valid(self, state: PyramidState, leads: Sequence[float]) -> Iterator[Tensor]:
        shifts = by_kind(
            state.drift,
            _landed(state, leads),
            lambda drift: (travel(drift.velocity, lead, state.cell) for lead in leads),
        )
        return (_observed(shift, state) >= 0.5 for shift in shifts)

    def motion(self, state: PyramidState) -> MotionField:
        shift = state.history.velocities[:, 0] * state.views.scale
        if state.drift is not None:
            shift = chosen(state.drift.holds, state.drift.velocity, shift)
        confidence = agreement(state.pair[:, :1], state.pair[:, 1:], state.shift)
        return MotionField(_on_pixels(shift, state), _on_pixels(confidence, state))

    def compiled(self, backend: str = "inductor") -> Self:
        twin = copy.copy(self)
        twin._advance = compiled_advance(type(self).advance, backend)
        twin._settle = compiled_step(ArrivalNetwork.forward, backend)
        twin._draw = compiled_step(Synthesis.frame, backend)
        return twin

    def crop_size(self, size: tuple[int, ...]) -> int:
        scale = self.settings.scale(size)
        return (_CROP_CELLS if scale <= 2 else _CROP_CELLS * 3 // 4) * CELL * scale

    def begin(self, frame: Frame, size: tuple[int, ...]) -> PyramidState:
        return PyramidState.first(Views.of(frame, self.settings.scale(size)))

    def guidance(self, state: PyramidState, shift: Tensor) -> Tensor:
        return motion_loss(state, shift)

    def _observe(
        self, state: PyramidState | None, frame: Frame, seen: Tensor | None, elapsed: float
    ) -> PyramidState:
        if state is None:
            return _first(Views.of(frame, self.settings.scale(frame.shape), seen))
        steps = elapsed if state.unseen is None else state.unseen + elapsed
        new = self._advance(self, state, frame, seen, steps)
        new = new._replace(drift=followed(state, new, steps))
        # A clip starts at its first frame with data. After that a blank frame only lets time pass.
        if state.views.seen is not None and possible(waiting := is_blank(state.views.seen)):
            new = new.unless(waiting, _first(new.views))
        if seen is not None and possible(blank := is_blank(seen)):
            new = new.unless(blank, state)._replace(unseen=blank.float() * steps)
        return new

    def _carried(self, state: PyramidState, leads: Sequence[float], sharp: bool) -> Iterator[Frame]:
        synthesis = Synthesis(state)
        for arrival in self._arrivals(state, leads):
            yield self._draw(synthesis, arrival, sharp)

    def _arrivals(self, state: PyramidState, leads: Sequence[float]) -> Iterator[Arrival]:
        at_once = max(1, _CELLS_AT_ONCE // state.course.nearness.numel())
        for table in lead_table(leads, state.views.frame.device).split(at_once):
            yield from self._settle(self.arrival, state.course, state.background.known, table)


def _first(views: Views) -> PyramidState:
    first = PyramidState.first(views)
    # Bytes and colours are pictures, coded for the eye. A measured field is one plane of numbers.
    field = views.frame.shape[1] == 1 and views.frame.is_floating_point()
    return first._replace(drift=Drift.empty(first.background.support)) if field else first


def _on_pixels(cells: Tensor, state: PyramidState) -> Tensor:
    return enlarge(cells, state.cell, state.views.frame.shape)


def _observed(shift: Tensor, state: PyramidState) -> Tensor:
    """Return how much of each pixel comes from a place that the newest frame shows."""
    if state.views.seen is None:
        return inside(_on_pixels(shift, state), 1, state.views.frame.shape)
    return sourced(shift, state.cell, state.views.seen)


def _landed(state: PyramidState, leads: Sequence[float]) -> Iterator[Tensor]:
    """Yield how far each cell's content will have come, before the arrival network's small correction."""
    for row in lead_table(leads, state.views.frame.device).split(1):
        shift = expected_shift(state.course.travel(row[:, :3]), state.course.nearness.exp(), CELL)
        yield shift * state.views.scale
