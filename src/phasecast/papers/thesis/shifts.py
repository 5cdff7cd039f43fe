"""A refiner of optical flow. It answers with a phase ramp for each cell, which cannot blur.

It is the convolutional refiner that the thesis's outlook asks for. Like the linear one, it reads spectra and
never a pixel. What it feeds back travels with the cells (eq. 3.6).

Its loops are closed, so nothing in them is detached: a partial gradient leads training astray.
"""

import math
from enum import IntEnum
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from jaxtyping import Complex, Float
from torch import Tensor, nn

from phasecast import spectral
from phasecast.ops import filtered, normalised, smooth, solve, splat, weighted
from phasecast.ops.arrays import Vectors, clamp
from phasecast.ops.vectors import combine, compress, describe
from phasecast.papers.layers import Conv, Embed, Head
from phasecast.papers.thesis.similarity import fit_similarity

Spectra = Complex[Tensor, "batch rows columns fy fx"]

_BAND = 0.3  # cycles a pixel that are read on each axis; higher ones wrap at the least shift
_GATES = (0.7, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.3, 0.5)
"""At the start, of: two slope fits; toward the near, middle and wide mean; the turn about the last; toward
rest; toward one similarity for the frame; and the turn of that."""
_PROPOSALS = len(_GATES)
_STEEPEST = 0.25  # slope of the flow that can be a turn; a steeper one is an edge, and would feed on itself
_RESIDUAL_GAIN = 0.05  # pixels for a unit of output, after the first pass; more is quicker and noisier
_LEVELS = 2  # of the U-Net below the cells


class Pair(IntEnum):
    """What the two frames are whose spectra the refiner is shown."""

    FIRST = 0
    ITERATED = 1
    """A prediction of the later frame, and that frame: the phase difference is the refiner's miss."""
    FOLLOWING = 2


class Flow(NamedTuple):
    shift: Vectors
    depth_order: Float[Tensor, "batch 1 rows columns"]
    """The logarithm of a cell's weight where cells meet, which decides occlusions."""
    log_weight: Float[Tensor, "batch 1 rows columns"]
    """The logarithm of its weight in its neighbours' means."""
    hidden: Float[Tensor, "batch width rows columns"]

    @classmethod
    def at_rest(cls, like: Tensor, width: int) -> Self:
        """Return a flow field of zeros on the grid of a single plane."""
        return cls(*(torch.zeros_like(like).repeat(1, count, 1, 1) for count in (2, 1, 1, width)))

    def advected(self, hop: int) -> Self:
        """Return the flow on the next frame's grid."""
        landed = splat(weighted(torch.cat(self, 1), self.depth_order.exp()), self.shift / hop)
        return type(self)(*normalised(landed).split([part.shape[1] for part in self], 1))

    def difference(self, cell: int) -> Spectra:
        return (
            spectral.phase_ramp(self.shift.movedim(1, -1), cell)
            * (0.5 * self.depth_order).exp()[:, 0, ..., None, None]
        )


class ShiftRefiner(nn.Module):
    frequencies: Tensor

    def __init__(self, cell: int, hop: int, width: int, floor: float) -> None:
        super().__init__()
        self.hop, self.width, self.floor = hop, width, floor
        grid = torch.stack(torch.meshgrid(torch.fft.rfftfreq(cell), torch.fft.fftfreq(cell), indexing="xy"))
        self.farthest = cell / 2  # a ramp wraps round beyond it
        self.highest = int(_BAND * cell)
        self.register_buffer("frequencies", math.tau * self._low_bins(grid).T, persistent=False)
        self.spectra = nn.Linear(4 * len(self.frequencies), width)
        self.embed = Embed(3 * _PROPOSALS + 4 + 2 + len(Pair) + width, width)
        self.first, self.last = Conv(width, width), Conv(width, width)
        self.down = nn.ModuleList(Conv(width, width, stride=2) for _ in range(_LEVELS))
        self.across = nn.ModuleList(Conv(width, width) for _ in range(_LEVELS))
        self.head = Head(width, [*_GATES, 0.0, 0.0, 0.0, 0.0])

    def forward(self, earlier: Spectra, later: Spectra, pair: Pair, flow: Flow | None) -> Flow:
        """Correct `flow`, or start one."""
        statistics, sums, mass = self._measure(earlier, later)
        energy = compress(sums[:, :2].sum(1, keepdim=True), self.floor)
        if flow is None:
            flow = Flow.at_rest(energy, self.width)
        weight, following = flow.log_weight.exp(), pair == Pair.FOLLOWING
        near = smooth(sums)
        fits = solve(torch.stack([near, _blurred(near)], 1), None, 0.01, self.floor) * (not following)
        pulls, slopes = _smoothness_proposals(flow.shift, weight * (energy + 1e-2), self.hop)
        normal, pull = (sums * weight).split([3, 2], 1)
        similar, turn = fit_similarity(flow.shift, normal, pull * (not following), mass, self.hop)
        proposals = torch.cat([fits, pulls, torch.stack([similar - flow.shift, turn * following], 1)], 1)
        flags = torch.stack([torch.full_like(energy[:, 0], float(pair == kind)) for kind in Pair], 1)
        inputs = torch.cat(
            [describe(proposals), 8 * slopes, flow.depth_order, flow.log_weight, flags, flow.hidden], 1
        )
        hidden = self._u_net((self.embed(inputs) + self.spectra(statistics).movedim(-1, 1)).relu())
        gates, residual, scores = self.head(hidden).split([_PROPOSALS, 2, 2], 1)
        shift = (
            flow.shift
            + combine(gates, proposals)[:, 0]
            + residual * (1 if pair == Pair.FIRST else _RESIDUAL_GAIN)
        )
        depth_order, log_weight = (3 * (scores / 2).tanh()).split(1, 1)
        return Flow(shift.clamp(-self.farthest, self.farthest), depth_order, log_weight, hidden.tanh())

    def _measure(self, earlier: Spectra, later: Spectra) -> tuple[Tensor, Tensor, Tensor]:
        """Return statistics of each bin, each cell's normal equations for a phase slope, and its mass."""
        earlier, later = self._low_bins(earlier), self._low_bins(later)
        before, after = (torch.addcmul(own.real.square(), own.imag, own.imag) for own in (earlier, later))
        cross, power = later * earlier.conj(), before + after
        changes = torch.cat([2 * cross.real, 4 * cross.imag, 2 * (after - before)], -1)
        changes = (changes.unflatten(-1, (3, -1)) / (power + self.floor)[..., None, :]).flatten(-2)
        x, y = self.frequencies.T
        normal = 0.5 * power @ torch.stack([x * x, y * y, x * y], 1)
        sums = torch.cat([normal, -cross.imag @ self.frequencies], -1).movedim(-1, 1).contiguous()
        mass = clamp(later.real[:, None, :, :, 0], 0)
        return torch.cat([changes, compress(power, self.floor)], -1), sums, mass

    def _low_bins(self, spectra: Tensor) -> Tensor:
        count, rows = self.highest + 1, spectra.shape[-2]
        return torch.cat(
            [spectra[..., :count, :count], spectra[..., rows - self.highest :, :count]], -2
        ).flatten(-2)

    def _u_net(self, fine: Tensor) -> Tensor:
        levels = [fine + self.first(fine).relu()]
        for down in self.down:
            levels.append(down(levels[-1]).relu())
        hidden = levels.pop()
        for across in self.across:
            own = levels.pop()
            hidden = own + F.interpolate(
                hidden + across(hidden).relu(), own.shape[2:], mode="bilinear", align_corners=True
            )
        hidden = hidden + self.last(hidden).relu()
        return F.rms_norm(hidden.movedim(1, -1), [self.width]).movedim(-1, 1)


def _smoothness_proposals(shift: Vectors, weight: Tensor, hop: int) -> tuple[Tensor, Tensor]:
    """Return the proposals that the flow suggests by itself, and its slopes along x and y."""
    near = smooth(weighted(shift, weight))
    middle = _blurred(near)
    wide = _blurred(near, 2.8)
    means = torch.stack([normalised(sums) for sums in (near, middle, wide)], 1)
    padded = F.pad(means[:, 0], (1, 1, 1, 1), mode="replicate") / (2 * hop)
    along_x, along_y = (
        padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2],
        padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1],
    )
    along_x, along_y = along_x.clamp(-_STEEPEST, _STEEPEST), along_y.clamp(-_STEEPEST, _STEEPEST)
    # A body that turns about its own centre accelerates by its slopes times its velocity about that centre.
    x, y = (shift - means[:, 2]).split(1, 1)
    others = torch.stack([along_x * x + along_y * y, -0.1 * shift], 1)
    return torch.cat([means - shift[:, None], others], 1), torch.cat([along_x, along_y], 1)


def _blurred(planes: Tensor, spread: float = 1.5) -> Tensor:
    """Blur with a Gaussian of `spread` cells. All that is blurred here is a sum with its own weight."""
    reach = round(2.5 * spread)
    taps = (-0.5 * (torch.arange(-reach, reach + 1, device="cpu") / spread).square()).softmax(0).tolist()
    return filtered(F.pad(planes, [reach] * 4), taps, taps)
