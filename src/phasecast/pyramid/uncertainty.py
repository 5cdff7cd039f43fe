"""Each pixel's expected squared error: a mix of measured energies, which a network weighs for each cell.

So it has the frames' own units, and lies on the edges that a wrong shift would misplace.
"""

import math

from phasecast.ops import CELL, QUIET, Source, enlarge, shrink, smooth, smooth_widely
from phasecast.ops.arrays import Planes, concatenate, detached, kernels, namespace, tree_map
from phasecast.ops.vectors import compress, squared_length
from phasecast.pyramid.forecast import State
from phasecast.pyramid.networks import Weights, uncertainty_network
from phasecast.pyramid.occlusion import Fields

_FLOOR = 1e-5  # of the frame's variance, which no forecast is trusted beyond


def uncertainty(weights: Weights, state: State, fields: Fields, lead: float) -> Planes:
    """Return its root, at the size of the small picture. Training it leaves the forecast alone."""
    state, fields = tree_map(detached, (state, fields))
    xp, block = namespace(state.pair), fields.block
    _, spread = kernels(state.pair).moments(state.picture.grey)
    grey, behind = (shrink(x / (spread + 1e-30), block) for x in (state.picture.grey, state.background.grey))
    unrest = shrink(xp.expm1(4 * state.background.unrest) * (4 * QUIET), block)
    mismatch = enlarge(xp.expm1(4 * state.history.errors[:, 2:3]) * QUIET, CELL // block, grey.shape)
    source = Source.of(concatenate([grey, mismatch, unrest]))
    moved = source.sample(source.nodes(fields.shift[:, None] / block, CELL), CELL, grey.shape)[:, 0]
    ahead, soft = moved[:, :1], smooth(moved[:, :1])
    differences = concatenate([ahead - soft, soft - smooth_widely(soft), ahead - grey, ahead - behind])
    energies = smooth(concatenate([(differences * differences).clip(0.0, 1e3), moved[:, 1:], unrest]))
    cells = shrink(energies, CELL)

    overall = [0 * fields.steps + x for x in (math.log(max(lead, 1)), math.log2(state.picture.scale * block))]
    overall += [
        fields.steps.clip(0.0, 1.0),
        state.history.age,
        state.history.fit.summary()[:, -2:, None, None],
    ]
    overall = concatenate([*overall, compress(cells[:, 4:5].mean((2, 3), keepdims=True), QUIET)])
    strayed, speed = shrink(state.history.errors[:, :2], block), compress(squared_length(fields.shift), 1e-2)
    hints = [
        compress(cells, QUIET),
        3 * fields.damping[:, :3],
        xp.tanh(0.2 * fields.background),
        strayed,
        speed,
    ]
    (outputs,) = weights.run(uncertainty_network, concatenate([*hints, overall + 0 * speed]))
    shares, count = xp.exp((2 * outputs).clip(-12.0, 6.0)), energies.shape[1]
    nearby = smooth(smooth((shares[:, count:] * cells).sum(1, keepdims=True)))
    factors = enlarge(concatenate([shares[:, :count], nearby]), CELL, grey.shape)
    return xp.sqrt((factors[:, :-1] * energies).sum(1, keepdims=True) + factors[:, -1:] + _FLOOR) * spread
