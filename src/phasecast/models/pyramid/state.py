"""All that the pyramid keeps from one frame to the next."""

from typing import NamedTuple

from torch import Tensor

from phasecast.dynamics import Course, History
from phasecast.models.pyramid.background import Background
from phasecast.models.pyramid.continuity import Continuity


class PyramidState(NamedTuple):
    scale: int
    """The factor between the frame and the working size that motion is measured on."""
    frame: Tensor
    small: Tensor
    """The frame at the working size."""
    grey: Tensor
    """Its mean over channels."""
    pair: tuple[Tensor, Tensor]
    """The same for the frame before and the newest, at unit variance."""
    shift: Tensor
    """What was measured between those two."""
    searched: list[Tensor]
    """What each level found on the way there, if there was a search."""
    history: History
    course: Course
    background: Background
    continuity: Continuity
