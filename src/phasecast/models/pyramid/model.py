"""The phase pyramid as a predictor: its five steps, wired together."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

import torch
from torch import Tensor

from phasecast.dynamics import Arrival, ArrivalNetwork, Carrier, Course, History, expected_shift, lead_table
from phasecast.layers import compress
from phasecast.models.protocol import Frame, MotionField, Trainable
from phasecast.models.pyramid.background import Background
from phasecast.models.pyramid.continuity import Continuity, possible
from phasecast.models.pyramid.guidance import motion_loss
from phasecast.models.pyramid.settings import PyramidSettings
from phasecast.models.pyramid.state import PyramidState
from phasecast.models.pyramid.synthesis import Synthesis
from phasecast.motion import CELL, MotionPyramid, agreement, inside
from phasecast.motion.cells import QUIET
from phasecast.resampling import enlarge, shrink, to_planes

Record = TypeVar("Record", History, Course)

_PIXELS = (1, 2, 3)
_CELLS_AT_ONCE = 40_000  # over all leads that are settled together; more saves calls, and spills the cache
_CROP_CELLS = 32  # a side of a training crop; about what the networks see round a cell


class PhasePyramid(Trainable[PyramidState]):
    """Measures motion from local phase differences, carries it forward and redraws the newest frame.

    Clips in a batch stay apart, and no step waits for the device.
    """

    kind = "phase-pyramid"
    context = 32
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
            cell=CELL,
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
        return self.begin(frame, frame.shape) if state is None else self._advance(self, state, frame, elapsed)

    def advance(self, state: PyramidState, frame: Frame, elapsed: float) -> PyramidState:
        """Take in any frame but the first."""
        picture, small, grey = _views(frame, state.scale)
        planes, contrast = _normalised(state.grey, grey, state.background.grey)
        earlier, later, remembered = planes.split(1, 1)
        prior = expected_shift(state.history.velocities[:, 0] * elapsed, state.course.nearness.exp(), CELL)
        lost = state.continuity.afresh if possible(state.continuity.afresh) else None
        shift, searched, features, aligned = self.measure(planes[:, :2], prior, lost)

        differences = torch.cat([earlier, aligned, remembered], 1).sub_(later)
        maps = torch.cat([compress(differences.square(), 4 * QUIET), state.background.known], 1)
        continuity = state.continuity.judged(differences[:, :2].detach(), contrast / elapsed)

        history = state.history.extended(shift / elapsed, shift / CELL, shrink(maps[:, 1:2], CELL))
        course = self.carrier(history, maps, features, math.log2(state.scale))
        history = _settled(history, state.history, continuity)
        course = _settled(course, state.course, continuity)

        refresh = enlarge(course.refresh, CELL, grey.shape)
        background = state.background.updated(
            picture, grey, (-course.moving).sigmoid(), refresh, continuity.afresh.float(), state.scale
        )
        pair = (earlier, later)
        return PyramidState(
            state.scale, frame, small, grey, pair, shift, searched, history, course, background, continuity
        )

    def predict(self, state: PyramidState, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        synthesis = Synthesis(state)
        for arrival in self._arrivals(state, leads):
            yield self._draw(synthesis, arrival, sharp)

    def valid(self, state: PyramidState, leads: Sequence[float]) -> Iterator[Tensor]:
        for arrival in self._arrivals(state, leads):
            shift = _on_pixels(arrival.shift * state.scale, state)
            yield inside(shift, 1, shift.shape) >= 0.5

    def motion(self, state: PyramidState) -> MotionField:
        shift = state.history.velocities[:, 0] * state.scale
        confidence = agreement(*state.pair, state.shift)
        return MotionField(_on_pixels(shift, state), _on_pixels(confidence, state))

    def compiled(self, backend: str = "inductor") -> Self:
        twin = copy.copy(self)
        steps = (self._advance, self._settle, self._draw)
        twin._advance, twin._settle, twin._draw = (
            torch.compile(step, backend=backend, fullgraph=True) for step in steps
        )
        return twin

    def crop_size(self, size: tuple[int, ...]) -> int:
        scale = self.settings.scale(size)
        return (_CROP_CELLS if scale <= 2 else _CROP_CELLS * 3 // 4) * CELL * scale

    def begin(self, frame: Frame, size: tuple[int, ...]) -> PyramidState:
        scale = self.settings.scale(size)
        picture, small, grey = _views(frame, scale)
        cells = shrink(grey.detach(), CELL)
        blank = torch.zeros_like(grey)
        history, course = History.empty(cells), Course.at_rest(cells, grey)
        background, continuity = Background.of(picture, grey), Continuity.first(grey)
        return PyramidState(
            scale,
            frame,
            small,
            grey,
            (blank, blank),
            history.velocities[:, 0],
            [],
            history,
            course,
            background,
            continuity,
        )

    def guidance(self, state: PyramidState, shift: Tensor) -> Tensor:
        return motion_loss(state, shift)

    def _arrivals(self, state: PyramidState, leads: Sequence[float]) -> Iterator[Arrival]:
        at_once = max(1, _CELLS_AT_ONCE // state.course.nearness.numel())
        for table in lead_table(leads, state.frame.device).split(at_once):
            yield from self._settle(self.arrival, state.course, table)


def _views(frame: Frame, scale: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the frame as float planes, those at the working size, and their mean."""
    picture = to_planes(frame)
    small = shrink(picture, scale)
    return picture, small, small.mean(1, keepdim=True)


def _normalised(earlier: Tensor, later: Tensor, remembered: Tensor) -> tuple[Tensor, Tensor]:
    """Scale three pictures alike, so that the first two have unit variance; also return the divisor."""
    planes = torch.cat([earlier, later, remembered], 1)
    mean = planes[:, :2].detach().mean(_PIXELS, keepdim=True)
    planes = planes - mean
    peak = planes[:, :2].detach().abs().amax(_PIXELS, keepdim=True) + 1e-35  # or squares could overflow
    spread = (planes[:, :2].detach() / peak).square_().mean(_PIXELS, keepdim=True).sqrt() * peak
    contrast = spread + 1e-6 * mean.abs() + 1e-35
    return (planes * contrast.reciprocal()).clamp_(-1e3, 1e3), contrast


def _settled(new: Record, old: Record, continuity: Continuity) -> Record:
    """Keep the old record through a repeated frame, and clear it where the clip starts afresh."""
    if not possible(continuity.repeated | continuity.afresh):
        return new
    keep, take = continuity.repeated.float(), (~(continuity.repeated | continuity.afresh)).float()
    parts = []
    for fresh, stale in zip(new, old, strict=True):
        shape = (-1,) + (1,) * (fresh.ndim - 1)
        parts.append(torch.addcmul(fresh * take.view(shape), stale, keep.view(shape)))
    return type(new)(*parts)


def _on_pixels(cells: Tensor, state: PyramidState) -> Tensor:
    return enlarge(cells, CELL * state.scale, state.frame.shape)
