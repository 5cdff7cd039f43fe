"""Frames to time and to score on."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

import phasecast
from phasecast.cli.demo import CLIP as BUNDLED

__all__ = ["BUNDLED", "CONTEXT", "HORIZON", "resized", "to_and_fro", "windows"]

CONTEXT, HORIZON = 8, 5
_WINDOWS, _FRAMES, _WIDEST = 8, 240, 960


def resized(path: Path, size: tuple[int, int], count: int, *, grey: bool = False) -> np.ndarray:
    """Return the first frames of a colour clip at `size`, which is (width, height)."""
    frames = (
        cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in phasecast.read(path)[:count]
    )
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if grey else frame for frame in frames])


def to_and_fro(frames: np.ndarray) -> Iterator[np.ndarray]:
    """Play frames forward and back for ever, with no cut."""
    while True:
        yield from (frames[t] for t in [*range(len(frames) - 1), *range(len(frames) - 1, 0, -1)])


def windows(path: Path) -> list[np.ndarray]:
    """Return evenly spread runs of context and future frames, leaving out those that hold a cut."""
    height, width = phasecast.read(path).shape[1:3]
    shrink = min(1, _WIDEST / width)
    clip = resized(path, (round(width * shrink), round(height * shrink)), _FRAMES)
    change = np.array([cv2.norm(a, b) for a, b in pairwise(clip)])
    length, cut = CONTEXT + HORIZON, 3 * np.percentile(change, 75)
    starts = [t for t in range(len(clip) - length + 1) if change[t : t + length - 1].max() <= cut]
    return [clip[starts[i] :][:length].copy() for i in np.linspace(0, len(starts) - 1, _WINDOWS, dtype=int)]
