"""Train and score one row of a table. Finished rows are kept in a folder, and unfinished ones resume."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import phasecast
from phasecast import metrics
from phasecast.datasets import GeneratedSet
from phasecast.io.atomic import atomic_path
from phasecast.models import Frame, Predictor, load_model
from phasecast.models.persistence import Persistence

METRICS = {
    "bce": metrics.bce,
    "l1": metrics.l1,
    "mse": metrics.mse,
    "dssim": partial(metrics.dssim, size=5, padded=True),
}
_BATCH, _TIMED = 10, 5  # sequences


class Blank(Persistence):
    """Forecasts black, which is hard to beat where frames are nearly black."""

    def predict(self, state: Frame, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        return (torch.zeros_like(state) for _ in leads)


@dataclass(frozen=True)
class Row:
    label: str
    model: str
    data: str
    steps: int = 0
    """Of training from scratch. With none, the model's shipped weights are scored."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    context: int | None = None
    """The frames that the model is shown, if not the set's own number."""
    seed: int = 0
    merged: bool = False
    """Score it on one grey frame that holds all the channels' objects."""

    @property
    def name(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", f"{self.data} {self.label} {self.seed}".lower())


class Result(NamedTuple):
    scores: dict[str, list[float]]
    """Each metric's mean at each lead."""
    parameters: int
    steps: int
    training_seconds: float
    milliseconds: float
    """For one sequence, through `phasecast.predict`."""

    def mean(self, metric: str, leads: int | None = None) -> float:
        return float(np.mean(self.scores[metric][:leads]))


@dataclass(frozen=True)
class Bench:
    """Times are CPU time, so run it on one thread."""

    folder: Path
    mnist: Path | None = None
    effort: float = 1.0
    """A factor on every row's steps."""
    count: int = 200
    """Of the test sequences."""

    def measure(self, row: Row) -> Result:
        steps = max(1, round(row.steps * self.effort)) if row.steps else 0
        model, seconds = self.trained(
            row.name,
            row.model,
            steps,
            data=row.data,
            settings=row.settings,
            context=row.context,
            seed=row.seed,
        )
        test = GeneratedSet(row.data, test=True, mnist=self.mnist)
        clips = (as_clip(test.frames(index)) for index in range(self.count))
        if row.merged:
            clips = (clip.amax(1, keepdim=True) for clip in clips)
        return score(model, clips, row.context or test.context, steps, seconds)

    def trained(self, name: str, model: str, steps: int, **options: Any) -> tuple[Predictor, float]:
        """Return a model after `steps` of training from scratch, and the CPU seconds that they took."""
        if not steps:
            return Blank() if model == "blank" else load_model(model, options.get("settings")), 0.0
        output, receipt = (self.folder / f"{name}-{steps}{suffix}" for suffix in (".safetensors", ".json"))
        if not receipt.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            clock: list[tuple[int, float]] = []
            phasecast.train(
                output=output,
                model=model,
                from_scratch=True,
                steps=steps,
                mnist=self.mnist,
                overwrite=True,
                progress=lambda progress: clock.append((progress.step, time.process_time())),
                **options,
            )
            # A resumed run saw only its own steps, so the time of the others is taken to be the same.
            seconds = (clock[-1][1] - clock[0][1]) * steps / max(1, steps - clock[0][0])
            with atomic_path(receipt) as draft:
                draft.write_text(json.dumps({"seconds": seconds}))
        return load_model(output), json.loads(receipt.read_text())["seconds"]


def trivial_rows(data: str) -> list[Row]:
    """Return the two forecasts that any model must beat to mean something."""
    return [Row("last frame", "persistence", data), Row("blank frame", "blank", data)]


def as_clip(frames: np.ndarray) -> Tensor:
    """Return a set's `(time, height, width[, channel])` as `(time, channel, height, width)`."""
    return torch.from_numpy(frames).reshape(*frames.shape[:3], -1).movedim(-1, 1)


def score(
    model: Predictor, clips: Iterable[Tensor], context: int, steps: int = 0, seconds: float = 0.0
) -> Result:
    """Forecast the rest of each clip, `(time, channel, height, width)`, from its first frames."""
    clips, times, scores = iter(clips), [], {name: [] for name in METRICS}
    while batch := [*islice(clips, _BATCH)]:
        past, truth = torch.stack(batch).tensor_split([context], 1)
        forecast = partial(phasecast.predict, horizon=truth.shape[1], model=model)
        future = forecast(past)
        for name, metric in METRICS.items():
            scores[name].append(metric(future, truth))
        times = times or [_timed(forecast, clip) for clip in past[:_TIMED]]
    means = {name: torch.cat(parts).mean(0).tolist() for name, parts in scores.items()}
    parameters = sum(parameter.numel() for parameter in model.parameters())
    return Result(means, parameters, steps, seconds, 1e3 * float(np.median(times)))


def _timed(call: Any, argument: Tensor) -> float:
    start = time.process_time()
    call(argument)
    return time.process_time() - start
