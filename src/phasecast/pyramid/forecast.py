"""The forecast from frame to frame, at the working size: pure functions on a state of fixed shapes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

from phasecast.ops import CELL, QUIET, shrink, standardised
from phasecast.ops.arrays import PerClip, Planes, Steps, Vectors, chosen, concatenate, detached, zeros
from phasecast.ops.vectors import compress
from phasecast.pyramid.background import Background
from phasecast.pyramid.cuts import Cuts
from phasecast.pyramid.flow import estimate_flow
from phasecast.pyramid.gaps import continued, without_gaps
from phasecast.pyramid.history import History, true_spacing
from phasecast.pyramid.judder import Judder
from phasecast.pyramid.light import Light
from phasecast.pyramid.networks import Weights
from phasecast.pyramid.occlusion import Fields, land
from phasecast.pyramid.picture import Picture
from phasecast.pyramid.trajectory import Trajectory, set_trajectory

_CELLS_AT_ONCE = 12_000  # over all leads that advance together; more saves calls, and spills the cache


class State(NamedTuple):
    picture: Picture
    pair: Planes
    """The last two pictures that differed, at unit variance."""
    shift: Vectors
    """The flow between those two."""
    history: History
    judder: Judder
    trajectory: Trajectory
    background: Background
    light: Light
    cuts: Cuts
    unseen: PerClip
    """The steps from the picture to the last of the blank frames after it."""

    @classmethod
    def first(cls, picture: Picture) -> Self:
        background, grey = Background.of(picture.grey, picture.whole), picture.grey
        history, trajectory = History.empty(background.share), Trajectory.at_rest(background.share)
        pair, shift = concatenate([background.unrest] * 2), history.velocities[:, 0]
        light, cuts = Light.steady(picture.hue), Cuts.first(grey)
        judder, unseen = Judder.none(grey), zeros(grey, 1, 1, 1)
        return cls(picture, pair, shift, history, judder, trajectory, background, light, cuts, unseen)


def step(weights: Weights, state: State, picture: Picture, elapsed: Steps) -> tuple[State, list[Vectors]]:
    """Take in a picture: measure the flow, update the history, and set each cell's trajectory.

    If the motion had to be searched for, what each level of the search found is returned too.
    """
    stride = state.judder.strides[:, -1:, None, None]
    prior = state.trajectory.landed(state.trajectory.travel(1) * (elapsed * stride))
    light = state.light.extended(state.picture.grey, picture.grey, prior, picture.is_brightness)
    pair, contrast, _ = standardised(light.applied(state.picture.grey), picture.grey)
    camera = (state.history.cameras[:, :1] * elapsed)[:, 0]
    flow, searched = estimate_flow(weights, pair, prior, camera, state.cuts.tolerance(elapsed))
    if gaps := state.picture.whole is not None or picture.whole is not None:
        flow, witnessed = without_gaps(flow, state.picture.whole_cells(), picture.whole_cells())
    cuts = state.cuts.detected(detached(flow.errors[:, :2]), contrast, elapsed, light.changed)

    background = state.background._replace(grey=light.applied(state.background.grey))
    foreground = ((background.grey - picture.grey) / contrast).clip(-1e3, 1e3) ** 2
    maps = compress(concatenate([flow.errors, shrink(foreground, CELL)]), QUIET)
    history = state.history.extended(flow, true_spacing(flow, prior, elapsed), maps, contrast)
    moved = detached(maps[:, :1] - maps[:, 1:2]).clip(0)
    judder = state.judder.extended(
        detached(history.velocities), moved, (state.history.age > 0) & (state.unseen == 0)
    )
    maps = concatenate([maps, background.known])
    trajectory = set_trajectory(weights, history.evened(judder), maps, flow.features, picture, contrast)
    trajectory = trajectory.steadied(state.trajectory, state.history.has_past)
    trajectory = continued(trajectory, witnessed) if gaps else trajectory

    held = state.pair, state.shift, state.history, state.judder, state.trajectory
    motion = chosen(cuts.repeated, held, (pair, flow.shift, history, judder, trajectory))
    new = State._make([picture, *motion, background, light, cuts, 0 * state.unseen])
    background = background.updated(picture, flow.change, foreground, new.trajectory)
    return new._replace(background=background), searched


def advance(weights: Weights, state: State, leads: Sequence[float]) -> Iterator[Fields]:
    """Move the cells along their trajectories to each lead. Far ahead, a finer grid would buy nothing."""
    known = state.background.known
    for block, run in groupby(leads, weights.settings.block):
        alike, count = list(run), max(1, _CELLS_AT_ONCE * block**2 // len(known.reshape(-1)))
        for first in range(0, len(alike), count):
            yield from land(
                weights, state.trajectory, known, moves(state, alike[first : first + count]), block
            )


def moves(state: State, leads: list[float]) -> PerClip:
    """Return, for each lead, the steps that the picture will have moved on by."""
    return state.judder.covered(state.cuts.moves(leads) + state.unseen[:, 0, 0]).mT[..., None, None, None]
