"""The kernels for tensors. They run on any device, pass gradients, and can be exported to ONNX."""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from phasecast.ops import opencv
from phasecast.ops.arrays import PIXELS

_WORTH_A_PRODUCT = 160  # a side; up to it, matrix products and their gradients beat `interpolate` on the CPU
_recipes: list[tuple[Any, ...]] = []
_in_cuda_graphs: list[Tensor] = []  # which read constants long after the cache has let them go


def is_plain(tensor: Tensor) -> bool:
    """Tell whether this is CPU data that no compiler, tracer or transform such as `vmap` is following."""
    return (
        not torch.compiler.is_compiling()
        and tensor.is_cpu
        and not torch.jit.is_tracing()
        and torch.func.debug_unwrap(tensor) is tensor
        and unpack_dual(tensor).tangent is None
    )


def _suits_opencv(tensor: Tensor) -> bool:
    fits = not tensor.requires_grad and tensor.dtype in (torch.float32, torch.uint8) and 0 not in tensor.shape
    return fits and is_plain(tensor)


def _or_opencv(definition: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Hand plain data with no gradient to OpenCV's kernel of the same name, which is far quicker."""
    kernel = getattr(opencv, definition.__name__)

    @wraps(definition)
    def either(tensor: Tensor, *arguments: Any) -> Tensor:
        if _suits_opencv(tensor):
            return torch.from_numpy(kernel(tensor.numpy(), *arguments))
        return definition(tensor, *arguments)

    return either


def constant(make: Callable[..., np.ndarray], like: Tensor, *arguments: Any) -> Tensor:
    if torch.compiler.is_compiling():
        return _traced_constant(like, _recipe_number(make, *arguments))
    kept = _kept_constant(make, like.dtype, like.device, *arguments)
    if like.is_cuda and torch.cuda.is_current_stream_capturing():
        _in_cuda_graphs.append(kept)
    return kept


@torch.compiler.assume_constant_result  # which can give a graph any count of numbers, but only one tensor
def _recipe_number(*recipe: Any) -> int:
    if recipe not in _recipes:
        _recipes.append(recipe)
    return _recipes.index(recipe)


@torch.compiler.allow_in_graph
def _traced_constant(like: Tensor, number: int) -> Tensor:
    make, *arguments = _recipes[number]
    return _new_constant(make, like.dtype, like.device, *arguments)


def _new_constant(make: Callable[..., np.ndarray], dtype: Any, device: Any, *arguments: Any) -> Tensor:
    return torch.tensor(np.ascontiguousarray(make(*arguments)), dtype=dtype, device=device)


# Autograd refuses tensors that were made in inference mode, and a kept one may meet it later.
_kept_constant = lru_cache(128)(torch.inference_mode(False)(_new_constant))


def pad(planes: Tensor, left: int, right: int, above: int, below: int) -> Tensor:
    """Repeat the border."""
    padded = F.pad(planes.flatten(1, -3), (left, right, above, below), mode="replicate")
    return padded.unflatten(1, planes.shape[1:-2])


@_or_opencv
def shrink(planes: Tensor, factor: int) -> Tensor:
    return F.avg_pool2d(planes, factor)


@_or_opencv
def enlarge(planes: Tensor, factor: int) -> Tensor:
    if planes.requires_grad and planes.is_cpu and max(planes.shape[2:]) <= _WORTH_A_PRODUCT:
        down, across = (constant(_interpolation, planes, side, factor) for side in planes.shape[2:])
        return down.T @ (planes @ across)
    return F.interpolate(planes, scale_factor=factor, mode="bilinear")


def _interpolation(side: int, factor: int) -> np.ndarray:
    places = ((np.arange(side * factor) + 0.5) / factor - 0.5).clip(0, side - 1)
    return (1 - abs(places - np.arange(side)[:, None])).clip(0)


@_or_opencv
def smooth(planes: Tensor) -> Tensor:
    planes = F.pad(planes, (1, 1, 1, 1), mode="replicate")
    if torch.onnx.is_in_onnx_export():  # one node, where the sums below make fourteen
        taps = planes.new_tensor([0.25, 0.5, 0.25])
        return F.conv2d(planes, taps.outer(taps).repeat(planes.shape[1], 1, 1, 1), groups=planes.shape[1])
    planes = (planes[..., :-2, :] + planes[..., 2:, :]).add_(planes[..., 1:-1, :], alpha=2)
    return (planes[..., :-2] + planes[..., 2:]).add_(planes[..., 1:-1], alpha=2).mul_(1 / 16)


def dilate(planes: Tensor) -> Tensor:
    return F.max_pool2d(planes, 3, 1, 1)


@_or_opencv
def filtered(planes: Tensor, down: Sequence[float], across: Sequence[float]) -> Tensor:
    # Shifted sums beat `conv2d` on a CPU, and avoid TF32 on a GPU.
    for axis, (first, *rest) in ((-2, down), (-1, across)):
        length = planes.shape[axis] - len(rest)
        sums = planes.narrow(axis, 0, length) * first
        for offset, tap in enumerate(rest, start=1):
            sums.add_(planes.narrow(axis, offset, length), alpha=tap)
        planes = sums
    return planes


def log(values: Tensor) -> Tensor:
    return values.log()


def sigmoid(odds: Tensor) -> Tensor:
    return odds.sigmoid()


def moments(planes: Tensor) -> tuple[Tensor, Tensor]:
    """Return each clip's mean and standard deviation."""
    mean = planes.mean(PIXELS, keepdim=True)
    peak = (planes - mean).abs().amax(PIXELS, keepdim=True) + 1e-35  # or squares could overflow
    return mean, ((planes - mean) / peak).square().mean(PIXELS, keepdim=True).sqrt() * peak


def solve(matrices: Tensor, right: Tensor) -> Tensor:
    """Solve small positive definite systems by Gauss-Jordan elimination, which ONNX can express."""
    rows, size = torch.cat([matrices, right], 2), matrices.shape[2]
    for index, own in enumerate(constant(np.eye, rows, size)[..., None]):
        pivot = rows[:, index : index + 1]
        rows = rows - (rows[:, :, index : index + 1] - own) * (pivot / pivot[:, :, index : index + 1])
    return rows[:, :, size:]


def scatter_add(shares: Tensor, index: Tensor, size: int) -> Tensor:
    """Add `(batch, channel, count)` shares at the places `(batch, count)` of rows of zeros."""
    sums = shares.new_zeros(*shares.shape[:2], size)
    return sums.scatter_add(2, index.long()[:, None].expand_as(shares), shares)


def convolve(planes: Tensor, kernel: Tensor, bias: Tensor | None, *geometry: int) -> Tensor:
    return F.conv2d(planes.contiguous(memory_format=torch.channels_last), kernel, bias, *geometry)


def doubled(hidden: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(hidden, scale_factor=2, mode="bilinear")[..., : like.shape[2], : like.shape[3]]


def packed(images: Tensor, zoom: int = 1) -> list[Tensor]:
    """Return images as `sample` reads them: as they are, or with the values halfway between their pixels."""
    images, taps = images.float(), opencv.HALFWAY
    before, after = len(taps) // 2 - 1, len(taps) // 2
    if zoom > 1:
        halves = filtered(pad(images, before, after, 0, 0), [1.0], taps)
        images = torch.stack([images, halves], 4).flatten(3)
        halves = filtered(pad(images, 0, 0, before, after), taps, [1.0])
        images = torch.stack([images, halves], 3).flatten(2, 3)
    return [images]


def sample(
    source: list[Tensor], channels: int, nodes: Tensor, cell: int, size: tuple[int, ...], cubic: bool
) -> Tensor:
    """Read at the positions between `nodes` (batch, field, 2, y, x), which overhang by a cell all round."""
    (image,) = source
    batch, _, height, width = image.shape
    nodes = (nodes.flatten(0, 1) + 0.5) * constant(_across, nodes, width, height) - 1
    # A diverged network gives NaN, on which grid_sample's backward pass crashes the process.
    nodes = nodes.nan_to_num(0, 2, -2) if nodes.requires_grad or image.requires_grad else nodes
    grid = (nodes if cell == 1 else enlarge(nodes, cell))[..., cell : cell + size[0], cell : cell + size[1]]
    grid = grid.permute(0, 2, 3, 1).reshape(batch, -1, size[1], 2)
    moved = F.grid_sample(image, grid, "bicubic" if cubic else "bilinear", "border", align_corners=False)
    return moved.unflatten(2, (-1, size[0])).transpose(1, 2)


def _across(width: int, height: int) -> np.ndarray:
    return 2 / np.array([width, height])[:, None, None]


@_or_opencv
def to_planes(frame: Tensor) -> Tensor:
    return frame.contiguous().float()


@_or_opencv
def to_bytes(planes: Tensor) -> Tensor:
    return planes.clamp(0, 255).round().to(torch.uint8).contiguous(memory_format=torch.channels_last)


@_or_opencv
def sum_channels(frame: Tensor, weights: tuple[int, ...]) -> Tensor:
    planes = frame.float()
    return (planes * constant(np.array, planes, weights)[:, None, None]).sum(1, keepdim=True)


def accumulate(sums: Tensor, planes: Tensor, weight: Tensor) -> Tensor:
    return torch.addcmul(sums, planes, weight)
