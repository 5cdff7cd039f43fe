"""What a fixed camera has seen stand still, kept to fill the places that objects uncover."""

from typing import NamedTuple, Self

from phasecast.ops import CELL, QUIET, dilate, enlarge, shrink, smooth
from phasecast.ops.arrays import Planes, detached, lerp, namespace, sigmoid
from phasecast.ops.vectors import compress
from phasecast.pyramid.picture import Picture
from phasecast.pyramid.trajectory import Trajectory

_FIRST_SUPPORT = 0.05  # of a first frame, which may hold moving objects
_MOST_SUPPORT = 3.0  # in frames; more averages out more noise, and takes longer to accept a change
_FADING = 0.97  # of the support, each frame; higher remembers longer behind a slow object
_UNREST_RATE = 0.4  # lower tells a caption from its surroundings better, and is slower to see an object pass


class Background(NamedTuple):
    grey: Planes
    """At the working size."""
    support: Planes
    """How many still frames each cell rests on."""
    unrest: Planes
    """How much each pixel of `grey` has changed lately. It picks out what is thinner than a cell."""
    matte: Planes
    """How much each pixel of the newest picture differs from what was remembered before it."""
    share: Planes
    """The newest frame's share in each cell, by which the picture at full size is updated too."""

    @classmethod
    def of(cls, grey: Planes, whole: Planes | None) -> Self:
        unrest = namespace(grey).zeros_like(grey)
        share = shrink(unrest, CELL) + 1
        return cls(grey, _FIRST_SUPPORT * (share if whole is None else whole), unrest, unrest, share)

    @property
    def known(self) -> Planes:
        """From 0 where the background was never seen toward 1."""
        return self.support / (self.support + 0.5)

    def updated(self, picture: Picture, change: Planes, foreground: Planes, trajectory: Trajectory) -> Self:
        """Average in a picture by the probability that each cell is still.

        `change` and `foreground` are its squared differences from the one before and from the background.
        """
        grey, whole = picture.grey, picture.whole
        # A cell beside a moving one waits too, or its share would spill over the object's edge.
        weight = (sigmoid(-dilate(trajectory.moving)) ** 2) ** 2
        weight = weight if whole is None else weight * whole  # a filled gap is not remembered
        panning = sigmoid(detached(trajectory.moving)).mean((2, 3), keepdims=True) ** 4  # outdates it all
        support = weight + self.support * (_FADING * (1 - panning)) + 1e-4
        share = lerp(lerp(weight / support, 1, weight * trajectory.refresh), 1, panning)
        return type(self)(
            lerp(self.grey, grey, enlarge(share, CELL, grey.shape)),
            support.clip(0.0, _MOST_SUPPORT),
            lerp(self.unrest, compress(change, 4 * QUIET), _UNREST_RATE),
            compress(smooth(detached(foreground)), 4 * QUIET),
            share,
        )
