"""The relations in a clip of any length, in which objects come and go."""

import math
from typing import Literal, NamedTuple

import numpy as np
import torch

from phasecast.papers.relational.graph import cheapest_forest
from phasecast.papers.relational.primitives import dissimilarity, fit_line
from phasecast.papers.relational.relations import Candidates, RelationalDynamics

_DESCRIBED = 64  # frames at the end of a track that its motion is described from
_LEAST_ARC = 0.25  # radians that a track must turn through to be called circular
_ROUNDER = 4  # times nearer to its circle than to its line that it must be, too
# A track is irregular if it strays from its primitive by both these pixels and this share of its motion.
_STRAY, _STRAY_SHARE = 1.0, 0.2
_HIDDEN = 5  # frames that an object may have been out of sight for, and still have a future
_STEADY = 0.3  # pixels that a track may stray from its primitive, for that to be carried on
_FADING = 0.6  # of a frame's weight in any other track's line; higher follows turns, and the swing of limbs
_PACE = 0.85  # of its speed that such a track keeps, since it may turn or stop
_EARLY = 1e-6  # the weight of a graph from a short context, for each frame of that


class SoftGraph(NamedTuple):
    """The probabilities `(parent, child)` after one frame, among the objects in `members`.

    The last row is for having no parent.
    """

    members: np.ndarray
    probabilities: np.ndarray


class Movement(NamedTuple):
    """How an object moves relative to its parent, or to the frame. What does not apply is None."""

    kind: Literal["linear", "circular", "irregular", "unknown"]
    velocity: tuple[float, float] | None = None
    """`(dx, dy)` in pixels a step; the mean, if the motion is irregular."""
    radius: float | None = None
    period: float | None = None
    """In steps."""
    clockwise: bool | None = None

    def in_words(self, parent: int) -> str:
        if self.kind == "circular":
            way = "clockwise" if self.clockwise else "anticlockwise"
            round_ = f"object {parent}" if parent >= 0 else "a fixed point"
            return f"circles {round_} {way}, radius {self.radius:.1f} px, period {self.period:.1f} steps"
        if self.velocity is None:
            return "not seen to move"
        relative = f" relative to object {parent}" if parent >= 0 else ""
        mean = " on average" if self.kind == "irregular" else ""
        return f"{self.kind}{relative}, ({self.velocity[0]:+z.2f}, {self.velocity[1]:+z.2f}) px a step{mean}"


def soft_graphs(
    dynamics: RelationalDynamics, tracks: np.ndarray, times: np.ndarray, context: int
) -> list[SoftGraph]:
    """Return the graph after each frame, from the `context` frames that end there."""
    graphs = []
    for time in range(len(times)):
        window = slice(max(0, time + 1 - context), time + 1)
        members = np.flatnonzero(np.isfinite(tracks[:, window][:, -3:]).any(1))
        candidates = Candidates.of(tracks[members, window], times[window] - times[time])
        graphs.append(SoftGraph(members, dynamics.probabilities(candidates)))
    return graphs


def lasting_parents(graphs: list[SoftGraph], count: int, context: int) -> np.ndarray:
    """Return the forest that is the most probable on average.

    Graphs from a short context decide only for objects that are gone before there is a longer one.
    """
    totals = np.zeros((count + 1, count))
    for seen, (members, probabilities) in enumerate(graphs, 1):
        weight = 1 if seen >= min(context, len(graphs)) else _EARLY * seen
        totals[np.ix_(np.append(members, -1), members)] += weight * probabilities
    totals[-1] += 1e-9
    return cheapest_forest(-np.log(totals + 1e-30))


@torch.inference_mode()
def future_places(
    dynamics: RelationalDynamics,
    tracks: np.ndarray,
    times: np.ndarray,
    parents: np.ndarray,
    leads: np.ndarray,
) -> np.ndarray:
    """Return positions `(object, lead)` from the latest `tracks`, or NaN for an object that has gone.

    A track that fits no primitive, as a walker's does not, goes on by itself along its recent line.
    """
    places = np.full((len(tracks), len(leads)), np.nan + 0j)
    members = np.flatnonzero(np.isfinite(tracks[:, -_HIDDEN:]).any(1))
    if len(members):
        numbers = np.full(len(tracks) + 1, -1)
        numbers[members] = range(len(members))
        relations = dynamics.relate(tracks[members], times, numbers[parents[members]])
        line = fit_line(tracks[members], times, fading=_FADING)
        lines = line.at(_PACE * leads)
        steady = relations.links.misfit[:, None] < _STEADY
        coming = np.where(steady, relations.at(leads), lines)
        places[members] = coming
    return places


def describe(
    dynamics: RelationalDynamics, tracks: np.ndarray, times: np.ndarray, child: int, parent: int
) -> Movement:
    pair = tracks[[parent, child] if parent >= 0 else [child]]
    seen = np.flatnonzero(np.isfinite(pair).all(0))[-_DESCRIBED:]
    if len(seen) < 2:
        return Movement("unknown")
    times = times[seen] - times[seen[-1]]
    _, links, circular = dynamics.relate(pair[:, seen], times, np.arange(len(pair)) - 1)
    line, rate = fit_line(links.tracks, times), float(links.circle.rate[-1])
    energy, straight = (part[-1] for part in dissimilarity(line, links.tracks, times))
    round_ = dissimilarity(links.circle, links.tracks, times)[1][-1]
    tolerance = max(_STRAY**2 / energy, _STRAY_SHARE**2)
    turns = circular[-1] > 0.5 and abs(rate * times[0]) > _LEAST_ARC
    if turns and round_ < min(straight / _ROUNDER**2, tolerance):
        radius = float(abs(links.circle.velocity[-1] / rate))
        return Movement("circular", radius=radius, period=math.tau / abs(rate), clockwise=rate > 0)
    velocity = float(line.velocity[-1].real), float(line.velocity[-1].imag)
    return Movement("linear" if straight < tolerance else "irregular", velocity)
