"""A frame in the forms that the pyramid works on."""

from functools import reduce
from typing import NamedTuple, Self

import torch
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS
from phasecast.motion import CELL
from phasecast.resampling import Bands, join_bands, shrink, smooth, split_bands, to_planes


class Views(NamedTuple):
    scale: int
    """The factor between the frame and the working size, where motion is measured."""
    frame: Tensor
    picture: Bands
    """The frame as float planes."""
    small: Tensor
    """Those at the working size."""
    grey: Tensor
    """Their mean at the working size."""
    seen: Tensor | None
    """1 where the frame had data and 0 where it was filled, unless it is known to be whole."""

    @classmethod
    def of(cls, frame: Tensor, scale: int, seen: Tensor | None = None) -> Self:
        picture, small, grey = [], [], []
        for band in split_bands(frame, CELL * scale):
            picture.append(to_planes(band))
            small.append(shrink(picture[-1], scale))
            grey.append(_grey(picture[-1]))
        # Detail that aliases seems to move the wrong way, so it goes before motion is measured.
        measured = shrink(smooth(join_bands(grey)), scale) if scale > 1 else join_bands(grey)
        return cls(scale, frame, picture, join_bands(small), measured, seen)

    @property
    def whole_cells(self) -> Tensor | None:
        """1 for each cell that had data throughout and 0 for the others, unless the frame is whole."""
        return None if self.seen is None else (shrink(self.seen, CELL * self.scale) > 0.999).float()


def _grey(picture: Tensor) -> Tensor:
    """Return the mean over channels, which `Tensor.mean` takes twice as long for."""
    first, *others = picture.split(1, 1)
    return reduce(Tensor.add_, others[1:], first + others[0]).mul_(1 / picture.shape[1]) if others else first


def standardised(earlier: Tensor, later: Tensor) -> tuple[Tensor, Tensor]:
    """Return two grey frames as one pair of zero mean and unit variance, and what they were divided by."""
    pair = torch.cat([earlier, later], 1)
    mean = pair.detach().mean(PIXELS, keepdim=True)
    pair = pair.sub_(mean)
    peak = pair.detach().abs().amax(PIXELS, keepdim=True) + 1e-35  # or squares could overflow
    spread = (pair.detach() / peak).square_().mean(PIXELS, keepdim=True).sqrt() * peak
    contrast = spread + 1e-6 * mean.abs() + 1e-35
    return pair.mul_(contrast.reciprocal()), contrast
