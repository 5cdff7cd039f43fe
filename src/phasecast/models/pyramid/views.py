"""A frame in the forms that the pyramid works on."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from phasecast.resampling import shrink, smooth, to_planes

_PIXELS = (1, 2, 3)


class Views(NamedTuple):
    scale: int
    """The factor between the frame and the working size, where motion is measured."""
    frame: Tensor
    picture: Tensor
    """The frame as float planes."""
    small: Tensor
    """Those at the working size."""
    grey: Tensor
    """Their mean at the working size."""

    @classmethod
    def of(cls, frame: Tensor, scale: int) -> Self:
        picture = to_planes(frame)
        grey = picture.mean(1, keepdim=True)
        # Detail that aliases seems to move the wrong way, so it goes before motion is measured.
        return cls(
            scale, frame, picture, shrink(picture, scale), shrink(smooth(grey), scale) if scale > 1 else grey
        )


def standardised(earlier: Tensor, later: Tensor) -> tuple[Tensor, Tensor]:
    """Return two grey frames as one pair of zero mean and unit variance, and what they were divided by."""
    pair = torch.cat([earlier, later], 1)
    mean = pair.detach().mean(_PIXELS, keepdim=True)
    pair = pair.sub_(mean)
    peak = pair.detach().abs().amax(_PIXELS, keepdim=True) + 1e-35  # or squares could overflow
    spread = (pair.detach() / peak).square_().mean(_PIXELS, keepdim=True).sqrt() * peak
    contrast = spread + 1e-6 * mean.abs() + 1e-35
    return pair.mul_(contrast.reciprocal()), contrast
