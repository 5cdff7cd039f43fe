"""What a fixed camera has seen stand still, kept to fill the places that objects uncover."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from phasecast.resampling import enlarge

_FIRST_SUPPORT = 0.05  # of a first frame, which may hold moving objects
_MOST_SUPPORT = 3.0  # in frames; more averages out more noise, and takes longer to accept a change
_FADING = 0.97  # of the support, each frame; higher remembers longer behind a slow object


class Background(NamedTuple):
    picture: Tensor
    """At the frame's own size."""
    grey: Tensor
    """The same at the size that motion is measured on."""
    support: Tensor
    """How many still frames each pixel of `grey` rests on."""

    @classmethod
    def of(cls, picture: Tensor, grey: Tensor) -> Self:
        return cls(picture, grey, torch.full_like(grey, _FIRST_SUPPORT))

    @property
    def known(self) -> Tensor:
        """From 0 where the background was never seen toward 1."""
        return self.support / (self.support + 0.5)

    def updated(
        self, picture: Tensor, grey: Tensor, still: Tensor, refresh: Tensor, afresh: Tensor, scale: int
    ) -> Self:
        """Average in a frame by the probability that each pixel is still; where `afresh`, keep it alone."""
        weight = still.square().square()
        support = torch.add(weight, self.support, alpha=_FADING).add_(1e-4)
        share = torch.lerp(weight / support, torch.ones_like(weight), weight * refresh)
        share = torch.maximum(share, afresh)
        return type(self)(
            torch.lerp(self.picture, picture, enlarge(share, scale, picture.shape)),
            torch.lerp(self.grey, grey, share),
            torch.lerp(support.clamp(max=_MOST_SUPPORT), torch.full_like(afresh, _FIRST_SUPPORT), afresh),
        )
