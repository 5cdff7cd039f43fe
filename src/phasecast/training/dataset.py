"""The user's clips, decoded once into grey frames on disk, and split for training and validation."""

import math
import os
import tempfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from phasecast.api.gaps import fill_gaps, find_gaps
from phasecast.api.layouts import as_array
from phasecast.errors import InputError
from phasecast.io import Clip, read
from phasecast.ops.threads import side_by_side, thread_count

ClipLike = str | os.PathLike[str] | Clip | np.ndarray

SHORTEST = 12
"""Frames in the shortest sample. A clip needs twice as many: some to train on, some to validate on."""
_HELD_OUT = 0.1  # of the clips, and of each of the others, from its end
_MOST_BYTES = 4e9  # over all clips; past it, evenly spread runs of frames are kept
_RUN = 64
_SAMPLED = 12  # frames that a clip's range is taken from
_OUTLYING = 0.1  # percent of values at either end, such as hot pixels, that do not count toward the range


class ClipDataset(NamedTuple):
    """Runs of consecutive grey frames `(time, height, width)`, mostly from 0 to 255."""

    training: list[np.ndarray]
    validation: list[np.ndarray]

    @property
    def fingerprint(self) -> list[list[int]]:
        return [[*run.shape, zlib.crc32(run[-1])] for run in self.training]


def load_clips(clips: Sequence[ClipLike]) -> ClipDataset:
    opened = [read(source) if isinstance(source, str | os.PathLike) else source for source in clips]
    names = [str(x.path) if isinstance(x, Clip) else f"clip {number}" for number, x in enumerate(opened, 1)]
    for clip, name in zip(opened, names, strict=True):
        _check(clip, name)
    # The end of a clip is too like what was learned from it, so the shortest clips are held out whole.
    whole = sorted(range(len(clips)), key=lambda index: len(opened[index]))[: int(_HELD_OUT * len(clips))]

    def load(index: int) -> ClipDataset:
        clip, name = opened[index], names[index]
        to_grey = _grey_bytes if clip.dtype == np.uint8 else partial(_grey_floats, *_range(clip, name))
        split = len(clip) - max(SHORTEST, int(_HELD_OUT * len(clip)))
        most = _MOST_BYTES / len(clips) / to_grey(clip[0]).nbytes
        if index in whole:
            return ClipDataset([], _runs(clip, most, to_grey))
        training = _runs(clip[:split], most * (1 - _HELD_OUT), to_grey)
        return ClipDataset(training, _runs(clip[split:], most * _HELD_OUT, to_grey))

    parts = list(side_by_side(load, range(len(clips)), thread_count()))
    return ClipDataset(*([run for part in parts for run in part[half]] for half in (0, 1)))


def _check(clip: object, name: str) -> None:
    if not isinstance(clip, Clip | np.ndarray) or clip.dtype.kind not in "biuf":
        raise InputError(
            f"{name} is a {type(clip).__name__}; expected a path, a clip or a NumPy array of real values"
        )
    if len(clip.shape) not in (3, 4) or min(clip.shape[1:3]) < 8:
        raise InputError(f"{name} has shape {clip.shape}; expected (T, H, W) or (T, H, W, C), at least 8 x 8")
    if len(clip) < 2 * SHORTEST:
        raise InputError(
            f"{name} has {len(clip)} frames; training needs at least {2 * SHORTEST} in each clip"
        )


def _runs(
    clip: Clip | np.ndarray, most: float, to_grey: Callable[[np.ndarray], np.ndarray]
) -> list[np.ndarray]:
    parts = [clip]
    if len(clip) > max(most, _RUN):
        starts = np.linspace(0, len(clip) - _RUN, max(1, int(most // _RUN))).astype(int)
        parts = [clip[start : start + _RUN] for start in starts]
    # One file for all, since each mapping holds a descriptor open. It vanishes with the arrays.
    with tempfile.TemporaryFile() as file:
        for part in parts:
            for frame in part:
                grey = to_grey(frame)
                file.write(grey.tobytes())
        file.flush()
        return list(np.asarray(np.memmap(file, grey.dtype, "r")).reshape(len(parts), -1, *grey.shape))


def _grey_bytes(frame: np.ndarray) -> np.ndarray:
    channels = math.prod(frame.shape[2:])
    return (np.atleast_3d(as_array(frame)) @ np.full(channels, 1 / channels, np.float32) + 0.5).astype(
        np.uint8
    )


def _mean(frame: np.ndarray) -> np.ndarray:
    return np.atleast_3d(as_array(frame)).mean(2, dtype=np.float64)


def _grey_floats(low: float, high: float, frame: np.ndarray) -> np.ndarray:
    grey = torch.from_numpy((_mean(frame) - low) * (255 / (high - low)))[None, None]
    gaps = find_gaps(grey)
    return (grey if gaps is None else fill_gaps(grey, gaps))[0, 0].clamp(-1e4, 1e4).float().numpy()


def _range(clip: Clip | np.ndarray, name: str) -> tuple[float, float]:
    """Return the values that become 0 and 255: those of nearly all pixels or, in a sparse clip, of all."""
    values = np.concatenate([_mean(clip[t]) for t in np.linspace(0, len(clip) - 1, _SAMPLED, dtype=int)])
    values = values[np.isfinite(values)]
    if not values.size or values.min() == values.max():
        raise InputError(f"{name} is blank or has no data; there is nothing to learn from it")
    low, high = np.percentile(values, [_OUTLYING, 100 - _OUTLYING])
    return (low, high) if high > low else (values.min(), values.max())
