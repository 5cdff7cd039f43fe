"""What `phasecast motion` makes of a clip: its optical flow, as pictures or as data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np

from phasecast.api import Motion, estimate_motion
from phasecast.api.loading import Model, place_model, pyramid_for_arrays, resolve_device
from phasecast.batch import tasks
from phasecast.batch.scheduler import Show, shown_shares
from phasecast.errors import InputError
from phasecast.io import Clip, drawings
from phasecast.io.destinations import names_folder
from phasecast.io.drawings import check_drawings, for_screen, is_still, watchable_rate, write_drawings
from phasecast.io.flow import FLO, SUFFIXES, check_fields, write_fields
from phasecast.viz.flow import ArrowPainter, WheelPainter, speed_scale
from phasecast.viz.sizes import shown_size, spread
from phasecast.viz.tones import Tones

Measure = Callable[[np.ndarray, np.ndarray], Motion]

# Pairs of frames, spread over the clip, that set its scales: more catch briefer events, and delay the start.
SAMPLED_PAIRS = 12
LEAST_SIDE = 480  # pixels that a small frame is enlarged to, so that arrows and the legend fit


@dataclass(frozen=True, kw_only=True)
class Measuring(tasks.Task):
    name = "motion"
    doing = "Measuring"

    start: int
    frames: int | None
    data: str | None
    """The extension of a format for data, or None for pictures."""
    arrows: bool
    speed: float | None

    def read(self, paths: Sequence[str]) -> Clip:
        return tasks.excerpt(super().read(paths), self.start, self.frames)

    def suffix(self, clip: Clip) -> str:
        return ".mp4"

    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        if len(clip) > 2 and (self.data == FLO or is_still(output)):
            output = f"{Path(output).with_suffix('')}/"  # each holds one field, so several make a folder
        if self.data:
            check_fields(Path(output), self.data, clip, overwrite=overwrite)
        else:
            check_drawings(output, clip, overwrite=overwrite)
        return output

    def make(self, clip: Clip, output: str, show: Show) -> str:
        measure, count = self._measure(), len(clip) - 1
        if self.data:
            fields = starmap(measure, pairwise(clip))
            write_fields(Path(output), self.data, shown_shares(fields, count, show), clip)
        else:
            pictures = shown_shares(self._pictures(clip, measure), count, show)
            write_drawings(output, pictures, rate=watchable_rate(clip))
        return tasks.wrote(count, "motion field", output)

    def _measure(self) -> Measure:
        model: Model = self.model
        if self.device is not None or pyramid_for_arrays(model) is None:  # loaded once, not for each pair
            model = place_model(model, None if self.device is None else resolve_device(self.device))
        return partial(estimate_motion, model=model, device=self.device)

    def _pictures(self, clip: Clip, measure: Measure) -> Iterator[np.ndarray]:
        sampled, aspect = spread(len(clip) - 1, SAMPLED_PAIRS), float(clip.pixel_aspect)
        speed = self.speed or speed_scale(measure(*clip[index : index + 2]) for index in sampled)
        size = shown_size(clip.shape[1:], least=LEAST_SIDE, aspect=aspect)
        if not self.arrows:
            yield from map(WheelPainter(size, speed).paint, starmap(measure, pairwise(clip)))
            return
        tones = Tones.of(for_screen(clip[index], clip) for index in sampled)
        painter = ArrowPainter(size, speed, aspect)
        for earlier, later in pairwise(clip):
            yield painter.paint(measure(earlier, later), tones.picture(for_screen(earlier, clip)))


def data_format(output: str | None) -> str | None:
    """Return the extension of an output for data, or None for pictures."""
    if output is None or names_folder(output) or (suffix := Path(output).suffix.lower()) in drawings.SUFFIXES:
        return None
    if suffix not in SUFFIXES:
        raise InputError(
            f"motion cannot be written as {suffix}; use {', '.join(SUFFIXES)} for data, or "
            f"{', '.join(drawings.SUFFIXES)} for pictures"
        )
    return suffix
