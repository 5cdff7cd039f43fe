"""A caller's frames as `find_objects` works on them: shrunk, finite, and in memory."""

import math
from collections.abc import Sized
from statistics import mode

import numpy as np
import torch
from torch.nn.functional import avg_pool2d

from phasecast.api.gaps import fill_gaps, find_gaps
from phasecast.api.layouts import as_array, checked_layout
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.timing import Clock, Times
from phasecast.api.values import Units
from phasecast.errors import InputError
from phasecast.objects.layer import Layer
from phasecast.objects.levels import Range

WORKING_PIXELS = 250_000
"""Larger frames are shrunk by a whole factor, unless they are separated or a factor is given."""
MAX_FRAMES = 10_000
MAX_BYTES = 4 * 2**30
"""Of all the frames at their working size, which are held in memory."""


class WorkingClip:
    """`frames` (time, y, x, channel) are those that hold any data, and `kept` their indices.

    `times` are those of all the caller's frames, in steps. `offset` was taken off the values of most frames.
    One that lies far from the rest, as a blank one may, has its own, so that it costs them no detail.
    """

    def __init__(self, frames: Frames, times: Times | None, factor: int | None) -> None:
        layout, clock, units, spacings, offsets = None, None, None, [], []
        images: dict[int, np.ndarray] = {}
        for index, (frame, time) in enumerate(timed_frames(frames, times)):
            layout = checked_layout(frame := as_array(frame), layout)
            values = layout.copy_in(frame).detach().cpu()
            clock = Clock.start(time) if clock is None else clock.advance(time)
            spacings.append(clock.spacings[-1] if clock.spacings else 1.0)
            if values.is_floating_point() and not values.isfinite().any():
                continue
            if not images:
                self._begin(values, factor)
            units = Units.fit(values, units)
            offsets.append(0.0 if units.offset is None else float(units.offset))
            images[index] = self._shrunk(units.encode(values))
            _check_length(len(frames) if isinstance(frames, Sized) else index + 1, images[index])
        if clock is None or len(images) < 2:
            raise InputError(
                f"finding objects needs at least 2 frames with data, but got {len(images)}; give more frames"
            )
        self.frames, self.kept = np.stack([*images.values()]), [*images]
        self.range, self.offset = Range.of(self.frames), mode(offsets)
        self.times = (np.cumsum(spacings) - sum(spacings)) / (clock.step or 1)

    def in_all_frames(self, layer: Layer) -> Layer:
        """Return a layer that was found in the kept frames, with no pose in the others."""
        track, twists = np.full((2, len(self.times)), np.nan + 0j)
        track[self.kept], twists[self.kept] = layer.track, layer.twists
        outlines = {self.kept[time]: outline for time, outline in layer.outlines.items()}
        return Layer(layer.sprite, track, twists, outlines)

    def _begin(self, values: torch.Tensor, factor: int | None) -> None:
        clips, channels, height, width = values.shape
        if clips > 1:
            raise InputError(f"frames holds {clips} clips or planes; find objects in one at a time")
        self.shape = height, width, channels
        self.factor = min(factor or math.ceil((height * width / WORKING_PIXELS) ** 0.5), height, width)

    def _shrunk(self, values: torch.Tensor) -> np.ndarray:
        if values.is_floating_point() and (gaps := find_gaps(values)) is not None:
            values = fill_gaps(values, gaps)
        if self.factor > 1:
            small = avg_pool2d(values.float(), self.factor)
            values = small if values.is_floating_point() else small.round().byte()
        return values[0].movedim(0, -1).numpy()


def _check_length(count: int, image: np.ndarray) -> None:
    if count > (most := min(MAX_FRAMES, MAX_BYTES // image.nbytes)):
        raise InputError(
            f"{count:,} frames are over the limit of {most:,} at this size; "
            "take a part of the clip (--start, --frames), or shrink it more"
        )
