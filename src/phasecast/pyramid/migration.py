"""Older checkpoints in today's shapes. What a layer has gained since is zero, which changes no forecast.

Format 1 has no uncertainty network, and borrows the default model's.
"""

from collections.abc import Mapping

from phasecast.io.checkpoints import SHIPPED_FOLDER, read_tensors
from phasecast.ops.arrays import Array, concatenate, namespace

# For each format and layer, where it has inputs or outputs that the format before lacks, and how many.
_NEW_INPUTS = {
    2: {"carrier.embed": {6: 6, 29: 2, 39: 1, 49: 1, 52: 5}, "arrival.embed": {18: 3}},
    3: {"arrival.embed": {29: 2}},
}
_NEW_OUTPUTS = {
    2: {"carrier.head": {2: 2, 14: 2, 26: 2, 39: 3}, "arrival.head": {2: 1, 5: 2}},
    3: {"arrival.head": {11: 2}},
}
_UNDAMPED = -5.0  # for the two coarsest bands, which came with format 3


def migrated(tensors: Mapping[str, Array], version: int) -> dict[str, Array]:
    """Raise `KeyError` if a tensor is missing."""
    tensors, xp = dict(tensors), namespace(tensors["arrival.head.bias"])
    for later in (later for later in _NEW_INPUTS if later > version):
        for layer, places in _NEW_INPUTS[later].items():
            tensors[f"{layer}.weight"] = _widened(tensors[f"{layer}.weight"].T, places).T
        for layer, places in _NEW_OUTPUTS[later].items():
            for name in (f"{layer}.readout", f"{layer}.bias"):
                tensors[name] = _widened(tensors[name], places)
    if version < 3:
        tensors["arrival.head.bias"][-2:] = _UNDAMPED
    if version < 2:
        shipped, _ = read_tensors(SHIPPED_FOLDER / "default.safetensors", "np")
        tensors |= {name: xp.asarray(x) for name, x in shipped.items() if name.startswith("variance.")}
    return tensors


def _widened(rows: Array, places: Mapping[int, int]) -> Array:
    for place, count in places.items():
        rows = concatenate([rows[:place], 0 * rows[:count], rows[place:]], 0)
    return rows
