"""Generated sequences with known motion. A clip depends on its `(seed, index)` alone."""

from phasecast.datasets.damage import compress_clip
from phasecast.datasets.scenes import Scene, generate_scene

__all__ = ["Scene", "compress_clip", "generate_scene"]
