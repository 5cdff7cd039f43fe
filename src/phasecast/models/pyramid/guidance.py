"""The loss that true motion, where a scene has it, puts on the pyramid's inner estimates."""

import torch.nn.functional as F
from torch import Tensor

from phasecast.dynamics.splat import normalised, weighted
from phasecast.layers import squared_length
from phasecast.models.pyramid.state import PyramidState
from phasecast.motion import CELL
from phasecast.resampling import enlarge, shrink, smooth

_MOVING = 0.1  # pixels a step from which a pixel counts as in motion
_MASK_WEIGHT = 0.5  # higher sharpens the mask of moving cells, at the expense of the forecast itself
_SEARCH_WEIGHT = 0.5  # of each level of a search, beside the final shift


def motion_loss(state: PyramidState, shift: Tensor) -> Tensor:
    """Return each clip's loss against the true shift of the newest frame's pixels. NaN means unknown."""
    known = shift[:, 0, 0, 0].isfinite() & ~(state.continuity.afresh | state.continuity.repeated).flatten()
    shift = shift.nan_to_num()
    moving = shrink((squared_length(shift) > _MOVING**2).float(), state.views.scale)
    loss = _MASK_WEIGHT * F.binary_cross_entropy_with_logits(
        state.course.moving, shrink(moving, CELL), reduction="none"
    )
    loss = loss.mean((1, 2, 3))

    # Motion matters where there is texture to move, and small objects must not drown in their background.
    later = state.pair[:, 1:].detach()
    weight = ((later - smooth(later)).abs() + 0.01).sqrt() * (1 + 2 * moving)
    sums = shrink(weighted(shrink(shift, state.views.scale) / state.views.scale, weight), CELL // 2)
    loss = loss + _distance(state.shift, sums, 1)
    for level, measured in enumerate(state.searched):
        loss = loss + _SEARCH_WEIGHT * _distance(measured, sums, 2**level)
        sums = shrink(sums, 2)
    return loss * known


def _distance(measured: Tensor, sums: Tensor, pixel: int) -> Tensor:
    """Return a mean distance to the truth that keeps rewarding precision and forgives outliers."""
    truth, weight = normalised(sums) / pixel, sums[:, 2:]
    error = (squared_length(enlarge(measured, 2, truth.shape) - truth) + 1e-4) ** 0.3
    return (error * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3))
