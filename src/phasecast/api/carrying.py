"""Move what a user attaches to the newest frame: masks, labels, maps and points.

A cell at an object's rim measures a mix of two motions. So each region of a layer moves by the motion of its
own interior, and that motion is continued over the ground round it, which keeps the rim whole.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from phasecast.api.layouts import Array, ArrayLayout, Layout, TensorLayout, as_array
from phasecast.errors import InputError
from phasecast.ops import CELL, enlarge, normalised, pooled, positions, shrink, smooth, splat, weighted
from phasecast.ops.arrays import Planes, Vectors, as_numpy, as_tensor, is_tensor
from phasecast.ops.opencv import MAX_SIDE
from phasecast.ops.vectors import squared_length

Travel = tuple[Vectors, int]
"""How far each cell will have gone, and a cell's side."""

_MOST_REGIONS = 24  # that move each by itself; any smaller ones move as one
_LEVELS = 8  # regions that a layer of floats is cut into, by value
_OUTLYING, _SAMPLE = 0.002, 10_000  # the share at either end that does not stretch those, of so many values
_INTERIOR = 4  # the power on a cell's share of its region; higher listens less to the rim
_ALIKE = 4.0  # squared pixels of travel, within which a cell moves as the ground does


def carried(layer: Array, frames: Layout, travels: Iterable[Travel], count: int) -> Array:
    """Return a layer at each of `count` leads, in its own container and dtype."""
    layer = as_array(layer)
    layout = _layout(layer, frames)
    if isinstance(layout, ArrayLayout):
        return layout.stack(_moved(layout.copy_planes(layer), travels), count)
    tensor = layout.copy_in(layer.detach().reshape(layout.shape))
    planes = as_numpy(tensor)
    stacked = layout.stack(map(as_tensor, _moved(planes, travels)), count)
    return stacked.squeeze(-3) if layer.ndim < len(layout.shape) else stacked


def carried_points(points: Array, frames: Layout, travels: Iterable[Travel]) -> Array:
    """Return `(..., N, 2)` points at each lead. One that is outside the frame moves as the border does."""
    clips, given = frames.one_plane().shape[: -2 - isinstance(frames, TensorLayout)], as_array(points)
    start = as_numpy(given.double() if is_tensor(given) else given)
    start = start.reshape(*clips, 0, 2) if start.size == 0 else start
    if start.dtype.kind not in "iuf" or start.ndim < 2 or (start.shape[:-2], start.shape[-1]) != (clips, 2):
        expected = ", ".join([*map(str, clips), "N", "2"])
        raise InputError(f"points are {start.dtype} of shape {start.shape}; expected ({expected}), as (x, y)")
    flat = start.reshape(int(np.prod(clips)), -1, 2).astype(np.float64)
    later = np.stack([flat + _at(as_numpy(travel), (flat + 0.5) / cell - 0.5) for travel, cell in travels], 1)
    later = later.reshape(*clips, later.shape[1], -1, 2)
    if is_tensor(given):
        return as_tensor(later).to(given.device, given.dtype if given.is_floating_point() else None)
    return np.moveaxis(later, -3, 0)


def _layout(layer: Array, frames: Layout) -> Layout:
    """Arrays have their channels last and tensors first, whichever the frames are."""
    area = frames.one_plane().shape
    area, shape = (*area[:-3], *area[-2:]) if isinstance(frames, TensorLayout) else area, tuple(layer.shape)
    if is_tensor(layer):
        shape = (*shape[:-2], 1, *shape[-2:]) if len(shape) == len(area) else shape
        fits, real = (*shape[:-3], *shape[-2:]) == area and len(shape) > 2, not layer.is_complex()
        layout: Layout = TensorLayout(shape, layer.dtype, layer.device)
    else:
        fits, real = area in (shape, shape[:-1]), layer.dtype.kind in "biuf" and layer.itemsize <= 8
        layout = _Planes(shape, layer.dtype) if len(area) == 3 else ArrayLayout(shape, layer.dtype)
    if not fits or 0 in shape:
        raise InputError(
            f"a layer of shape {tuple(layer.shape)} does not lie on frames of {area}; resize it to that, "
            "with any channels last in an array and first in a tensor"
        )
    if not real or max(area) > MAX_SIDE:
        raise InputError(f"a layer is {layout}; expected real numbers, and sides of up to {MAX_SIDE:,}")
    return layout


class _Planes(ArrayLayout):
    """A layer for each of several clips, with channels or without."""

    @property
    def _area(self) -> tuple[int, ...]:
        return self.shape[:3]


def _moved(layer: Planes, travels: Iterable[Travel]) -> Iterator[Planes]:
    regions = None
    for travel, cell in travels:
        travel = as_numpy(travel)
        travel, cell = (shrink(travel, CELL), CELL) if cell == 1 else (travel, cell)
        regions = regions or [_regions(clip, cell) for clip in layer]
        shift = np.concatenate([_landed(*pair, cell) for pair in zip(travel[:, None], regions, strict=True)])
        places = positions(layer) - enlarge(shift, cell, layer.shape)
        yield np.stack([_sampled(clip, *xy) for clip, xy in zip(layer, places, strict=True)])


def _regions(layer: np.ndarray, cell: int) -> Planes:
    """Return each region's share of each cell. The ground, usually the largest, is left out."""
    stride = cell // CELL
    top, left = (min(stride // 2, side - 1) for side in layer.shape[1:])
    values = layer[:, top::stride, left::stride]
    if values.dtype.kind == "f":
        finite, values = np.isfinite(values), values.astype(np.float64)
        known = values[finite] if finite.any() else np.zeros(1)
        low, high = np.quantile(known[:: 1 + len(known) // _SAMPLE], [_OUTLYING, 1 - _OUTLYING])
        low, high = (low, high) if high > low else (known.min(), known.max())
        levels = np.rint((values.clip(low, high) - low) * (_LEVELS / (high - low))) if high > low else 0
        values = np.where(finite, levels, -1)
    labels = values[0]
    for channel in values[1:]:
        labels = labels.astype(np.int64) * 1_000_003 + channel.astype(np.int64)
    marked = labels[labels != 0]
    if (marked == marked[:1]).all():  # a mask's ground is where it is 0, however little that is
        masks = labels[None] != 0
    else:
        names, counts = np.unique(labels, return_counts=True)
        masks = labels == names[np.argsort(-counts, kind="stable")[:_MOST_REGIONS], None, None]
        masks = np.concatenate([masks[1:], ~masks.any(0, keepdims=True)])
    shares = shrink(masks[:, None].astype(np.float32), CELL)
    rows, columns = (-(-side // cell) for side in layer.shape[1:])
    return np.pad(shares, [(0, 0), (0, 0), (0, rows - shares.shape[2]), (0, columns - shares.shape[3])])


def _landed(travel: Vectors, shares: Planes, cell: int) -> Vectors:
    """Return how far what lands on each cell has come."""
    # Where a region is thin or bare, its cells measure the ground's motion. So those that differ count more.
    ground = normalised(pooled(weighted(travel, (1 - smooth(shares.sum(0)[None])) ** _INTERIOR + 1e-9)))
    apart = (squared_length(travel - ground) + _ALIKE).clip(0, 1e4)
    sums = pooled(weighted(travel, (smooth(shares) * shares) ** _INTERIOR * apart + 1e-12))
    say = smooth(shares) + 1e-3 * sums[:, -1:] / sums[:, -1:].sum(0)  # the ground follows the nearest region
    onward = (normalised(sums) * say).sum(0, keepdims=True) / say.sum(0)
    # What moves against the rest of the frame is taken to be in front.
    against = squared_length(onward - np.median(travel, (2, 3), keepdims=True)).clip(0, 30)
    return normalised(splat(weighted(onward, (shares.sum(0) + 1e-3) * (1 + against)), onward / cell))


def _sampled(layer: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Interpolate finite floats among themselves. Anything else comes from the nearest pixel."""

    def remap(plane: np.ndarray, method: int) -> np.ndarray:
        return cv2.remap(np.ascontiguousarray(plane), x, y, method, borderMode=cv2.BORDER_REPLICATE)

    def nearest(plane: np.ndarray) -> np.ndarray:
        parts = np.ascontiguousarray(plane)[..., None].view(np.uint8 if plane.itemsize < 8 else np.uint16)
        return remap(parts, cv2.INTER_NEAREST).view(plane.dtype).reshape(plane.shape)

    def interpolated(plane: np.ndarray) -> np.ndarray:
        finite, wide = np.isfinite(plane), plane.astype(np.promote_types(plane.dtype, np.float32))
        if finite.all():
            return remap(wide, cv2.INTER_LINEAR)
        sums, weight = (
            remap(np.where(finite, part, 0), cv2.INTER_LINEAR) for part in (wide, wide.dtype.type(1))
        )
        near = nearest(wide)
        return np.divide(sums, weight, out=near, where=np.isfinite(near) & (weight > 0))

    return np.stack([(interpolated if layer.dtype.kind == "f" else nearest)(plane) for plane in layer])


def _at(field: Vectors, points: np.ndarray) -> np.ndarray:
    """Interpolate each clip's field at its points, which are in cells."""
    last = np.array(field.shape[:1:-1]) - 1
    points = np.nan_to_num(points).clip(0, last)
    low, clips = points.astype(int), np.arange(len(field))[:, None]
    total = np.zeros_like(points)
    for corner in np.ndindex(2, 2):
        x, y = np.moveaxis(np.minimum(low + corner, last), -1, 0)
        total += field[clips, :, y, x] * (1 - abs(points - low - corner)).prod(-1, keepdims=True)
    return total
