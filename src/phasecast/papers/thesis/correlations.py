"""The thesis's refiner: one linear layer over the correlations of neighbouring cells (section 4.4).

The transforms to a correlation and back are linear too, so they are folded into the layer. It then takes
phase differences to phase differences, and the bins outside its `band` cost nothing.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from phasecast import spectral
from phasecast.papers.thesis.cells import Difference
from phasecast.papers.thesis.settings import ThesisSettings

Bins = Float[Tensor, "batch rows columns 2*bins"]
"""The real and imaginary part of each bin in the band."""

_AT_ONCE = 4096  # cells whose neighbourhoods are gathered together; more takes more memory and fewer calls
_EMPTY = 1e-2  # a cell whose spectrum stays below it holds less than a thousandth of white, and is skipped


class FoldedLayer(NamedTuple):
    """A convolution over the cell grid, worked out only for the cells that have something to move."""

    weights: list[Tensor]
    """On the measured phase differences and, with feedback, on the layer's last output."""
    bias: Tensor
    bins: Tensor
    settings: ThesisSettings

    def __call__(self, earlier: Difference, later: Difference, last: Bins | None) -> tuple[Difference, Bins]:
        """Return the refined phase differences, which are zero for an empty cell, and their bins."""
        before, after = (spectra.flatten(3).index_select(3, self.bins) for spectra in (earlier, later))
        filled = torch.view_as_real(after.detach()).flatten(3).abs().amax(3) > _EMPTY
        difference = spectral.phase_difference(before, after, floor=self.settings.floor)
        measured = torch.view_as_real(difference).flatten(3)
        values = self.bias
        for own, weight in zip((measured, last), self.weights, strict=False):
            values = values if own is None else values + self._convolve(own, filled, weight)
        refined = torch.zeros_like(measured).index_put_((filled,), values)
        whole = torch.zeros_like(later).flatten(3)
        whole.index_copy_(3, self.bins, torch.view_as_complex(refined.unflatten(3, (-1, 2))))
        return whole.view_as(later), refined

    def _convolve(self, values: Bins, filled: Tensor, weight: Tensor) -> Tensor:
        reach = self.settings.reach
        table = F.pad(values, (0, 0, *[reach] * 4)).flatten(0, 2)
        centres = F.pad(filled, [reach] * 4).flatten().nonzero()
        steps = torch.arange(-reach, reach + 1, device=centres.device)
        offsets = (steps[:, None] * (filled.shape[2] + 2 * reach) + steps).flatten()
        parts = (table.index_select(0, (part + offsets).flatten()) for part in centres.split(_AT_ONCE))
        return torch.cat([part.view(-1, weight.shape[1]) @ weight.T for part in parts])


class CorrelationRefiner(nn.Module):
    """Holds the layer as the thesis has it. Until it is trained, it passes each correlation through."""

    bins: Tensor
    to_correlation: Tensor
    to_bins: Tensor

    def __init__(self, settings: ThesisSettings) -> None:
        super().__init__()
        self.settings, cell, neighbours = settings, settings.cell, (2 * settings.reach + 1) ** 2
        weight = torch.zeros(cell**2, neighbours, cell**2)
        weight[:, neighbours // 2] = torch.eye(cell**2)
        self.weight, self.bias = nn.Parameter(weight.flatten(1)), nn.Parameter(torch.zeros(cell**2))
        self.feedback_weight = nn.Parameter(torch.zeros_like(self.weight)) if settings.feedback else None

        radius = torch.fft.fftfreq(cell)[:, None].hypot(torch.fft.rfftfreq(cell))
        bins = (radius.flatten() <= settings.band).nonzero()[:, 0]
        units = torch.eye(radius.numel())[bins, None] * torch.tensor([[1], [1j]])
        correlations = spectral.cross_correlation(units.view(-1, *radius.shape)).flatten(1)
        spectra = spectral.correlation_spectrum(torch.eye(cell**2).view(-1, cell, cell)).flatten(1)[:, bins]
        self.register_buffer("bins", bins, persistent=False)
        self.register_buffer("to_correlation", correlations.T, persistent=False)
        self.register_buffer("to_bins", torch.view_as_real(spectra).flatten(1).T, persistent=False)

    def folded(self) -> FoldedLayer:
        cell, side = self.settings.cell, 2 * self.settings.reach + 1
        weights = [
            self.to_bins
            @ (self._tied(weight, cell, side, cell).view(-1, cell**2) @ self.to_correlation).view(cell**2, -1)
            for weight in (self.weight, self.feedback_weight)
            if weight is not None
        ]
        return FoldedLayer(
            weights, self.to_bins @ self._tied(self.bias, cell).flatten(), self.bins, self.settings
        )

    def _tied(self, values: Tensor, *sides: int) -> Tensor:
        """Average over the square's eight symmetries, applied to each of the squares that `values` span."""
        if not self.settings.symmetric:
            return values
        values = values.view([side for side in sides for _ in range(2)])
        down, across = ([*range(first, values.ndim, 2)] for first in (0, 1))
        for axes in (down, across):
            values = values + values.flip(axes)
        return (values + values.movedim(down + across, across + down)).contiguous() / 8
