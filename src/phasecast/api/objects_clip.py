"""A caller's frames as `find_objects` reads them: shrunk, finite, and one at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sized

import numpy as np

from phasecast.api.gaps import fill_gaps, find_gaps
from phasecast.api.layouts import ArrayLayout, as_array, checked_layout
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.timing import Clock, Times
from phasecast.api.values import Units, is_float
from phasecast.errors import InputError
from phasecast.ops import shrink, to_planes
from phasecast.ops.arrays import Planes, as_numpy, namespace
from phasecast.viz.objects import Previews

WORKING_PIXELS = 250_000
"""Larger frames are shrunk by a whole factor, unless they are separated or a factor is given."""
MAX_FRAMES = 100_000
MAX_BYTES = 4 * 2**30
"""Of separated frames, which are all held in memory."""


class WorkingClip:
    """Yields, once, each frame (y, x, channel) that holds any data, with its steps since the last such.

    What has been read so far is described by the attributes: `kept` holds those frames' indices.
    """

    def __init__(self, frames: Frames, times: Times | None, factor: int | None, *, held: bool) -> None:
        self._frames, self._times, self._held, self.factor = frames, times, held, factor or 0
        self._spacings: list[float] = []
        self._offsets: Counter[float] = Counter()
        self.kept: list[int] = []
        self.step: float | None = None
        self.previews = Previews()

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        layout, clock, units, unseen = None, None, None, 0.0
        for index, (frame, time) in enumerate(timed_frames(self._frames, self._times)):
            layout = checked_layout(frame := as_array(frame), layout)
            values: Planes = (
                layout.copy_planes(frame) if isinstance(layout, ArrayLayout) else layout.copy_in(frame)
            )
            clock = Clock.start(time) if clock is None else clock.advance(time)
            self._spacings.append(clock.spacings[-1] if clock.spacings else 1.0)
            self.step, unseen = clock.step, unseen + self._spacings[-1] / (clock.step or 1)
            if is_float(values.dtype) and not namespace(values).isfinite(values).any():
                continue
            units = Units.fit(values, units)
            self._offsets[0.0 if units.offset is None else units.offset.reshape(-1)[0].item()] += 1
            image = self._shrunk(as_numpy(units.encode(values)))
            self._check_length(len(self._frames) if isinstance(self._frames, Sized) else index + 1, image)
            self.kept.append(index)
            self.previews.add(index, image)
            yield image, unseen
            unseen = 0.0
        if len(self.kept) < 2:
            raise InputError(
                f"finding objects needs at least 2 frames with data, but got {len(self.kept)}; "
                "give more frames"
            )

    @property
    def times(self) -> np.ndarray:
        """Of all the caller's frames, in steps, with 0 at the newest."""
        times = np.cumsum(self._spacings)
        return (times - times[-1]) / (self.step or 1)

    @property
    def offset(self) -> float:
        """What was taken off most frames. One far from the rest has its own, and costs them no detail."""
        return self._offsets.most_common(1)[0][0]

    def _shrunk(self, values: np.ndarray) -> np.ndarray:
        clips, channels, height, width = values.shape
        if clips > 1:
            raise InputError(f"frames holds {clips} clips or planes; find objects in one at a time")
        self.shape = height, width, channels
        self.factor = min(self.factor or math.ceil((height * width / WORKING_PIXELS) ** 0.5), height, width)
        if is_float(values.dtype) and (gaps := find_gaps(values)) is not None:
            values = fill_gaps(values, gaps)
        if self.factor > 1:
            whole = values[..., : height - height % self.factor, : width - width % self.factor]
            values = shrink(to_planes(whole), self.factor)
        return values[0].transpose(1, 2, 0)

    def _check_length(self, count: int, image: np.ndarray) -> None:
        if count > (most := min(MAX_FRAMES, MAX_BYTES // image.nbytes) if self._held else MAX_FRAMES):
            raise InputError(
                f"{count:,} frames are over the limit of {most:,}; "
                "take a part of the clip (--start, --frames)"
            )
