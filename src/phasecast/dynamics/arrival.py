"""The network that settles, for one lead time, what arrives at each cell and how far to trust it."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.dynamics.carrier import TRAITS, Course
from phasecast.dynamics.splat import normalised, splat, weighted
from phasecast.layers import Conv, Embed, Head, combine, describe
from phasecast.resampling import smooth

BANDS = 3
_MOVES = 4  # toward all that landed, toward the cell's own travel, toward the neighbours, toward rest
_FARTHEST = 16.0  # steps; later leads are damped as this one is, apart from their longer travel


class Arrival(NamedTuple):
    shifts: Float[Tensor, "batch layers 2 rows columns"]
    """How far the content of each cell will have come: the front layer's, and perhaps one more guess."""
    blend: Float[Tensor, "batch 6+2*(layers-1) rows columns"]
    """Coefficients from which synthesis works out, pixel by pixel, the share of each source."""
    damping: Float[Tensor, "batch bands rows columns"]
    """The log odds that each octave, finest first, fades into the one below."""


class ArrivalNetwork(nn.Module):
    """Steps 3 and 5 of the phase pyramid. Until it is trained, the nearest arrival wins."""

    def __init__(self, *, cell: int, layers: int, width: int, depth: int) -> None:
        super().__init__()
        self.cell = cell
        self.embed = Embed(2 * TRAITS + 3 * _MOVES + 6, 2 * width)
        self.gather = Conv(2 * width, width)
        self.body = nn.ModuleList(Conv(width, width, dilation=2) for _ in range(depth))
        gates = [0.0] * _MOVES + [0.0, 0.5, 0.0, 0.2] * (layers - 1)
        blend = [0.0, 0.0, -1.0, -1.0, 0.0, 1.0] + [-0.5, -0.5] * (layers - 1)
        self._outputs = [len(gates), len(blend), BANDS]
        self.head = Head(width, gates + blend + [-1.0] * BANDS)

    def forward(self, course: Course, lead: float) -> Arrival:
        travel = course.travel(lead)
        nearest = weighted(torch.cat([travel, course.traits], 1), course.nearness.exp())
        landed = splat(
            torch.cat([nearest, weighted(travel, torch.ones_like(course.nearness))], 1), travel / self.cell
        )
        nearest, every = landed.split([TRAITS + 3, 3], 1)
        shift, traits = normalised(nearest).split([2, TRAITS], 1)
        moves = (
            torch.stack([normalised(every), travel, smooth(shift), torch.zeros_like(shift)], 1)
            - shift[:, None]
        )
        crowding = torch.cat([nearest[:, -1:].log(), every[:, -1:].log(), course.nearness], 1) * 0.4
        time = min(max(lead, 1.0), _FARTHEST)
        clock = [torch.full_like(course.nearness, value) for value in (math.log(time), 1 / time, time / 8)]
        inputs = torch.cat([traits, course.traits, describe(moves.detach()), crowding, *clock], 1)

        hidden = self.gather(self.embed(inputs).relu()).relu_()
        for layer in self.body:
            hidden = hidden + layer(hidden).relu_()
        gates, blend, damping = self.head(hidden).split(self._outputs, 1)
        # A shallow gate slows the front layer, so that a long, steady travel keeps its precision.
        gates = torch.cat(
            [gates[:, : _MOVES - 1], 0.05 * gates[:, _MOVES - 1 : _MOVES], gates[:, _MOVES:]], 1
        )
        return Arrival(shift[:, None] + combine(gates, moves), 2 * blend, 2 * damping)
