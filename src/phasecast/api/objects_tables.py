"""Found objects as rows for CSV and JSON. Frames are numbered as in the file, from `start`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from phasecast.api.objects import FoundObjects

GRAPH = (
    "object",
    "parent",
    "first_frame",
    "last_frame",
    "motion",
    "dx",
    "dy",
    "radius",
    "period",
    "clockwise",
)
TRACK = ("frame", "seconds", "object", "x", "y", "angle", "scale")
FUTURE = ("frame", "lead", "object", "x", "y")
_LIKELY = 0.05  # a link that never gets this probable is left out

Curves = dict[tuple[int, int], np.ndarray]


def graph_rows(found: FoundObjects, start: int) -> Iterator[dict[str, Any]]:
    for index, (kind, velocity, *circle) in enumerate(found.movements):
        seen: list[Any] = (start + np.flatnonzero(np.isfinite(found.tracks[:, index, 0]))).tolist() or [None]
        parent, step = int(found.parents[index]), velocity or (None, None)
        yield _row(GRAPH, index, parent, seen[0], seen[-1], kind, *step, *circle)


def track_rows(found: FoundObjects, times: np.ndarray | None, start: int) -> Iterator[dict[str, Any]]:
    seconds = [None] * len(found.tracks) if times is None else times.tolist()
    poses = np.dstack([found.tracks, found.angles, found.scales])
    for frame, index in np.argwhere(np.isfinite(poses[..., 0])).tolist():
        yield _row(TRACK, start + frame, seconds[frame], index, *poses[frame, index].tolist())


def future_rows(future: np.ndarray, first: int) -> Iterator[dict[str, Any]]:
    for lead, index in np.argwhere(np.isfinite(future[..., 0])).tolist():
        yield _row(FUTURE, first + lead, lead + 1, index, *future[lead, index].tolist())


def mot_lines(found: FoundObjects, start: int) -> Iterator[str]:
    """Yield MOTChallenge's rows: frame, identity and box, counted from 1; a confidence; no 3-D place."""
    for frame, index in np.argwhere(np.isfinite(found.boxes[..., 0])).tolist():
        box = ",".join(f"{value:.2f}" for value in found.boxes[frame, index] + [1, 1, 0, 0])
        yield f"{start + frame + 1},{index + 1},{box},1,-1,-1,-1\n"


def _row(names: tuple[str, ...], *values: Any) -> dict[str, Any]:
    """Round to what a pixel can tell, and times to what a fast camera can."""
    return {
        name: round(value, 9 if name == "seconds" else 4) if isinstance(value, float) else value
        for name, value in zip(names, values, strict=True)
    }


def link_curves(found: FoundObjects) -> Curves:
    """Return the probability of each likely `(parent, child)` after each frame that shows both."""
    curves: Curves = defaultdict(lambda: np.full(len(found.graphs), np.nan))
    likely = {*zip(found.parents.tolist(), range(len(found.parents)), strict=True)}
    for members, probabilities in found.graphs:
        likely.update(
            (int(members[i]), int(members[j])) for i, j in np.argwhere(probabilities[:-1] >= _LIKELY)
        )
    for frame, (members, probabilities) in enumerate(found.graphs):
        places = {member: place for place, member in enumerate([*members.tolist(), -1])}
        for parent, child in product(places, members.tolist()):
            if (parent, child) in likely:
                curves[parent, child][frame] = probabilities[places[parent], places[child]]
    return dict(sorted(curves.items()))


def link_rows(curves: Curves, start: int) -> Iterator[dict[str, Any]]:
    for (parent, child), curve in curves.items():
        frames = np.flatnonzero(np.isfinite(curve))
        probabilities = curve[frames].round(4).tolist()
        yield {
            "parent": parent,
            "child": child,
            "frames": (start + frames).tolist(),
            "probabilities": probabilities,
        }
