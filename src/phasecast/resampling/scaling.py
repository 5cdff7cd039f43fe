"""Change the resolution of planes by whole factors. Every grid starts at the top left corner."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from phasecast.resampling import opencv

Planes = Float[Tensor, "batch channel height width"]

_WORTH_A_PRODUCT = 100  # a side; up to it, matrix products and their gradients beat `interpolate` on the CPU


def pad_to_multiple(planes: Planes, factor: int) -> Planes:
    """Repeat the last row and column until both sides divide by `factor`."""
    below, right = -planes.shape[-2] % factor, -planes.shape[-1] % factor
    return F.pad(planes, (0, right, 0, below), mode="replicate") if below or right else planes


def shrink(planes: Planes, factor: int) -> Planes:
    """Average blocks of `factor` x `factor` pixels. Sides round up."""
    if factor == 1:
        return planes
    planes = pad_to_multiple(planes, factor)
    return opencv.shrink(planes, factor) if opencv.applies(planes) else F.avg_pool2d(planes, factor)


def enlarge(planes: Planes, factor: int, size: tuple[int, ...]) -> Planes:
    """Undo `shrink` bilinearly, back to a shape that ends in `size`."""
    height, width = size[-2:]
    if factor == 1:
        return planes[..., :height, :width]
    if opencv.applies(planes):
        return opencv.enlarge(planes, factor, (height, width))
    if planes.requires_grad and planes.is_cpu and max(planes.shape[2:]) <= _WORTH_A_PRODUCT:
        down, across = (_interpolation(side, factor, planes.dtype) for side in planes.shape[2:])
        return down[:, :height].T @ (planes @ across[:, :width])
    return F.interpolate(planes, scale_factor=factor, mode="bilinear")[..., :height, :width]


def smooth(planes: Planes) -> Planes:
    """Blur with the 3 x 3 binomial kernel, repeating the border."""
    if opencv.applies(planes):
        return opencv.smooth(planes)
    planes = F.pad(planes, (1, 1, 1, 1), mode="replicate")
    planes = (planes[..., :-2, :] + planes[..., 2:, :]).add_(planes[..., 1:-1, :], alpha=2)
    return (planes[..., :-2] + planes[..., 2:]).add_(planes[..., 1:-1], alpha=2).mul_(1 / 16)


def filtered(planes: Tensor, down: Sequence[float], across: Sequence[float]) -> Tensor:
    """Correlate the last two axes with a separable kernel, wherever it fits inside them."""
    if opencv.applies(planes) and planes.numel():
        return opencv.filtered(planes, down, across)
    # Shifted sums beat `conv2d` on a CPU, and avoid TF32 on a GPU.
    for axis, (first, *rest) in ((-2, down), (-1, across)):
        length = planes.shape[axis] - len(rest)
        sums = planes.narrow(axis, 0, length) * first
        for offset, tap in enumerate(rest, start=1):
            sums.add_(planes.narrow(axis, offset, length), alpha=tap)
        planes = sums
    return planes


def _interpolation(side: int, factor: int, dtype: torch.dtype) -> Float[Tensor, "side factor*side"]:
    return F.interpolate(torch.eye(side, dtype=dtype)[None], scale_factor=factor, mode="linear")[0]
