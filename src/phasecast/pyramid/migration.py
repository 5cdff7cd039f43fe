"""Older checkpoints in today's shapes. What a layer has gained since is zero, which changes no forecast."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from phasecast.ops.arrays import Array, concatenate, namespace
from phasecast.pyramid.networks import layers
from phasecast.pyramid.settings import PyramidSettings

# For each layer, where format 2 has inputs or outputs that format 1 lacks, and how many.
_NEW_INPUTS = {
    "carrier.embed": {6: 6, 29: 2, 39: 1, 49: 1, 52: 5},
    "arrival.embed": {18: 3},
}
_NEW_OUTPUTS = {
    "carrier.head": {2: 2, 14: 2, 26: 2, 39: 3},
    "arrival.head": {2: 1, 5: 2},
}


def migrated(tensors: Mapping[str, Array], version: int) -> dict[str, Array]:
    """Raise `KeyError` if a tensor is missing."""
    tensors = dict(tensors)
    if version == 1:
        for layer, places in _NEW_INPUTS.items():
            tensors[f"{layer}.weight"] = _widened(tensors[f"{layer}.weight"].T, places).T
        for layer, places in _NEW_OUTPUTS.items():
            for name in (f"{layer}.readout", f"{layer}.bias"):
                tensors[name] = _widened(tensors[name], places)
        normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
        for name, new in layers(PyramidSettings()).items():
            if name.startswith("variance."):  # untrained, it states a fixed mix of its energies
                xp = namespace(tensors["arrival.head.bias"])
                tensors |= {part: xp.asarray(x) for part, x in new.initial(name, normal).items()}
    return tensors


def _widened(rows: Array, places: Mapping[int, int]) -> Array:
    for place, count in places.items():
        rows = concatenate([rows[:place], 0 * rows[:count], rows[place:]], 0)
    return rows
