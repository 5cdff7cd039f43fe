"""Move pictures by shifts that are given on a grid of cells: backward by warping, forward by splatting."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self, TypeAlias

import numpy as np

from phasecast.ops.arrays import (
    Array,
    Planes,
    Vectors,
    concatenate,
    constant,
    detached,
    kernels,
    namespace,
    stack,
)
from phasecast.ops.scaling import enlarge, pad

Fields: TypeAlias = Annotated[Array, "batch field 2 rows columns"]

STAYS = 0.02  # weight that a splatted cell leaves where it was, to fill the place if nothing else arrives


class Source(NamedTuple):
    """An image to be warped many times.

    A `zoom` of 2 adds the values halfway between its pixels, once, which gives nearly bicubic sharpness at
    bilinear cost. The pixels themselves stay, so a shift by whole pixels, or none, loses nothing.
    """

    packed: list[Array]
    channels: int
    zoom: int

    @classmethod
    def of(cls, image: Planes, zoom: int = 1) -> Self:
        return cls(kernels(image).packed(image, zoom), image.shape[1], zoom)

    def nodes(self, shifts: Fields, cell: int) -> Fields:
        """Return where each cell's centre, and one more all round, comes from.

        Positions are linear between nodes, so they can be worked out on the cells and interpolated after.
        """
        padded, step = pad(shifts, 1), cell * self.zoom
        return constant(_grid, padded, *padded.shape[-2:], step, -(step + self.zoom) / 2) - padded * self.zoom

    def sample(
        self, nodes: Fields, cell: int, size: tuple[int, ...], *, cubic: bool = False
    ) -> Annotated[Array, "batch field channel height width"]:
        return kernels(nodes).sample(self.packed, self.channels, nodes, cell, size[-2:], cubic)


def warp(image: Planes, shift: Vectors, cell: int, *, cubic: bool = False) -> Planes:
    """Return `image(p - shift(p))`, repeating the border.

    `shift` is in pixels, for blocks of `cell` x `cell`, and is interpolated bilinearly between their centres.
    """
    return warps(image, shift[:, None], cell, cubic=cubic)


def warps(image: Planes, shifts: Fields, cell: int, *, cubic: bool = False) -> Planes:
    """Warp by each of several fields, and return the results as channels."""
    source = Source.of(image)
    moved = source.sample(source.nodes(shifts, cell), cell, image.shape, cubic=cubic)
    return moved.reshape(len(image), -1, *image.shape[2:])


def positions(like: Array) -> Annotated[Array, "2 rows columns"]:
    """Return the `(x, y)` index of each point on the last two axes of `like`. Do not write to it."""
    return constant(_grid, like, *like.shape[-2:], 1, 0)


def inside(shift: Vectors, cell: int, size: Sequence[int]) -> Planes:
    """Return how much of each cell came from within a frame of `size`."""
    rooms = []
    for axis, side in enumerate((size[-1] / cell, size[-2] / cell)):
        from_middle = constant(_from_middle, shift, shift.shape[-1 - axis], side, axis)
        rooms.append((side + 1) / 2 - abs(from_middle - shift[:, axis : axis + 1] * (1 / cell)))
    return namespace(shift).minimum(*rooms).clip(0, 1)


def sourced(shift: Vectors, cell: int, seen: Planes) -> Planes:
    """Return how much of each pixel came from within the frame, and from where that was `seen`."""
    return inside(enlarge(shift, cell, seen.shape), 1, seen.shape) * warp(seen, shift, cell)


def splat(values: Planes, travel: Vectors) -> Planes:
    """Add each cell's values, bilinearly, at the place `travel` cells away. What leaves the grid is lost."""
    batch, channels, rows, columns = values.shape
    xp, stride = namespace(values), columns + 4  # a margin of two cells catches whatever falls outside
    target = positions(travel) + travel
    corner = xp.floor(detached(target))
    after = target - corner
    x, y = (stack([1 - after[:, axis], after[:, axis]]) for axis in (0, 1))
    shares = values.reshape(batch, channels, 1, -1) * (y[:, :, None] * x[:, None]).reshape(batch, 1, 4, -1)
    corner = xp.where(corner == corner, corner, 0)  # a diverged network gives NaN
    first = (corner[:, 1:].clip(-2, rows) + 2) * stride + (corner[:, :1].clip(-2, columns) + 2)
    index = (first + constant(_corners, first, stride)).reshape(batch, -1)
    landed = kernels(values).scatter_add(shares.reshape(batch, channels, -1), index, (rows + 4) * stride)
    return landed.reshape(batch, channels, -1, stride)[..., 2:-2, 2:-2] + STAYS * values


def weighted(values: Planes, weight: Planes) -> Planes:
    """Return values times a weight, with the weight as a last channel: ready for any kind of averaging."""
    return concatenate([values * weight, weight])


def normalised(sums: Planes) -> Planes:
    """Finish an average that `weighted` began."""
    return sums[:, :-1] / sums[:, -1:]


def _grid(rows: int, columns: int, step: float, first: float) -> np.ndarray:
    return np.indices((rows, columns))[::-1] * step + first


def _from_middle(count: int, side: float, axis: int) -> np.ndarray:
    return (np.arange(count) - (side - 1) / 2).reshape(-1, *[1] * axis)


def _corners(stride: int) -> np.ndarray:
    return np.array([0, 1, stride, stride + 1])[:, None, None]
