"""The fewest rigid sprites whose maximum gives a clip, however much they overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from phasecast.papers.moving_mnist.beam_search import Sighting, follow

_MOST_SPRITES = 8
_EXACT = 2e-4  # the unexplained share of a clip at which the search ends
_WORTHWHILE = 0.01  # the share that one more sprite must explain; less lets in patches on a poor fit
_MOST_ASTRAY = 0.03  # the share that may be left beyond the rims of all sprites
_WIDTHS = (1, 4, 8, 8)  # of the beam, in each further try at a fit that is not exact
_MOST_WORK = 1e8  # comparisons of pixels that those tries may take; it bounds the time on a hopeless clip
_RIM = np.ones((3, 3), np.uint8)


class _Fit(NamedTuple):
    sightings: list[Sighting]
    unexplained: float
    """The squared error, as a share of the clip's own energy."""


def drawn(sightings: Sequence[Sighting], shape: tuple[int, ...]) -> np.ndarray:
    clip = np.zeros(shape, np.uint8)
    for sighting in sightings:
        where = sighting.where
        below = clip[where]
        brighter = np.maximum(below, sighting.values)
        clip[where] = brighter
    return clip


def unmix(frames: np.ndarray, reach: int) -> list[Sighting]:
    """Take apart uint8 `(time, y, x)` that has a ground of 0, and steps of up to `reach` pixels.

    Returns nothing if no such sprites account for the clip.
    """
    search, best, astray = _Search(frames, reach), _Fit([], 1.0), 1.0
    while len(best.sightings) < _MOST_SPRITES and best.unexplained > _WORTHWHILE:
        more = search.joined(best.sightings, width=1, rank=0)
        more = search.improved(more) if best.sightings else more
        left = 0.0 if more.unexplained < _EXACT else search.astray(more.sightings)
        if astray - left < _WORTHWHILE and more.unexplained >= _EXACT:
            break
        best, astray = more, left
    return [each for each in best.sightings if len(each.values)] if astray < _MOST_ASTRAY else []


class _Search:
    def __init__(self, frames: np.ndarray, reach: int) -> None:
        self._frames, self._reach, self._energy = frames, reach, _energies(frames).sum()
        self._tracks_left = _MOST_WORK / (np.count_nonzero(frames) * (2 * reach + 1) ** 2)

    def joined(self, sightings: list[Sighting], width: int, rank: int) -> _Fit:
        """Add one sprite, starting from the frame with the most left to explain, or the `rank`th after it."""
        others = drawn(sightings, self._frames.shape)
        starts = np.argsort(-_energies(self._frames - others))
        found = follow(self._frames, others, int(starts[rank % len(starts)]), self._reach, width)
        left = self._frames - np.maximum(others, drawn([found], others.shape))
        return _Fit([*sightings, found], float(_energies(left).sum() / self._energy))

    def improved(self, best: _Fit) -> _Fit:
        """Follow each sprite anew in the light of the rest, with ever more care."""
        for rank, width in enumerate(_WIDTHS):
            trial = best._replace(sightings=best.sightings[:: -1 if rank % 2 else 1])
            for _ in trial.sightings:
                if best.unexplained < _EXACT or self._tracks_left < width:
                    return best
                self._tracks_left -= width
                trial = self.joined(trial.sightings[1:], width, rank)
                best = trial if trial.unexplained < best.unexplained else best
        return best

    def astray(self, sightings: list[Sighting]) -> float:
        """Return the unexplained share, but for the rim that a sprite loses by moving between pixels."""
        rimmed = [cv2.dilate(frame, _RIM) for frame in drawn(sightings, self._frames.shape)]
        return float(_energies(self._frames - np.minimum(self._frames, rimmed)).sum() / self._energy)


def _energies(clip: np.ndarray) -> np.ndarray:
    values = clip.reshape(len(clip), -1).astype(np.float32)
    return np.vecdot(values, values)
