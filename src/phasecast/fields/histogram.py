"""Change how a picture's values are distributed, and keep their order."""

from typing import Annotated, TypeAlias

import numpy as np

from phasecast.fields.field import quantiles
from phasecast.ops.arrays import Array, Planes, constant, detached, floats, gather, lerp, namespace

Quantiles: TypeAlias = Annotated[Array, "batch knot"]

_SAMPLE = 30_000  # pixels, at the least, behind the quantiles; more are slower and hardly more exact
_KNOTS = 48
_RAREST = 1e-4  # the share of the pixels above the last knot
_TABLE = 256  # equal steps that a curve is looked up in, which is faster than a search for each pixel


def histogram(picture: Planes, seen: Planes) -> Quantiles:
    """Return quantiles of the pixels that were seen. They crowd toward the top, where a tail changes most."""
    count = max(_SAMPLE, picture.shape[-2] * picture.shape[-1] // 25)
    return quantiles(picture, seen, 1 - constant(_above, picture), count)


def total(heights: Quantiles) -> Annotated[Array, "batch 1"]:
    """Return the mean that the quantiles stand for."""
    return (heights * constant(_areas, heights)).sum(1, keepdims=True)


def rising(heights: Quantiles) -> Quantiles:
    """Raise each of these heights, none of which is negative, to the greatest before it."""
    return namespace(heights).amax(heights[:, None] * constant(np.tri, heights, _KNOTS), 2)


def remapped(picture: Planes, old: Quantiles, new: Quantiles) -> Planes:
    """Take each of the `old` quantiles to the `new` one. Values above the last keep their lead on it."""
    low, high = old[:, :1], old[:, -1:]
    step = (high - low).clip(1e-6) / _TABLE
    table = _interpolated(low + step * constant(np.arange, old, _TABLE + 2), old, new)
    values = picture.reshape(len(picture), -1)
    place = ((values - low) / step).clip(0, _TABLE)
    whole = namespace(place).floor(detached(place))
    looked_up = gather(table, whole) + gather(table[:, 1:] - table[:, :-1], whole) * (place - whole)
    return (looked_up + (values - high).clip(0)).reshape(picture.shape)


def _above() -> np.ndarray:
    return np.geomspace(1, _RAREST, _KNOTS)


def _areas() -> np.ndarray:
    return -np.gradient(_above())


def _interpolated(values: Array, old: Quantiles, new: Quantiles) -> Array:
    after = floats(old[:, None] < values[..., None]).sum(2).clip(1, _KNOTS - 1)
    (x0, x1), (y0, y1) = ((gather(knots, after - 1), gather(knots, after)) for knots in (old, new))
    return lerp(y0, y1, ((values - x0) / (x1 - x0).clip(1e-9)).clip(0, 1))
