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
        views = state.views
        self._scale, self._background, self._afresh = (
            views.scale,
            state.background,
            state.continuity.afresh.float(),
        )
        self._sharp, self._soft = SharpSource(views.frame), interleave(views.small)
        self._range = (
            None if views.frame.dtype == torch.uint8 else _range(views.frame, state.background.picture)
        )

    def frame(self, arrival: Arrival, sharp: bool) -> Tensor:
        scale, background, size = self._scale, self._background, self._background.picture.shape
        picture = self._sharp.warp(arrival.shift * scale, CELL * scale)
        if not sharp:
            soft = _damped(warp(self._soft, arrival.shift[:, None], CELL)[:, 0], arrival.coarser)
            picture = _mix(picture, enlarge(soft, scale, size), enlarge(arrival.finest, CELL * scale, size))
        odds, factor = enlarge(arrival.background, CELL, background.unrest.shape).split(1, 1)
        behind = torch.maximum(
            odds.addcmul(factor, background.unrest).sigmoid_() * arrival.onset, self._afresh
        )
        picture = _mix(picture, background.picture, enlarge(behind, scale, size))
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
