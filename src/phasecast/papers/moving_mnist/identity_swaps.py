"""Sprites that look alike. The frames cannot tell which is which, so the smoothest tracks are taken."""

from itertools import combinations

import numpy as np

from phasecast.papers.moving_mnist.beam_search import Sighting

_ALIKE = 0.75  # the share of their union that two sprites must have in common
_TURNING = 0.3  # the cost of a change of step, beside that of a change of its length, which a bounce keeps
_ROUNDS = 3  # of going through all pairs; three twins may need a second


def untangled(sightings: list[Sighting], size: tuple[int, ...]) -> list[Sighting]:
    """Trade places between twins, in whichever frames that makes their tracks smoother."""
    centres = [np.average(each.points, 1, each.values).round().astype(int)[:, None] for each in sightings]
    looks = [
        dict(zip(zip(*(each.points - centre).tolist(), strict=True), each.values.tolist(), strict=True))
        for each, centre in zip(sightings, centres, strict=True)
    ]
    tracks = np.array([each.shifts + centre for each, centre in zip(sightings, centres, strict=True)])
    twins = [[a, b] for a, b in combinations(range(len(looks)), 2) if _likeness(looks[a], looks[b]) > _ALIKE]
    for pair in twins * _ROUNDS:
        tracks[pair] = _smoothest(tracks[pair])
    return [_moved(each, shifts, size) for each, shifts in zip(sightings, tracks - centres, strict=True)]


def _likeness(first: dict[tuple, int], second: dict[tuple, int]) -> float:
    common = sum(min(value, second.get(point, 0)) for point, value in first.items())
    return common / (sum(first.values()) + sum(second.values()) - common)


def _smoothest(pair: np.ndarray) -> np.ndarray:
    """Viterbi's search over `(2, 2, time)`. A state says if they are traded in this frame and the last."""
    ways = np.stack([pair, pair[::-1]])
    steps = ways[None, ..., 1:] - ways[:, None, ..., :-1]  # (traded before, traded now, twin, axis, time)
    old, new = steps[:, :, None, ..., :-1], steps[None, ..., 1:]
    costs = (np.abs(np.abs(new) - np.abs(old)) + _TURNING * np.abs(new - old)).sum((3, 4))
    total, choices = np.zeros((2, 2)), []
    for cost in np.moveaxis(costs, -1, 0):
        rivals = total[..., None] + cost
        total = rivals.min(0)
        choices.append(rivals.argmin(0))
    traded = [*np.unravel_index(total.argmin(), total.shape)]
    for choice in reversed(choices):
        traded.insert(0, choice[traded[0], traded[1]])
    return np.where(np.not_equal(traded, traded[0]), pair[::-1], pair)


def _moved(sighting: Sighting, shifts: np.ndarray, size: tuple[int, ...]) -> Sighting:
    """A twin may be a pixel larger, and must still stay within the frame."""
    least, most = -sighting.points.min(1), np.subtract(size, 1) - sighting.points.max(1)
    return sighting._replace(shifts=shifts.T.clip(least, most).T)
