"""All that the pyramid keeps from one frame to the next."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from phasecast.dynamics import Course, History
from phasecast.models.pyramid.background import Background
from phasecast.models.pyramid.continuity import Continuity, PerClip, Verdict, chosen
from phasecast.models.pyramid.drift import Drift
from phasecast.models.pyramid.views import Views
from phasecast.motion import CELL


class PyramidState(NamedTuple):
    views: Views
    """The newest frame."""
    pair: Tensor
    """The last two frames that differed, grey, at the working size and at unit variance."""
    shift: Tensor
    """What was measured between those two."""
    searched: list[Tensor]
    """What each level found on the way there, if there was a search."""
    history: History
    course: Course
    background: Background
    continuity: Continuity
    drift: Drift | None = None
    """Only a sequence that may be a field has one."""
    unseen: PerClip | None = None
    """The steps from the newest frame to the last of the blank ones after it, unless there are none."""

    @classmethod
    def first(cls, views: Views) -> Self:
        background = Background.of(views)
        history, course = History.empty(background.support), Course.at_rest(background.support)
        blank = torch.zeros_like(views.grey).repeat(1, 2, 1, 1)
        return cls(
            views, blank, history.velocities[:, 0], [], history, course, background, Continuity.first(blank)
        )

    @property
    def cell(self) -> int:
        """The distance between cells, in pixels of the frame."""
        return CELL * self.views.scale

    def uniform(self) -> Self:
        """Return the same in a form that does not depend on whether there was a gap or a search."""
        seen = torch.ones_like(self.views.frame[:, :1]) if self.views.seen is None else self.views.seen
        return self._replace(views=self.views._replace(seen=seen), searched=[])

    def unless(self, verdict: Verdict, other: Self) -> Self:
        """Give the clips for which the verdict holds their `other` state."""
        return mapped(partial(chosen, verdict), other.uniform(), self.uniform())


def mapped(function: Callable[..., Tensor], *nests: Any) -> Any:
    """Apply a function to the matching tensors in lists and named tuples. The rest is the last nest's."""
    like = nests[-1]
    if not isinstance(like, list | tuple):
        return function(*nests) if isinstance(like, Tensor) else like
    parts = [mapped(function, *matching) for matching in zip(*nests, strict=True)]
    return parts if isinstance(like, list) else type(like)(*parts)
