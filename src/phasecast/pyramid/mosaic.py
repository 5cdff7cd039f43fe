"""The background under a moving camera: a coarse mosaic, registered to the newest frame."""

from typing import NamedTuple, Self

from phasecast.ops import CELL, dilate, enlarge, inside, pad, shrink, to_planes, warp
from phasecast.ops.arrays import (
    PIXELS,
    PerClip,
    Planes,
    Vectors,
    concatenate,
    detached,
    lerp,
    possible,
    zeros,
)
from phasecast.ops.vectors import squared_length
from phasecast.pyramid.camera import camera_shift
from phasecast.pyramid.forecast import State

_SIDE = 2  # pixels along a cell; registration is too loose for more
_PANNING = 0.08  # pixels a step, from which the camera counts as moving
_SLACK, _PARALLAX = 0.3, 0.1  # pixels, and share of the camera's shift, by which the ground may stray
_FADING = 0.98  # of the support, each frame; higher remembers longer, as errors of registration add up


class Mosaic(NamedTuple):
    planes: Planes
    """The ground's channels and then, from 0 to 1, how well it has been seen."""

    @classmethod
    def empty(cls, state: State, channels: int) -> Self:
        return cls(zeros(state.shift, channels + 1, *(_SIDE * side for side in state.shift.shape[2:])))

    def updated(self, frame: Planes, state: State) -> Self:
        """Move with the camera, and take in the cells that moved as it did. A camera at rest leaves none."""
        camera = _camera(state) * state.history.elapsed
        speed = squared_length(camera)
        if not possible(panning := speed.mean(PIXELS, keepdims=True) > _PANNING**2):
            return type(self)(0 * self.planes)
        stray = dilate(squared_length(detached(state.shift) - camera) / (_SLACK**2 + _PARALLAX**2 * speed))
        ground = 1 / (1 + stray * stray)
        ground = ground if state.picture.whole is None else ground * state.picture.whole
        ground, kept = enlarge(ground, _SIDE, self.planes.shape), self._moved(camera * ~state.cuts.repeated)
        support = lerp(kept[:, -1:] * _FADING, 1, ground)
        newest = pad(shrink(to_planes(frame), state.picture.scale * CELL // _SIDE), 0, _SIDE)
        colours = lerp(state.light.applied(kept[:, :-1]), newest, (ground + 1e-6) / (support + 1e-6))
        return type(self)(concatenate([colours, support]) * panning)

    def ahead(self, state: State, steps: PerClip) -> Planes | None:
        """Return the planes as they will lie, unless there is nothing on them."""
        if not possible(self.planes[:, -1] > 0):
            return None
        return self._moved(_camera(state) * (steps / state.judder.strides[:, :1, None, None]))

    def _moved(self, shift: Vectors) -> Planes:
        shift, shape = shift * (_SIDE / CELL), self.planes.shape
        moved, within = warp(self.planes, shift, _SIDE), enlarge(inside(shift, _SIDE, shape), _SIDE, shape)
        return concatenate([moved[:, :-1], moved[:, -1:] * within])


def _camera(state: State) -> Vectors:
    return camera_shift(detached(state.history.cameras[:, 0]), state.shift.shape)
