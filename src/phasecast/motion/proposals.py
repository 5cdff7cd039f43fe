"""Candidate shifts for each cell, and the contest between them.

Both look at the frames at half the size of the cells' own level, where a cell is 2 x 2 pixels.
"""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.layers import squared_length
from phasecast.motion.cells import CELL, Shift
from phasecast.resampling import shrink, smooth, warp
from phasecast.spectral import hann, phase_difference

Pair = Float[Tensor, "batch 2 height width"]
"""The earlier and the later frame."""
Candidates = Float[Tensor, "batch count 2 rows columns"]

WINDOW = 32
"""The side of a correlation window. It finds shifts of up to about a third of that."""
_HOP = WINDOW // 2
_HALF_CELL = CELL // 2
_WHITENING_FLOOR = 0.5  # lower sharpens the peaks of faint texture, and raises those of noise
_REACH = 2  # cells to the neighbours that lend their shifts; far enough to clear a smeared motion edge
_RELATIVE_TOLL, _ABSOLUTE_TOLL = (
    0.08,
    0.001,
)  # on leaving the first candidate; higher is smoother, and blinder


class PeakFinder(nn.Module):
    """Finds the two highest peaks of the phase correlation in the wide window round each cell.

    Only the sine of each phase difference is kept. What stands still has none, so it leaves no peak to hide
    that of a small object.
    """

    window: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", hann(WINDOW).sqrt(), persistent=False)

    def forward(self, half: Pair, cells: tuple[int, ...]) -> Candidates:
        below, right, margin = -half.shape[2] % _HOP, -half.shape[3] % _HOP, _HOP // 2
        half = F.pad(half, (margin, margin + right, margin, margin + below), mode="replicate")
        patches = half.unfold(2, WINDOW, _HOP).unfold(3, WINDOW, _HOP).contiguous()
        spectra = torch.fft.rfft2((patches - patches.mean((-2, -1), keepdim=True)).mul_(self.window))
        difference = phase_difference(spectra[:, 0], spectra[:, 1], floor=_WHITENING_FLOOR)
        correlation = torch.fft.irfft2(difference - difference.conj())
        first = _peak(correlation)
        lags = torch.arange(1, WINDOW + 1, device=first.device)
        beside_x, beside_y = ((lags - first[..., None]) % WINDOW < 3).to(half.dtype).unbind(1)
        second = _peak(correlation.addcmul_(beside_y[..., :, None], beside_x[..., None, :], value=-4))
        peaks = ((torch.cat([first, second], 1) + _HOP) % WINDOW - _HOP).to(half.dtype) * 2
        return F.interpolate(peaks, scale_factor=_HOP // _HALF_CELL)[..., : cells[-2], : cells[-1]].unflatten(
            1, (2, 2)
        )


def neighbours(shift: Shift) -> Candidates:
    """Return the shifts of the cells to the left, to the right, above and below."""
    padded = F.pad(shift, (_REACH,) * 4, mode="replicate")
    before, level, after = slice(-2 * _REACH), slice(_REACH, -_REACH), slice(2 * _REACH, None)
    views = ((level, before), (level, after), (before, level), (after, level))
    return torch.stack([padded[..., rows, columns] for rows, columns in views], 1)


def best_match(half: Pair, candidates: Candidates) -> Shift:
    """Give each cell the candidate that carries one frame onto the other best. The first wins a near tie."""
    earlier, later = half.split(1, 1)
    cost = smooth(shrink(warp(earlier, candidates / 2, _HALF_CELL)[:, :, 0].sub_(later).abs_(), _HALF_CELL))
    toll = squared_length(candidates - candidates[:, :1])[:, :, 0].add_(1).log_().clamp_(max=3)
    cost = torch.addcmul(cost, toll, cost * _RELATIVE_TOLL + _ABSOLUTE_TOLL)
    winner = cost.min(1, keepdim=True).indices
    return candidates.gather(1, winner[:, :, None].expand(-1, -1, 2, -1, -1))[:, 0]


def _peak(correlation: Tensor) -> Tensor:
    """Return the `(x, y)` index of each maximum, on axis 1."""
    return torch.stack([correlation.amax(-2).argmax(-1), correlation.amax(-1).argmax(-1)], 1)
