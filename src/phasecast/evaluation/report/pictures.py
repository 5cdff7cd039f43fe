"""An excerpt's pictures, each compressed until it fits its allowance."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from phasecast.api import Forecaster
from phasecast.api.timing import in_steps
from phasecast.errors import InputError
from phasecast.evaluation.model_spec import ModelSpec
from phasecast.evaluation.report.budget import MARKUP_BYTES, MOTION_SHARE, Excerpt
from phasecast.evaluation.report.colours import Palette
from phasecast.evaluation.report.figures import dates_of
from phasecast.evaluation.study import Study
from phasecast.io import Clip, tone_map
from phasecast.viz.flow import Field, speed_scale, surest_plane
from phasecast.viz.sizes import Size, resized, shown_size
from phasecast.viz.wheel import colour_motion

_QUALITIES = (80, 60, 35)  # of WebP, tried in turn before a picture is made smaller
_FIELD_SIDE = 240  # pixels; an excerpt's motion fields are all held at this size


class Reel(NamedTuple):
    """An excerpt as WebP files, by frame and name: "truth", "motion 0", "prediction 0 10", "error 0 10".

    The numbers are a model's place and a lead. Some models also have "uncertainty 0 10". Motion saturates
    at `speed` pixels a step. The colour `bars` are the same for all of a clip's excerpts. Frames have
    `dates` if their file gives them.
    """

    pictures: dict[int, dict[str, bytes]]
    speed: float
    bars: dict[str, Any]
    dates: dict[int, str]


def shown_leads(horizon: int) -> list[int]:
    return sorted({1, horizon})


def drawn(study: Study, excerpt: Excerpt, progressed: Callable[[float], object]) -> Reel:
    """Run each model up to and through an excerpt. Only a horizon's worth of frames is held."""
    clip, leads = study.read(excerpt.survey.subject), shown_leads(study.rules.horizon)
    canvas, frames = _Canvas(clip, excerpt, study.rules.horizon), excerpt.frames
    watchers = [_Watcher(study, spec, clip, excerpt) for spec in study.models]
    start = min(watcher.start for watcher in watchers)
    for index, frame in enumerate(clip[start : frames.stop], start):
        if index in frames:
            canvas.draw(index, frame, watchers)
        for watcher in watchers:
            watcher.observe(index, frame, leads)
        progressed((index + 1 - start) / (frames.stop - start))
    return canvas.reel(watchers)


class _Forecast(NamedTuple):
    frame: np.ndarray
    uncertainty: np.ndarray | None


class _Watcher:
    """A model, with the forecasts that wait for their truth, and its motion fields at a small size."""

    def __init__(self, study: Study, spec: ModelSpec, clip: Clip, excerpt: Excerpt) -> None:
        frames, self._length = excerpt.frames, excerpt.survey.sequence_length
        self.start = max(0, frames.start - study.rules.horizon - spec.context)
        self.waiting: defaultdict[int, dict[int, _Forecast]] = defaultdict(dict)
        self.fields: dict[int, Field] = {}
        self._forecaster, self._times, self._frames = study.forecaster(spec, clip), clip.times, frames

    def observe(self, index: int, frame: np.ndarray, leads: Sequence[int]) -> None:
        if index < self.start:
            return
        if not (place := index % self._length):
            self._forecaster.reset()
        self._forecaster.observe(frame, None if self._times is None else self._times[index])
        if index == self.start or not place:
            return
        if index in self._frames:
            self.fields[index] = _small_motion(self._forecaster)
        if wanted := [lead for lead in leads if index + lead in self._frames and place + lead < self._length]:
            steps = [self._steps(index, lead) for lead in wanted]
            forecasts = map(_Forecast, self._forecaster.stream(steps), self._uncertainty(steps))
            for lead, forecast in zip(wanted, forecasts, strict=True):
                self.waiting[index + lead][lead] = forecast

    def _uncertainty(self, steps: list[float]) -> list[np.ndarray | None]:
        try:
            return list(self._forecaster.uncertainty(steps))
        except InputError:  # this model has none
            return [None] * len(steps)

    def _steps(self, index: int, lead: int) -> float:
        if self._times is None or (step := self._forecaster.step) is None:
            return lead
        return in_steps(float(self._times[index + lead] - self._times[index]), step)


class _Canvas:
    def __init__(self, clip: Clip, excerpt: Excerpt, horizon: int) -> None:
        self._colour, self._size, self._allowance = clip.colour, excerpt.size, excerpt.allowance
        self._palette, self._dates = Palette.of(clip, horizon), dates_of(clip, excerpt.frames)
        self._pictures: dict[int, dict[str, bytes]] = {}

    def draw(self, index: int, frame: np.ndarray, watchers: Sequence[_Watcher]) -> None:
        truth, palette = tone_map(frame, self._colour), self._palette
        pictures = {"truth": self._shrunk(palette.picture(truth))}
        uncertainties = {}
        for place, watcher in enumerate(watchers):
            for lead, (forecast, uncertainty) in watcher.waiting.pop(index, {}).items():
                shown = tone_map(forecast, self._colour)
                pictures[f"prediction {place} {lead}"] = self._shrunk(palette.picture(shown))
                pictures[f"error {place} {lead}"] = self._shrunk(palette.error(truth, shown))
                if uncertainty is not None:
                    uncertainties[f"uncertainty {place} {lead}"] = self._shrunk(
                        palette.uncertainty(uncertainty)
                    )
        # The budget is made before any model is asked, so an uncertainty shares the others' bytes.
        allowance = self._allowance * len(pictures) - MARKUP_BYTES * len(uncertainties)
        self._pictures[index] = fitted(pictures | uncertainties, allowance)

    def reel(self, watchers: Sequence[_Watcher]) -> Reel:
        """Add the motion, which has waited so that one scale can suit all of it."""
        speed = speed_scale(field for watcher in watchers for field in watcher.fields.values())
        for place, watcher in enumerate(watchers):
            for index, (shift, confidence) in watcher.fields.items():
                picture = colour_motion(shift, full_speed=speed, confidence=confidence)
                allowance = int(self._allowance * MOTION_SHARE)
                self._pictures[index] |= fitted({f"motion {place}": picture}, allowance)
        return Reel(self._pictures, speed, self._palette.bars(), self._dates)

    def _shrunk(self, picture: np.ndarray) -> np.ndarray:
        """Pictures shrink after they are painted, so that fine errors show."""
        return resized(picture, self._size)


def fitted(pictures: dict[str, np.ndarray], allowance: int) -> dict[str, bytes]:
    """Compress all alike, so that none looks better for it, until together they take `allowance` bytes."""
    images = {name: Image.fromarray(picture) for name, picture in pictures.items()}
    while True:
        for quality in _QUALITIES:
            files = {name: _webp(image, quality) for name, image in images.items()}
            if sum(map(len, files.values())) <= allowance:
                return files
        images = {
            name: image.resize(_reduced(image.size), Image.Resampling.BOX) for name, image in images.items()
        }


def _webp(image: Image.Image, quality: int) -> bytes:
    image.save(file := BytesIO(), "WEBP", quality=quality, method=2)
    return file.getvalue()


def _reduced(size: Size) -> Size:
    return max(1, size[0] * 3 // 4), max(1, size[1] * 3 // 4)


def _small_motion(forecaster: Forecaster) -> Field:
    shift, confidence = surest_plane(forecaster.motion)
    size = shown_size(confidence.shape, least=1, most=_FIELD_SIDE)
    return resized(shift, size), resized(confidence, size)
