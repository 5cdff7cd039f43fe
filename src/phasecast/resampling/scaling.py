"""Change the resolution of planes by whole factors. Every grid starts at the top left corner."""

import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from phasecast.resampling import opencv

Planes = Float[Tensor, "batch channel height width"]

_WORTH_A_CALL = 4096  # pixels in a plane; below it, one PyTorch call for all planes beats a loop over them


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
    if factor > 1 and opencv.applies(planes) and height * width >= _WORTH_A_CALL:
        planes = opencv.enlarge(planes, factor)
    elif factor > 1:
        planes = F.interpolate(planes, scale_factor=factor, mode="bilinear")
    return planes if planes.shape[-2:] == (height, width) else planes[..., :height, :width]


def smooth(planes: Planes) -> Planes:
    """Blur with the 3 x 3 binomial kernel, repeating the border."""
    planes = F.pad(planes, (1, 1, 1, 1), mode="replicate")
    planes = (planes[..., :-2, :] + planes[..., 2:, :]).add_(planes[..., 1:-1, :], alpha=2)
    return (planes[..., :-2] + planes[..., 2:]).add_(planes[..., 1:-1], alpha=2).mul_(1 / 16)
