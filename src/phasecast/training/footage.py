"""The user's clips, decoded once into grey frames on disk, and random excerpts of them."""

import math
import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets import compress_clip
from phasecast.errors import InputError
from phasecast.io import Clip, read

ClipLike = str | os.PathLike[str] | Clip | np.ndarray

SHORTEST = 12
"""Frames in the shortest excerpt. A clip needs twice as many: some to learn from, some to validate on."""
_HELD_OUT = 0.1  # of each clip, from its end
_MOST_PIXELS = 4e9  # over all clips; past it, evenly spread runs of frames are kept
_RUN = 64
_TRIES = 6  # places looked at for each excerpt; more leans harder toward where things move


class Footage(NamedTuple):
    """Runs of consecutive grey frames `(time, height, width)`, from 0 to 255."""

    training: list[np.ndarray]
    validation: list[np.ndarray]


def load_footage(clips: Sequence[ClipLike]) -> Footage:
    footage = Footage([], [])
    for number, source in enumerate(clips, 1):
        clip = source if isinstance(source, Clip | np.ndarray) else read(source)
        name = str(clip.path) if isinstance(clip, Clip) else f"clip {number}"
        if len(clip.shape) not in (3, 4) or min(clip.shape[1:3]) < 8:
            raise InputError(
                f"{name} has shape {clip.shape}; expected (T, H, W) or (T, H, W, C), at least 8 x 8"
            )
        if len(clip) < 2 * SHORTEST:
            raise InputError(
                f"{name} has {len(clip)} frames; training needs at least {2 * SHORTEST} in each clip"
            )
        split = len(clip) - max(SHORTEST, int(_HELD_OUT * len(clip)))
        most = _MOST_PIXELS / len(clips) / math.prod(clip.shape[1:3])
        footage.training.extend(_runs(clip[:split], most * (1 - _HELD_OUT)))
        footage.validation.extend(_runs(clip[split:], most * _HELD_OUT))
    return footage


def excerpt(
    rng: Generator, runs: Sequence[np.ndarray], frames: int, side: int, *, augment: bool
) -> np.ndarray:
    """Cut `(frames, side, side)` from a place that is picked by how much changes there.

    `augment` adds zoom, time strides, reversal and codec damage, for weights that must suit other footage.
    """
    places = [_place(rng, runs[int(rng.integers(len(runs)))], frames, side, augment) for _ in range(_TRIES)]
    activity = np.array([_activity(place) for place in places])
    place = places[rng.choice(_TRIES, p=activity / activity.sum())]
    if place.dtype != np.uint8:
        place = place.astype(np.float32)
    clip = np.stack([cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA) for frame in place])
    if augment and rng.random() < 0.4:
        clip = clip[::-1]
    if augment and clip.dtype == np.uint8 and place.shape[1] != side and rng.random() < 0.6:
        clip = compress_clip(rng, clip)
    return clip


def _place(rng: Generator, run: np.ndarray, frames: int, side: int, augment: bool) -> np.ndarray:
    stride, zoom = (rng.choice([1, 1, 1, 2, 3]), max(1, rng.uniform(0.3, 3.5))) if augment else (1, 1)
    stride, side = min(stride, (len(run) - 1) // (frames - 1)), min(int(side * zoom), *run.shape[1:])
    span = (frames - 1) * stride + 1
    # Corners may be drawn past the edge and are pulled back, or the borders would hardly ever be seen.
    top, left = (
        np.clip(rng.integers(-side // 4, n - side + side // 4 + 1), 0, n - side) for n in run.shape[1:]
    )
    first = rng.integers(len(run) - span + 1)
    return run[first : first + span : stride, top : top + side, left : left + side]


def _activity(place: np.ndarray) -> float:
    step = max(1, place.shape[1] // 24)
    change = np.diff(place[::4, ::step, ::step].astype(np.float32), axis=0)
    return float(np.sqrt(np.square(change).mean()).clip(0.1, 12))


def _runs(clip: Clip | np.ndarray, most: float) -> list[np.ndarray]:
    if len(clip) <= max(most, _RUN):
        return [_grey(clip)]
    starts = np.linspace(0, len(clip) - _RUN, max(1, int(most // _RUN))).astype(int)
    return [_grey(clip[start : start + _RUN]) for start in starts]


def _grey(clip: Clip | np.ndarray) -> np.ndarray:
    """Average the channels into a file that vanishes with the array. Other types than uint8 are rescaled."""
    with tempfile.TemporaryFile() as file:
        dtype = np.uint8 if clip.dtype == np.uint8 else np.float32
        channels = math.prod(clip.shape[3:])
        shares, low, high = np.full(channels, 1 / channels, np.float32), np.inf, -np.inf
        for frame in clip:
            grey = np.atleast_3d(frame) @ shares
            if dtype == np.uint8:
                grey += 0.5
            else:
                seen = np.isfinite(grey)
                low, high = grey.min(initial=low, where=seen), grey.max(initial=high, where=seen)
            file.write(grey.astype(dtype).tobytes())
        file.flush()
        run = np.memmap(file, dtype, "r+", shape=clip.shape[:3])
    if dtype != np.uint8:
        for frame in run:
            frame[:] = (
                np.nan_to_num((frame - low) * (255 / (high - low)), posinf=0, neginf=0) if high > low else 0
            )
    return np.asarray(run)
