"""Older checkpoints in today's shapes. What a layer has gained since is zero, which changes no forecast.

Format 1 has no uncertainty network, and borrows the default model's.
"""

from collections.abc import Mapping

from phasecast.io.checkpoints import SHIPPED_FOLDER, read_tensors
from phasecast.ops.arrays import Array, concatenate, namespace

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
        xp = namespace(tensors["arrival.head.bias"])
        shipped, _ = read_tensors(SHIPPED_FOLDER / "default.safetensors", "np")
        tensors |= {name: xp.asarray(x) for name, x in shipped.items() if name.startswith("variance.")}
    return tensors


def _widened(rows: Array, places: Mapping[int, int]) -> Array:
    for place, count in places.items():
        rows = concatenate([rows[:place], 0 * rows[:count], rows[place:]], 0)
    return rows
