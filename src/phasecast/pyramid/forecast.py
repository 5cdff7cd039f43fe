"""The forecast from frame to frame, at the working size: pure functions on a state of fixed shapes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

from phasecast.ops import CELL, QUIET, shrink, standardised
from phasecast.ops.arrays import PerClip, Planes, Steps, Vectors, chosen, concatenate, detached, namespace
from phasecast.ops.vectors import compress
from phasecast.pyramid.background import Background
from phasecast.pyramid.cuts import Cuts
from phasecast.pyramid.flow import estimate_flow
from phasecast.pyramid.gaps import continued, without_gaps
from phasecast.pyramid.history import History
from phasecast.pyramid.networks import Weights
from phasecast.pyramid.occlusion import Fields, land
from phasecast.pyramid.trajectory import Trajectory, set_trajectory

_CELLS_AT_ONCE = 12_000  # over all leads that advance together; more saves calls, and spills the cache


class Picture(NamedTuple):
    """A frame as flow is measured on it."""

    grey: Planes
    """The mean of its channels, shrunk by `scale` to the working size."""
    scale: int
    whole: Planes | None
    """1 for each cell that had data throughout and 0 for the others, unless all are known to."""

    def whole_cells(self) -> Planes:
        return namespace(self.grey).ones_like(shrink(self.grey, CELL)) if self.whole is None else self.whole


class State(NamedTuple):
    picture: Picture
    pair: Planes
    """The last two pictures that differed, at unit variance."""
    shift: Vectors
    """The flow between those two."""
    history: History
    trajectory: Trajectory
    background: Background
    cuts: Cuts

    @classmethod
    def first(cls, picture: Picture) -> Self:
        background = Background.of(picture.grey, picture.whole)
        history, trajectory = History.empty(background.share), Trajectory.at_rest(background.share)
        pair = concatenate([background.unrest] * 2)
        return cls(picture, pair, history.velocities[:, 0], history, trajectory, background, Cuts.first(pair))


def step(
    weights: Weights, state: State, picture: Picture, elapsed: Steps, lost: PerClip
) -> tuple[State, list[Vectors]]:
    """Take in a picture: measure the flow, update the history, and set each cell's trajectory.

    Clips that are `lost` have no motion to expect, and are searched. The search's levels are returned too.
    """
    pair, contrast = standardised(state.picture.grey, picture.grey)
    prior = state.trajectory.landed(state.trajectory.travel(1) * elapsed)
    flow, searched = estimate_flow(weights, pair, prior, lost)
    if gaps := state.picture.whole is not None or picture.whole is not None:
        flow, witnessed = without_gaps(flow, state.picture.whole_cells(), picture.whole_cells())
    cuts = state.cuts.detected(detached(pair), detached(flow.errors), contrast, elapsed)

    foreground = shrink(((state.background.grey - picture.grey) / contrast).clip(-1e3, 1e3) ** 2, CELL)
    maps = concatenate([compress(concatenate([flow.errors, foreground]), QUIET), state.background.known])
    history = state.history.extended(flow.shift / elapsed, flow.shift / CELL, maps[:, :1], maps[:, 1:2])
    trajectory = set_trajectory(weights, history, maps, flow.features, picture.scale)
    trajectory = continued(trajectory, witnessed) if gaps else trajectory

    history, trajectory = cuts.settled((history, trajectory), (state.history, state.trajectory))
    pair, shift = chosen(cuts.repeated, (state.pair, state.shift), (pair, flow.shift))
    background = state.background.updated(picture.grey, picture.whole, flow.change, trajectory, cuts.afresh)
    return State(picture, pair, shift, history, trajectory, background, cuts), searched


def advance(weights: Weights, state: State, leads: Sequence[float]) -> Iterator[Fields]:
    """Move the cells along their trajectories to each lead. Far ahead, a finer grid would buy nothing."""
    known = state.background.known
    for block, run in groupby(leads, lambda lead: 1 if lead <= weights.settings.fine_leads else 2):
        alike, count = list(run), max(1, _CELLS_AT_ONCE * block**2 // len(known.reshape(-1)))
        for first in range(0, len(alike), count):
            yield from land(weights, state.trajectory, known, alike[first : first + count], block)
