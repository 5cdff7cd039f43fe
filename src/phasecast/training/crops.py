"""Random crops of runs of grey frames, and their augmentation."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets import compress_clip

_TRIES = 6  # places looked at for each crop; more leans harder toward where things move


def random_crop(
    rng: Generator, runs: Sequence[np.ndarray], frames: int, size: tuple[int, ...], *, augment: bool
) -> np.ndarray:
    """Cut `(frames, *size)` from a place that is picked by how much changes there.

    `augment` adds zoom, time strides, reversal and codec damage, for weights that must suit other videos.
    """
    places = [_place(rng, runs[int(rng.integers(len(runs)))], frames, size, augment) for _ in range(_TRIES)]
    activity = np.array([_activity(place) for place in places])
    place = places[rng.choice(_TRIES, p=activity / activity.sum())]
    clip = np.stack([cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA) for frame in place])
    if augment and rng.random() < 0.4:
        clip = clip[::-1]
    encodable = clip.dtype == np.uint8 and not any(side % 2 for side in size)
    if augment and encodable and place.shape[1:] != size and rng.random() < 0.6:
        clip = compress_clip(rng, clip)
    return clip


def _place(rng: Generator, run: np.ndarray, frames: int, size: tuple[int, ...], augment: bool) -> np.ndarray:
    stride, zoom = (rng.choice([1, 1, 1, 2, 3]), max(1, rng.uniform(0.3, 3.5))) if augment else (1, 1)
    stride = min(stride, (len(run) - 1) // (frames - 1))
    height, width = (
        min(int(side * zoom), side * run.shape[1] // size[0], side * run.shape[2] // size[1]) for side in size
    )
    span = (frames - 1) * stride + 1
    # Corners may be drawn past the edge and are pulled back, or the borders would hardly ever be seen.
    top, left = (
        np.clip(rng.integers(-side // 4, n - side + side // 4 + 1), 0, n - side)
        for n, side in zip(run.shape[1:], (height, width), strict=True)
    )
    first = rng.integers(len(run) - span + 1)
    return run[first : first + span : stride, top : top + height, left : left + width]


def _activity(place: np.ndarray) -> float:
    step = max(1, place.shape[1] // 24)
    change = np.diff(place[::4, ::step, ::step].astype(np.float32), axis=0)
    return float(np.sqrt(np.square(change).mean()).clip(0.1, 12))
