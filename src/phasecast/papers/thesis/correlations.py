"""The thesis's refiner: one linear layer over the correlations of neighbouring cells (section 4.4)."""

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor, nn

Correlations = Float[Tensor, "batch rows columns size size"]

_AT_ONCE = 4096  # cells whose neighbourhoods are gathered together; more takes more memory and fewer calls


class CorrelationRefiner(nn.Module):
    """A convolution over the cell grid, worked out only for the cells that have something to move.

    Until it is trained, it passes each correlation through.
    """

    def __init__(self, cell: int, reach: int, *, feedback: bool) -> None:
        super().__init__()
        self.reach, values, neighbours = reach, cell * cell, (2 * reach + 1) ** 2
        weight = torch.zeros(values, neighbours, values)
        weight[:, neighbours // 2] = torch.eye(values)
        self.weight, self.bias = nn.Parameter(weight.flatten(1)), nn.Parameter(torch.zeros(values))
        self.feedback_weight = nn.Parameter(torch.zeros_like(self.weight)) if feedback else None

    def forward(
        self,
        correlations: Correlations,
        filled: Bool[Tensor, "batch rows columns"],
        last: Correlations | None,
    ) -> Correlations:
        """Return the refined correlations, or zeros where a cell is not `filled`. `last` is fed back."""
        refined = self._convolve(correlations, filled, self.weight) + self.bias
        if self.feedback_weight is not None:
            last = torch.zeros_like(correlations) if last is None else last
            refined = refined + self._convolve(last, filled, self.feedback_weight)
        return torch.zeros_like(correlations).index_put_(
            (filled,), refined.unflatten(1, correlations.shape[3:])
        )

    def _convolve(self, correlations: Correlations, filled: Tensor, weight: Tensor) -> Tensor:
        margin = (self.reach,) * 4
        table = F.pad(correlations.flatten(3), (0, 0, *margin)).flatten(0, 2)
        centres = F.pad(filled, margin).flatten().nonzero()
        steps = torch.arange(-self.reach, self.reach + 1, device=centres.device)
        offsets = (steps[:, None] * (filled.shape[2] + 2 * self.reach) + steps).flatten()
        parts = (table.index_select(0, (part + offsets).flatten()) for part in centres.split(_AT_ONCE))
        return torch.cat([part.view(-1, weight.shape[1]) @ weight.T for part in parts])
