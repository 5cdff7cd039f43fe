"""Cells travel with their own motion, and land among their neighbours."""

import torch
import torch.nn.functional as F
from torch import Tensor

from phasecast.layers import Vectors
from phasecast.resampling import positions

STAYS = 0.02  # weight that a cell leaves where it was, to fill the place if nothing else arrives


def splat(values: Tensor, travel: Vectors) -> Tensor:
    """Add each cell's values, bilinearly, at the place `travel` cells away. What leaves the grid is lost."""
    batch, channels, rows, columns = values.shape
    target = positions(travel) + travel
    corner = target.detach().nan_to_num().floor_()
    after = target - corner
    x, y = torch.stack([1 - after, after], 2).unbind(1)
    weights = (y[:, :, None] * x[:, None]).flatten(1, 2)
    # A margin of two cells catches all four corners of whatever falls outside.
    stride = columns + 4
    first = ((corner[:, 1].clamp(-2, rows) + 2) * stride + (corner[:, 0].clamp(-2, columns) + 2)).long()
    index = torch.stack([first, first + 1, first + stride, first + (stride + 1)], 1).view(batch, 1, -1)
    shares = (values[:, :, None] * weights[:, None]).reshape(batch, channels, -1)
    landed = values.new_zeros(batch, channels, (rows + 4) * stride)
    landed = landed.scatter_add_(2, index.expand(-1, channels, -1), shares).unflatten(2, (-1, stride))
    return torch.add(landed[..., 2:-2, 2:-2], values, alpha=STAYS)


def weighted(values: Tensor, weight: Tensor) -> Tensor:
    """Return values times a weight, with the weight as a last channel: ready for any kind of averaging."""
    return F.pad(values, (0, 0, 0, 0, 0, 1), value=1) * weight


def normalised(sums: Tensor) -> Tensor:
    """Finish an average that `weighted` began."""
    return sums[:, :-1] / sums[:, -1:]


def expected_shift(shift: Vectors, nearness: Tensor, cell: int) -> Vectors:
    """Return the shift that each place will see if every cell keeps its own, nearer over farther."""
    return normalised(splat(weighted(shift, nearness), shift / cell))
