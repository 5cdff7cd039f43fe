"""Several models on many clips, as jobs that any worker can do: survey each clip, then score its pieces.

A clip is cut at the same frames whatever its length and however many workers there are. So every way of
running gives the same sums, and later frames change nothing before them. A set counts as one
clip with its sequences end to end, and the model starts afresh on each.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from phasecast.api import Forecaster
from phasecast.api.ensembles import Ensemble
from phasecast.api.layouts import as_array, checked_layout
from phasecast.api.quantities import units_of
from phasecast.api.surprise import check_normal_length
from phasecast.errors import InputError
from phasecast.evaluation.model_spec import ModelSpec
from phasecast.evaluation.rules import Rules
from phasecast.evaluation.scaling import ValueRange, range_of
from phasecast.evaluation.scores import Evaluation
from phasecast.evaluation.sliding import slide
from phasecast.evaluation.tally import Tally
from phasecast.evaluation.timeline import Anomaly, Recorder, Timeline
from phasecast.io import Clip, read
from phasecast.io.choice import Choice
from phasecast.io.digests import digest, stamp
from phasecast.io.sets import Sequences, read_set

Arrays: TypeAlias = dict[str, np.ndarray]
Cache: TypeAlias = Callable[[str, Callable[[], Arrays]], Arrays]
"""Returns what it has under a key, or else what the function computes."""

PIECE = 1000  # frames; fewer spread a clip over more workers, and spend more of the time on lead-ins
# A piece starts this many of the model's contexts early, to settle; more come nearer to a single pass.
# With 2, cutting 400 frames of a highway in two moved `default`'s PSNR by at most 0.0002 dB.
LEAD_IN_CONTEXTS = 2
_LEARNING = 100  # frames more, for a surprise score that goes by the clip's own past


class Subject(NamedTuple):
    """A clip: its `name` for people, and its absolute `paths` for workers."""

    name: str
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class Survey:
    """What is known of a clip before it is scored. Its `digest` changes when any of its files does."""

    subject: Subject
    shape: tuple[int, ...]
    value_range: ValueRange
    rate: float | None
    pixel_aspect: float
    digest: str
    sequences: int | None = None
    """How many a set has."""

    @property
    def length(self) -> int:
        return self.shape[0]

    @property
    def sequence_length(self) -> int:
        """A clip is one sequence."""
        return self.length // (self.sequences or 1)

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)"""
        height, width = self.shape[2:4] if len(self.shape) == 5 else self.shape[1:3]
        return width, height


class Piece(NamedTuple):
    """One model's forecasts from a run of a clip's frames."""

    survey: Survey
    spec: ModelSpec
    frames: range


class Result(NamedTuple):
    """A clip's scores by model's name. It has `timelines`, and any `times`, only if its study `watches`."""

    survey: Survey
    evaluations: dict[str, Evaluation]
    timelines: dict[str, Timeline]
    times: np.ndarray | None

    def events(self, model: str | None = None) -> list[Anomaly]:
        """Return one model's events; by default, the first's."""
        return self.timelines[model or next(iter(self.timelines))].events(self.survey.sequence_length)


@dataclass(frozen=True)
class Study:
    """What all the jobs share. If it `watches`, every frame gets a surprise score."""

    models: tuple[ModelSpec, ...]
    rules: Rules
    watches: bool = False
    sharp: float = 0.0
    device: str | None = None
    choice: Choice = field(default_factory=Choice)
    normal: tuple[Survey, ...] = ()
    """Ordinary footage that surprise is judged against."""

    def read(self, subject: Subject) -> Clip:
        if stored := self._read_set(subject):
            return stored.clip
        return read(subject.paths, **self.choice._asdict())

    def forecaster(self, spec: ModelSpec, clip: Clip | None = None, *, surprise: bool = False) -> Forecaster:
        members = self.rules.members
        make = partial(Ensemble, members, 0) if members else partial(Forecaster, spec.loaded())
        normal = _taught(self, spec) if surprise and self.normal else None
        return make(
            sharp=self.sharp, device=self.device, surprise=surprise, normal=normal, units=units_of(clip)
        )

    def with_normal(self, subjects: Sequence[Subject]) -> Self:
        """Return a study that judges by these clips, which are refused now if they are too short."""
        surveys = [*map(replace(self, rules=Rules.checked(1, 1, 2, (0, 1), None, None)).survey, subjects)]
        check_normal_length(sum(survey.length - 2 for survey in surveys) + 2)
        return replace(self, normal=tuple(surveys))

    def survey(self, subject: Subject, cache: Cache = lambda key, compute: compute()) -> Survey:
        stored = self._read_set(subject)
        clip = stored.clip if stored else self.read(subject)
        self.rules.check_length(stored.length if stored else len(clip))
        for normal in self.normal:
            if normal.shape[1:] != clip.shape[1:]:
                raise InputError(
                    f"{subject.name} has frames of shape {clip.shape[1:]} but the normal footage "
                    f"{normal.subject.name} has {normal.shape[1:]}; give footage from the same camera"
                )
        key, value_range = self._digest(clip), self.rules.value_range
        if value_range is None:
            low, high = cache(key, lambda: {"range": np.array(_range_of(clip))})["range"].tolist()
            value_range = low, high
        rate = None if clip.rate is None else float(clip.rate)
        sequences = len(clip) // stored.length if stored else None
        return Survey(subject, clip.shape, value_range, rate, float(clip.pixel_aspect), key, sequences)

    def pieces(self, survey: Survey) -> Iterator[Piece]:
        size = PIECE + -PIECE % survey.sequence_length if survey.sequences else PIECE
        for spec in self.models:
            for start in range(0, survey.length, size):
                piece = Piece(survey, spec, range(survey.length)[start : start + size])
                if self.watches or survey.sequences or self._origins(piece):
                    yield piece

    def score(self, piece: Piece, progressed: Callable[[float], object]) -> Arrays:
        """Return a piece's sums and timeline."""
        whole = self.read(piece.survey.subject)
        if len(whole) < piece.survey.length:
            raise InputError(f"{whole.path} got shorter while it was being scored; run again")
        return (self._scored_set if piece.survey.sequences else self._scored_clip)(piece, whole, progressed)

    def key(self, piece: Piece) -> str:
        """Return a digest of all that a piece's scores depend on."""
        about = piece.survey.digest, piece.spec.digest, piece.frames
        return digest(
            *about, self.rules, self.watches, self.sharp, self.device, [x.digest for x in self.normal]
        )

    def result(self, survey: Survey, scored: Mapping[Piece, Arrays]) -> Result:
        """Add up a clip's pieces in order of time, whichever finished first."""
        evaluations, timelines, times = {}, {}, None
        for spec in self.models:
            parts = [scored[piece] for piece in self.pieces(survey) if piece.spec == spec]
            tally = Tally(replace(self.rules, value_range=survey.value_range))
            for part in parts:
                tally.merge(part)
            evaluations[spec.name] = tally.evaluation()
            if self.watches:
                timelines[spec.name] = Timeline(*_joined(parts, "timeline").T)
                times = _joined(parts, "times") if "times" in parts[0] else None
        return Result(survey, evaluations, timelines, times)

    def _read_set(self, subject: Subject) -> Sequences | None:
        path, *others = subject.paths
        return None if others else read_set(path, self.choice)

    def _scored_clip(self, piece: Piece, whole: Clip, progressed: Callable[[float], object]) -> Arrays:
        survey, spec, frames = piece
        lead_in = _LEARNING * (self.watches and not self.normal)
        start = max(0, frames.start - LEAD_IN_CONTEXTS * spec.context - lead_in)
        clip = whole[start : min(frames.stop + self.rules.horizon, survey.length)]
        origins = self._origins(piece)
        warmup = (origins[0] if origins else frames.stop) - start + 1
        rules = replace(self.rules, warmup=warmup, value_range=survey.value_range)
        forecaster, read_so_far = self.forecaster(spec, clip, surprise=self.watches), count(1)
        sums, rows = self._slid(forecaster, clip, rules, lambda: progressed(next(read_so_far) / len(clip)))
        if not self.watches:
            return sums
        own = slice(frames.start - start, frames.stop - start)
        times = {} if clip.times is None else {"times": clip.times[own]}
        return sums | times | {"timeline": np.array(rows[own])}

    def _scored_set(self, piece: Piece, whole: Clip, progressed: Callable[[float], object]) -> Arrays:
        survey, spec, frames = piece
        total, timeline = Tally(replace(self.rules, value_range=survey.value_range)), []
        forecaster, length = self.forecaster(spec, surprise=self.watches), survey.sequence_length
        stream = iter(whole[frames.start : frames.stop])
        for done in range(length, len(frames) + 1, length):
            forecaster.reset()
            sums, rows = self._slid(forecaster, islice(stream, length), total.rules)
            total.merge(sums)
            timeline += rows
            progressed(done / len(frames))
        return total.sums | ({"timeline": np.array(timeline)} if self.watches else {})

    def _slid(
        self,
        forecaster: Forecaster,
        frames: Iterable[np.ndarray],
        rules: Rules,
        on_frame: Callable[[], object] | None = None,
    ) -> tuple[Arrays, list[tuple[float, ...]]]:
        """Return the sums of one pass, and its timeline's rows if the study watches."""
        recorder = Recorder(forecaster) if self.watches else None
        tally, _ = slide(forecaster, frames, None, rules, on_frame=on_frame, on_observed=recorder)
        return tally.sums, recorder.rows if recorder else []

    def _origins(self, piece: Piece) -> range:
        origins = self.rules.origins(piece.survey.length)
        return origins[bisect_left(origins, piece.frames.start) : bisect_left(origins, piece.frames.stop)]

    def _digest(self, clip: Clip) -> str:
        # A copy or an archive can put other frames under the same size and time, but not the same ctime.
        stamps = [(*stamp(file), file.stat().st_ctime_ns) for file in clip.files]
        return digest(stamps, self.choice)


@lru_cache(maxsize=8)
def _taught(study: Study, spec: ModelSpec) -> Forecaster:
    """Each worker learns the normal footage once for each model."""
    clips = [study.read(survey.subject) for survey in study.normal]
    return Forecaster(
        spec.loaded(), device=study.device, surprise=True, normal=clips, units=units_of(clips[0])
    )


def _range_of(clip: Clip) -> ValueRange:
    first = as_array(clip[0])
    return range_of(clip, checked_layout(first, None).copy_in(first).dtype)


def _joined(parts: Sequence[Arrays], name: str) -> np.ndarray:
    return np.concatenate([part[name] for part in parts])
