"""Generated sequences with known motion. A clip depends on its `(seed, index)` alone."""

from phasecast.datasets.degradations import compress_clip
from phasecast.datasets.scenes import Scene, generate_scene
from phasecast.datasets.sets import SET_NAMES, GeneratedSet, SequenceSet, SetLike, open_set

__all__ = [
    "SET_NAMES",
    "GeneratedSet",
    "Scene",
    "SequenceSet",
    "SetLike",
    "compress_clip",
    "generate_scene",
    "open_set",
]
