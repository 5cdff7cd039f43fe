"""Each pixel's expected squared error: a mix of measured energies, which a network weighs for each cell.

So it has the frames' own units, and lies on the edges that a wrong shift would misplace. The network reads
nothing that only one set of weights gives a meaning to, so it also serves checkpoints that have none.
"""

import math
from typing import NamedTuple, Self

from phasecast.ops import CELL, QUIET, Source, enlarge, inside, shrink, smooth, smooth_widely, warp
from phasecast.ops.arrays import PerClip, Planes, concatenate, detached, kernels, namespace, tree_map
from phasecast.ops.vectors import compress, squared_length
from phasecast.pyramid.forecast import State
from phasecast.pyramid.networks import Weights, uncertainty_network
from phasecast.pyramid.occlusion import Fields

_FLOOR = 1e-5  # of the frame's variance, which no forecast is trusted beyond
_UNKNOWN = 2.0  # times the detail's energy, a step: about what a shift of two pixels costs


class Evidence(NamedTuple):
    """What speaks against one lead. No gradient passes, so learning from it leaves the forecast alone."""

    energies: Planes
    """Of the small picture's pixels, in units of its variance."""
    cells: Planes
    """Their means, the mismatch in hindsight, and the share that comes from beyond the border."""
    hints: Planes
    least: Planes
    """A cell's least error. After a cut, when no motion is known, its detail may go anywhere."""
    spread: PerClip

    @classmethod
    def of(cls, state: State, fields: Fields, lead: float) -> Self:
        block, history = fields.block, tree_map(detached, state.history)
        grey, background, fields = tree_map(detached, (state.picture.grey, state.background, fields))
        xp, shift, (_, spread) = namespace(grey), fields.shift / block, kernels(grey).moments(grey)
        grey, behind = (shrink(x / (spread + 1e-30), block) for x in (grey, background.grey))
        unrest = shrink(xp.expm1(4 * background.unrest) * (4 * QUIET), block)
        source = Source.of(concatenate([grey, unrest]))
        moved = source.sample(source.nodes(shift[:, None], CELL), CELL, grey.shape)[:, 0]
        ahead, soft = moved[:, :1], smooth(moved[:, :1])
        differences = concatenate([ahead - soft, soft - smooth_widely(soft), ahead - grey, ahead - behind])
        energies = smooth(concatenate([(differences * differences).clip(0.0, 1e3), moved[:, 1:], unrest]))

        errors, outside = shrink(history.errors, block), 1 - inside(shift, CELL, grey.shape)
        carried = warp(errors, shift * (1 / CELL), 1)
        cells = concatenate([shrink(energies, CELL), xp.expm1(4 * carried[:, 2:3]) * QUIET, outside])
        overall = [
            0 * fields.steps + math.log(max(lead, 1)),
            0 * fields.steps + math.log2(state.picture.scale * block),
            fields.steps.clip(0.0, 1.0),
            history.age,
            history.fit.summary()[:, -2:, None, None],
            carried.mean((2, 3), keepdims=True),
        ]
        hints = [
            compress(cells[:, :-1], QUIET),
            2 * outside,
            3 * fields.damping[:, :3],
            xp.tanh(0.2 * fields.background),
            carried,
            errors,
            compress(concatenate([squared_length(x) for x in (shift, shift - smooth_widely(shift))]), 1e-2),
            concatenate(overall) + 0 * outside,
        ]
        unknown = (state.cuts.changes[:, :1, None, None] < 0) * (_UNKNOWN * min(lead, CELL))
        least = _FLOOR + unknown * cells[:, :2].sum(1, keepdims=True)
        return cls(energies, cells, concatenate(hints), least, spread)


def uncertainty(weights: Weights, evidence: Evidence) -> Planes:
    """Return its root, at the size of the small picture."""
    energies, cells, hints, least, spread = evidence
    xp, (outputs,) = namespace(hints), weights.run(uncertainty_network, hints)
    shares, count = xp.exp((2 * outputs).clip(-12.0, 6.0)), energies.shape[1]
    nearby = smooth((shares[:, count:] * cells).sum(1, keepdims=True) + least)
    factors = enlarge(concatenate([shares[:, :count], nearby]), CELL, energies.shape)
    return xp.sqrt((factors[:, :-1] * energies).sum(1, keepdims=True) + factors[:, -1:]) * spread
