"""The loss that true motion, where a scene has it, puts on the pyramid's inner estimates."""

import torch
import torch.nn.functional as F
from torch import Tensor

from phasecast.layers import squared_length
from phasecast.models.pyramid.state import PyramidState
from phasecast.motion import CELL
from phasecast.resampling import enlarge, shrink, smooth

_MOVING = 0.1  # pixels a step from which a pixel counts as in motion
_MASK_WEIGHT = 0.5  # higher sharpens the mask of moving pixels, at the expense of the forecast itself


def motion_loss(state: PyramidState, shift: Tensor) -> Tensor:
    """Return each clip's loss against the true shift of the newest frame's pixels. NaN means unknown."""
    known = shift[:, 0, 0, 0].isfinite() & ~(state.continuity.afresh | state.continuity.repeated).flatten()
    shift = shift.nan_to_num()
    moving = shrink((squared_length(shift) > _MOVING**2).float(), state.scale)
    loss = _MASK_WEIGHT * F.binary_cross_entropy_with_logits(state.course.moving, moving, reduction="none")
    loss = loss.mean((1, 2, 3))

    # Motion matters where there is texture to move, and small objects must not drown in their background.
    later = state.pair[1].detach()
    weight = ((later - smooth(later)).abs() + 0.01).sqrt() * (1 + 2 * moving)
    sums = shrink(torch.cat([shrink(shift, state.scale) / state.scale * weight, weight], 1), CELL // 2)
    for level, measured in enumerate(state.shifts):
        truth, weight = sums[:, :2] / sums[:, 2:] / 2**level, sums[:, 2:]
        error = (squared_length(enlarge(measured, 2, truth.shape) - truth) + 1e-4) ** 0.3
        loss = loss + (error * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3)) * (0.5 if level else 1.0)
        sums = shrink(sums, 2)
    return loss * known
