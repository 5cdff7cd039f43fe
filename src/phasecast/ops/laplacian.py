"""The Laplacian pyramid: a picture as a sum of frequency bands, an octave apart (Burt and Adelson 1983)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

from phasecast.ops.arrays import Array, Planes
from phasecast.ops.scaling import enlarge, shrink, smooth


def laplacian_pyramid(planes: Planes, count: int) -> list[Planes]:
    """Return `count` bands, finest first and each half the size of the last, and then what remains."""
    levels = [planes]
    for _ in range(count):
        levels.append(shrink(smooth(smooth(levels[-1])), 2))
    return [*(fine - enlarge(coarse, 2, fine.shape) for fine, coarse in pairwise(levels)), levels[-1]]


def collapse(pyramid: Sequence[Planes], gains: Annotated[Array, "batch count 1 1"]) -> Planes:
    """Undo `laplacian_pyramid`, with a gain on each band."""
    planes = pyramid[-1]
    for level in reversed(range(len(pyramid) - 1)):
        planes = enlarge(planes, 2, pyramid[level].shape) + pyramid[level] * gains[:, level : level + 1]
    return planes
