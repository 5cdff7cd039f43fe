"""One object to a channel: measure by phase differences, relate, and redraw by phase addition."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasecast.objects.layer import overlap
from phasecast.objects.levels import Range
from phasecast.ops import to_bytes
from phasecast.ops.arrays import clamp
from phasecast.papers.relational.base import Related, Window
from phasecast.papers.relational.channels import Body, follow_channels
from phasecast.papers.relational.relations import Relations
from phasecast.predictor import Frame, MotionField, valid_everywhere
from phasecast.spectral import phase_add

_PIXELS_AT_ONCE = 1 << 20  # over the leads of one object that are drawn together
_INSET = 2 + 2j  # pixels between a tile's corner and its content, so that a fraction of a pixel never wraps
_VISIBLE = 0.02  # of an object's peak, above which a pixel has its motion


class System(NamedTuple):
    """One clip's objects."""

    range: Range
    bodies: list[Body]
    relations: Relations
    moving: list[int]
    """The channels that are redrawn. One that is still or has gone blank stays as it is."""


class Relational(Related):
    """Gradients reach the frames through the objects' appearance, and not through their positions."""

    kind = "relational"

    def tracks(self, clip: np.ndarray) -> np.ndarray:
        return np.stack([body.track for body in follow_channels(clip, Range.of(clip))])

    def predict(self, state: Window, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        systems = state.analysed(self._systems)
        clips = [_frames(state, index, system, np.array(leads)) for index, system in enumerate(systems)]
        for frames in zip(*clips, strict=True):
            frame = torch.stack(frames)
            yield to_bytes(frame) if state.frames[-1].dtype == torch.uint8 else frame

    def valid(self, state: Window, leads: Sequence[float]) -> Iterator[Tensor]:
        return valid_everywhere(state.frames[-1], leads)

    def motion(self, state: Window) -> MotionField:
        shift, confidence = MotionField.none(state.frames[-1])
        for index, system in enumerate(state.analysed(self._systems)):
            before, now = system.relations.at(np.array([-1.0, 0.0])).T
            for channel in system.moving:
                body, step = system.bodies[channel], complex(now[channel] - before[channel])
                plane = (state.frames[-1][index, channel] - system.range.low) / system.range.span
                shown = (plane - body.level).abs() > _VISIBLE * float(np.abs(body.cutouts[-1]).max())
                shown &= torch.from_numpy(~body.scenery).to(shown.device)
                shift[index][:, shown] = shift.new_tensor([[step.real], [step.imag]])
                confidence[index, 0][shown] = 1 / (1 + float(system.relations.links.misfit[channel]))
        return MotionField(shift, confidence)

    def _systems(self, state: Window) -> list[System]:
        systems = []
        for clip in torch.stack(state.frames, 1).movedim(2, -1).numpy(force=True):
            bodies = follow_channels(clip, span := Range.of(clip))
            relations = self.dynamics.relate(np.stack([body.track for body in bodies]), np.array(state.times))
            moving = [
                channel
                for channel, body in enumerate(bodies)
                if body.cutouts[-1].any() and (clip[:-1, ..., channel] != clip[-1, ..., channel]).any()
            ]
            systems.append(System(span, bodies, relations, moving))
        return systems


def _frames(state: Window, index: int, system: System, leads: np.ndarray) -> Iterator[Tensor]:
    """Yield one clip's forecast, `(channel, height, width)` for each lead."""
    (low, high), span = system.range, system.range.span
    ground = state.frames[-1][index].to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    spectra = {}
    for channel in system.moving:
        body = system.bodies[channel]
        ground[channel].masked_fill_(
            torch.from_numpy(~body.scenery).to(ground.device), low + span * body.level
        )
        spectra[channel] = _spectrum(state, index, channel, system)
    at_once = max(1, _PIXELS_AT_ONCE // ground[0].numel())
    for start in range(0, len(leads), at_once):
        places = system.relations.at(leads[start : start + at_once])
        frames = ground.repeat(places.shape[1], 1, 1, 1)
        for channel, spectrum in spectra.items():
            _paste(frames[:, channel], spectrum, system.bodies[channel], places[channel], span)
        yield from clamp(frames, low, high).unbind()


def _spectrum(state: Window, index: int, channel: int, system: System) -> Tensor:
    """Return the mean spectrum of an object's views, each moved so that its centre is at the origin."""
    body = system.bodies[channel]
    tiles = torch.tensor(body.cutouts[body.views], device=state.frames[-1].device)
    for view, time in enumerate(body.views):
        if state.frames[time].requires_grad:  # adds nothing but the way back to the frame
            plane = state.frames[time][index, channel]
            there, here = overlap(body.corners[time], tiles.shape[1:], plane.shape)
            tiles[view, *here].add_((plane[there] - plane[there].detach()) / system.range.span)
    return _moved(torch.fft.fft2(tiles), (body.corners - body.track)[body.views]).mean(0)


def _paste(planes: Tensor, spectrum: Tensor, body: Body, places: np.ndarray, span: float) -> None:
    """Draw an object on each plane: moved within its tile by a phase ramp, and the tile by whole pixels."""
    corners = np.round(places - (body.track - body.corners)[body.views[-1]] - _INSET)
    tiles = torch.fft.ifft2(_moved(spectrum, places - corners)).real * span
    for lead, corner in enumerate(corners.tolist()):
        there, here = overlap(corner, tiles.shape[1:], planes.shape[1:])
        planes[lead, *there].add_(tiles[lead, *here])


def _moved(spectra: Tensor, shifts: np.ndarray) -> Tensor:
    """Add to full spectra (..., fy, fx) the phase ramps of `shifts`, each `dx + i dy`."""
    fy, fx = (-2j * math.pi * np.fft.fftfreq(side) for side in spectra.shape[-2:])
    ramps = np.exp(shifts.imag[:, None] * fy)[:, :, None] * np.exp(shifts.real[:, None] * fx)[:, None]
    return phase_add(spectra, torch.from_numpy(ramps).to(spectra))
