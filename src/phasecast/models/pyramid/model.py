"""The phase pyramid as a predictor: its five steps, wired together."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from phasecast.dynamics import ArrivalNetwork, Carrier, Course, History, expected_shift
from phasecast.layers import compress
from phasecast.models.protocol import Frame, MotionField, Trainable
from phasecast.models.pyramid.background import Background
from phasecast.models.pyramid.continuity import Continuity
from phasecast.models.pyramid.guidance import motion_loss
from phasecast.models.pyramid.settings import PyramidSettings
from phasecast.models.pyramid.state import PyramidState
from phasecast.models.pyramid.synthesis import Synthesis
from phasecast.motion import CELL, MotionPyramid, agreement, inside
from phasecast.motion.cells import QUIET
from phasecast.resampling import enlarge, shrink, to_planes

Record = TypeVar("Record", History, Course)

_PIXELS = (1, 2, 3)
_CROP_CELLS = 32  # a side of a training crop; about what the networks see round a cell


class PhasePyramid(Trainable[PyramidState]):
    """Measures motion from local phase differences, carries it forward and redraws the newest frame.

    No step branches on a frame's values, so nothing waits for the device and clips in a batch stay apart.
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
        )
        self.arrival = ArrivalNetwork(
            cell=CELL, layers=settings.layers, width=settings.arrival_width, depth=settings.arrival_depth
        )

    def observe(self, state: PyramidState | None, frame: Frame, elapsed: float = 1.0) -> PyramidState:
        if state is None:
            return self.begin(frame, frame.shape)
        picture, small, grey = _views(frame, state.scale)
        earlier, later, remembered, contrast = _normalised(state.grey, grey, state.background.grey)
        prior = expected_shift(state.history.velocities[:, 0] * elapsed, state.course.nearness.exp(), CELL)
        shifts, features, aligned = self.measure(earlier, later, prior)

        errors = (torch.cat([earlier, aligned, remembered], 1) - later).square()
        maps = torch.cat([compress(errors, 4 * QUIET), state.background.known], 1)
        change = errors[:, :1].mean(_PIXELS, keepdim=True) * (contrast / elapsed).square()
        continuity = state.continuity.judged(change.detach(), _variance((aligned - later).detach()))

        history = state.history.extended(shifts[0] / elapsed, shifts[0] / CELL, shrink(maps[:, 1:2], CELL))
        course = self.carrier(history, maps, features, math.log2(state.scale))
        history = _settled(history, state.history, continuity)
        course = _settled(course, state.course, continuity)

        refresh = enlarge(course.refresh, CELL, grey.shape)
        background = state.background.updated(
            picture, grey, (-course.moving).sigmoid(), refresh, continuity.afresh.float(), state.scale
        )
        pair = (earlier, later)
        return PyramidState(
            state.scale, frame, small, grey, pair, shifts, history, course, background, continuity
        )

    def predict(self, state: PyramidState, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        synthesis = Synthesis(state)
        for lead in leads:
            yield synthesis.frame(self.arrival(state.course, lead), lead, sharp=sharp)

    def valid(self, state: PyramidState, leads: Sequence[float]) -> Iterator[Tensor]:
        for lead in leads:
            shift = _on_pixels(self.arrival(state.course, lead).shifts[:, 0] * state.scale, state)
            yield inside(shift, 1, shift.shape) >= 0.5

    def motion(self, state: PyramidState) -> MotionField:
        shift = state.history.velocities[:, 0] * state.scale
        confidence = agreement(*state.pair, state.shifts[0])
        return MotionField(_on_pixels(shift, state), _on_pixels(confidence, state))

    def crop_size(self, size: tuple[int, ...]) -> int:
        return min(_CROP_CELLS * CELL * self.settings.scale(size), 384)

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
            [torch.zeros_like(cells).repeat(1, 2, 1, 1)],
            history,
            course,
            background,
            continuity,
        )

    def guidance(self, state: PyramidState, shift: Tensor) -> Tensor:
        return motion_loss(state, shift)


def _views(frame: Frame, scale: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the frame as float planes, those at the working size, and their mean."""
    picture = to_planes(frame)
    small = shrink(picture, scale)
    return picture, small, small.mean(1, keepdim=True)


def _normalised(earlier: Tensor, later: Tensor, remembered: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Scale three pictures alike, so that the first two have unit variance; also return the divisor."""
    planes = torch.cat([earlier, later, remembered], 1)
    mean = planes[:, :2].detach().mean(_PIXELS, keepdim=True)
    planes = planes - mean
    spread = planes[:, :2].detach().square().mean(_PIXELS, keepdim=True).sqrt()
    contrast = spread + 1e-6 * mean.abs() + 1e-30
    earlier, later, remembered = (planes / contrast).clamp(-1e3, 1e3).split(1, 1)
    return earlier, later, remembered, contrast


def _variance(planes: Tensor) -> Tensor:
    return planes.square().mean(_PIXELS, keepdim=True) - planes.mean(_PIXELS, keepdim=True).square()


def _settled(new: Record, old: Record, continuity: Continuity) -> Record:
    """Keep the old record through a repeated frame, and clear it where the clip starts afresh."""
    keep, take = continuity.repeated.float(), (~(continuity.repeated | continuity.afresh)).float()
    parts = []
    for fresh, stale in zip(new, old, strict=True):
        shape = (-1,) + (1,) * (fresh.ndim - 1)
        parts.append(torch.addcmul(fresh * take.view(shape), stale, keep.view(shape)))
    return type(new)(*parts)


def _on_pixels(cells: Tensor, state: PyramidState) -> Tensor:
    return enlarge(cells, CELL * state.scale, state.frame.shape)
