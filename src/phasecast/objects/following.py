"""A clip, streamed through the tracker a few dozen frames at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from phasecast.objects.background import Background, Measured, measured
from phasecast.objects.spots import spot_detections
from phasecast.objects.track import Track
from phasecast.objects.tracker import Tracker
from phasecast.objects.video import Film
from phasecast.pyramid import Pyramid

OPENING = 36
"""Frames that are read ahead. The range of values and each shot's first background are taken from them."""
_BLOCK = 12  # frames whose spots are fitted together; more pin the ground down better, and cost their square


def follow(
    pyramid: Pyramid, opening: Film, later: Iterable[tuple[np.ndarray, float]] = (), *, spots: bool = True
) -> tuple[list[Track], np.ndarray]:
    """Return the tracks of what moves, and the last background, in the units of the `opening`.

    Each of the `later` frames comes with its steps since the one before.
    """
    first = zip(opening[:], np.diff(opening.times, prepend=opening.times[0] - 1).tolist(), strict=True)
    stream = measured(pyramid, chain(first, ((opening.to_unit(frame), steps) for frame, steps in later)))
    ahead, tracks, time = deque(islice(stream, OPENING)), [], 0
    while ahead:
        tracker, start = Tracker(Background([*ahead])), time
        for now, fitted in _with_spots(ahead, stream, spots):
            if not tracker.update(time, now, fitted, may_cut=time >= start + _BLOCK):
                break
            time += 1
        tracks += tracker.tracks()
    return tracks, tracker.background.image


def _with_spots(
    ahead: deque[Measured], stream: Iterator[Measured], spots: bool
) -> Iterator[tuple[Measured, list | None]]:
    """Yield each frame with any fitted spots. A frame leaves `ahead` once it has been used."""
    while ahead:
        block = [*islice(ahead, len(ahead) // 2 if _BLOCK < len(ahead) < 2 * _BLOCK else _BLOCK)]
        fitted = spot_detections(block) if spots and len(block) > 1 else None
        for index, now in enumerate(block):
            yield now, fitted and fitted[index]
            ahead.popleft()
            ahead.extend(islice(stream, 1))
