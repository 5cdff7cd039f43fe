"""No data: NaN and infinity are found and filled here, so that models see only finite values."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

Image = Float[Tensor, "batch channel height width"]
Mask = Bool[Tensor, "batch channel height width"]


def find_gaps(frame: Image) -> Mask | None:
    """Return where a frame has no data, or None if it is known to be whole.

    Only the CPU takes that shortcut: on another device, asking would stall the queue.
    """
    if frame.is_cpu and frame.sum().isfinite():
        return None
    return ~frame.isfinite()


def fill_gaps(frame: Image, gaps: Mask) -> Image:
    """Continue a frame smoothly into its gaps, so that their rims make no edges. No data at all gives 0."""
    return _pull_push(frame.masked_fill(gaps, 0), (~gaps).to(frame.dtype))


def _pull_push(weighted: Image, weight: Image) -> Image:
    """Make up each pixel's missing weight from the same image filled at half size."""
    height, width = weighted.shape[-2:]
    if height == width == 1:
        return weighted / torch.where(weight > 0, weight, 1)
    half, half_weight = (avg_pool2d(x, 2, ceil_mode=True, divisor_override=1) for x in (weighted, weight))
    excess = half_weight.clamp(min=1)
    coarse = _pull_push(half / excess, half_weight / excess)
    return (
        weighted + (1 - weight) * interpolate(coarse, scale_factor=2, mode="bilinear")[..., :height, :width]
    )
