"""Whole sequences, taken apart into frames and their times."""

from collections.abc import Iterable, Iterator, Sized
from itertools import zip_longest
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from phasecast.api.layouts import Array
from phasecast.api.timing import Time, Times
from phasecast.errors import InputError
from phasecast.io.labelled import frame_time, is_dataset, is_labelled, split_frames, times_of
from phasecast.ops.arrays import is_tensor

Frames: TypeAlias = Array
"""An array, a tensor, a `DataArray`, a clip from `read`, or any other series of frames."""

_END: Any = object()


def each_frame(frames: Frames) -> Iterable[Array]:
    """Return the frames in order of time, without copying or decoding any."""
    if isinstance(frames, str | bytes | PathLike):
        raise InputError(f"frames is the path {frames!r}; expected images, so pass phasecast.read(path)")
    if is_dataset(frames):
        raise InputError(f"frames is a Dataset of {[*frames]}; expected one field, such as dataset[name]")
    if is_labelled(frames):
        return split_frames(frames)
    if is_tensor(frames):
        if frames.ndim not in (4, 5):
            raise InputError(
                f"frames has shape {tuple(frames.shape)}; a tensor must be (T, C, H, W) or (B, T, C, H, W), "
                "so give grey frames a channel with unsqueeze(-3)"
            )
        return frames.unbind(-4)
    if isinstance(frames, np.ndarray) and frames.ndim not in (3, 4) and frames.dtype != object:
        raise InputError(
            f"frames has shape {frames.shape}; an array must be (T, H, W) or (T, H, W, C), "
            "so stack single frames, pass batches as tensors, and pass (T, Z, H, W, C) as list(frames)"
        )
    if not isinstance(frames, Iterable):
        raise InputError(f"frames is of type {type(frames).__name__}; give an array, tensor, clip or list")
    return frames


def timed_frames(frames: Frames, times: Times | None) -> Iterator[tuple[Array, Time | None]]:
    """Yield each frame with its time: the one given, else a clip's or a `DataArray`'s own, else None."""
    images = each_frame(frames)
    if times is None and not is_labelled(frames):
        times = getattr(frames, "times", None)
    if times is None:
        yield from ((image, frame_time(image)) for image in images)
        return
    if not isinstance(times, Sized) or getattr(times, "ndim", 1) != 1:
        raise InputError("times is not a flat list; give one time to each frame")
    times = times_of(times) if is_labelled(times) else times
    for image, time in zip_longest(images, times, fillvalue=_END):
        if image is _END or time is _END:
            count = len(images) if isinstance(images, Sized) else "more" if time is _END else "fewer"
            raise InputError(f"got {len(times)} times for {count} frames; give one time to each frame")
        yield image, time
