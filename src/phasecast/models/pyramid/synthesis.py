"""Draw each lead time from observed pictures, never from an earlier prediction.

A phase ramp is a shift, so overlap-adding shifted cells and resampling are two forms of one step. Resampling
is the faster.
"""

import torch
from torch import Tensor

from phasecast.dynamics import Arrival
from phasecast.models.pyramid.state import PyramidState
from phasecast.motion import CELL
from phasecast.resampling import SharpSource, enlarge, interleave, shrink, to_bytes, warp


class Synthesis:
    """The sources that all lead times share: the newest frame, sharp and soft, and the background."""

    def __init__(self, state: PyramidState) -> None:
        self._state = state
        self._moving = state.course.moving.sigmoid()
        self._known = state.background.known
        self._afresh = state.continuity.afresh.float()
        self._sharp = SharpSource(state.frame)
        self._soft = interleave(torch.cat([state.small, self._moving], 1))
        self._range = (
            None if state.frame.dtype == torch.uint8 else _range(state.frame, state.background.picture)
        )

    def frame(self, arrival: Arrival, sharp: bool) -> Tensor:
        scale, size = self._state.scale, self._state.frame.shape
        soft, moved = warp(self._soft, arrival.shift[:, None], CELL)[:, 0].split([size[1], 1], 1)
        picture = self._sharp.warp(arrival.shift * scale, CELL * scale)
        if not sharp:
            damped = enlarge(_damped(soft, arrival.coarser), scale, size)
            picture = _mix(picture, damped, enlarge(arrival.finest, CELL * scale, size))
        odds, *factors = enlarge(arrival.background, CELL, moved.shape).split(1, 1)
        for factor, mask in zip(factors, (self._known, moved, self._moving), strict=True):
            odds = odds.addcmul(factor, mask)
        behind = torch.maximum(odds.sigmoid_() * arrival.onset, self._afresh)
        picture = _mix(picture, self._state.background.picture, enlarge(behind, scale, size))
        return to_bytes(picture) if self._range is None else picture.clamp(*self._range)


def _damped(picture: Tensor, shares: Tensor) -> Tensor:
    """Fade each octave into the one below it, by shares that are given on the cells."""
    fine, middle, coarse = shares.split(1, 1)
    half = shrink(picture, 2)
    quarter = shrink(half, 2)
    quarter = torch.lerp(quarter, enlarge(shrink(quarter, 2), 2, quarter.shape), coarse)
    half = torch.lerp(half, enlarge(quarter, 2, half.shape), enlarge(middle, 2, half.shape))
    return torch.lerp(picture, enlarge(half, 2, picture.shape), enlarge(fine, 4, picture.shape))


def _mix(own: Tensor, other: Tensor, share: Tensor) -> Tensor:
    """Blend `other` into a temporary, in place where no gradient needs the old values."""
    return torch.lerp(own, other, share) if torch.is_grad_enabled() else own.lerp_(other, share)


def _range(frame: Tensor, background: Tensor) -> tuple[Tensor, Tensor]:
    """Return the least and the greatest value that each channel of the sources holds."""
    frame, background, axes = frame.detach(), background.detach(), (2, 3)
    low = torch.minimum(frame.amin(axes, keepdim=True), background.amin(axes, keepdim=True))
    return low, torch.maximum(frame.amax(axes, keepdim=True), background.amax(axes, keepdim=True))
