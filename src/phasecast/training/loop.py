"""The training loop."""

import math
import os
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from phasecast.api.loading import resolve_device
from phasecast.errors import InputError
from phasecast.models import Trainable, load_model, new_model
from phasecast.training.batches import Batch, Batches
from phasecast.training.footage import ClipLike, load_footage
from phasecast.training.lesson import Lesson, losses, validation_error
from phasecast.training.optimiser import Optimiser
from phasecast.training.run import Files, Point, Run
from phasecast.training.team import Team, joined

_STREAMS = 4  # batches that a step watches in turn, so that successive updates see different clips
_VALIDATION_BATCHES = 30
_VALIDATIONS = 10  # in a run, besides the one before it
_SNAPSHOT_SECONDS = 20.0
_DECIBELS = 10 / math.log(10)
_RATE_FROM_SCRATCH, _RATE_FROM_WEIGHTS = 2e-3, 6e-4


class Progress(NamedTuple):
    done: float
    """The share of the budget that is spent."""
    step: int
    seconds: float
    gain: float
    """As in `TrainingResult`, so far."""


class TrainingResult(NamedTuple):
    checkpoint: Path
    """The weights that validated best: the starting ones, if nothing beat them."""
    gain: float
    """By how many dB the checkpoint validates better than the starting weights."""
    curve: list[Point]


class _Budget(NamedTuple):
    steps: float
    seconds: float

    def spent(self, run: Run) -> float:
        return min(1.0, max(run.step / self.steps, run.seconds / self.seconds))


def train(
    clips: ClipLike | Sequence[ClipLike] = (),
    *,
    output: str | os.PathLike[str],
    model: str | os.PathLike[str] = "default",
    from_scratch: bool = False,
    minutes: float | None = None,
    steps: int | None = None,
    scenes: float | None = None,
    augment: bool = False,
    learning_rate: float | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    overwrite: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> TrainingResult:
    """Teach `model` to forecast `clips`, generated scenes or both, and write the best weights to `output`.

    It stops after `minutes` or `steps`, whichever comes first; with neither, after five minutes. `scenes` is
    the share of generated clips: none where there are `clips`, and otherwise all. A run that was stopped
    goes on from where it was when it is called again.
    """
    clips = clips if isinstance(clips, Sequence) and not isinstance(clips, str) else [clips]
    scenes = float(not clips) if scenes is None else scenes
    if not (0 <= scenes <= 1 if clips else scenes == 1):
        raise InputError(
            f"scenes={scenes} is not a share from 0 to 1, or leaves room for clips when none are given"
        )
    rate = (
        (_RATE_FROM_SCRATCH if from_scratch else _RATE_FROM_WEIGHTS)
        if learning_rate is None
        else learning_rate
    )
    for name, value in {"minutes": minutes, "steps": steps, "learning_rate": rate}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name}={value} is not a number above 0")
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise InputError(f"seed={seed} is not a whole number from 0 to {2**32 - 1}")
    budget = _Budget(steps or math.inf, 60 * (minutes or (math.inf if steps else 5)))
    files = _checked_files(Path(output), overwrite)

    with joined(resolve_device(device or "cpu")) as team, torch.enable_grad():
        learner = _learner(model, from_scratch, seed).to(team.device)
        footage = load_footage(clips)
        recipe = {
            "model": [learner.kind, asdict(learner.settings), bool(from_scratch)],
            "clips": [[*run.shape, zlib.crc32(run[-1])] for run in footage.training],
            "scenes": float(scenes),
            "augment": bool(augment),
            "learning_rate": float(rate),
            "seed": int(seed),
            "processes": team.size,
        }
        run = Run(learner, Optimiser(learner, float(rate)), files, recipe)
        if files.snapshot.exists():
            run.resume(overwrite=overwrite)
        own_seed, held_seed = np.random.SeedSequence([seed, team.rank]).generate_state(2).tolist()
        batches = Batches(footage.training, learner.crop_size, scenes=scenes, augment=augment, seed=own_seed)
        held_out = Batches(
            footage.validation, learner.crop_size, scenes=scenes, augment=augment, seed=held_seed
        )
        _teach(run, team, budget, batches, held_out, progress)
    return TrainingResult(files.checkpoint, run.gain, run.curve)


def _teach(
    run: Run,
    team: Team,
    budget: _Budget,
    batches: Batches,
    held_out: Batches,
    report: Callable[[Progress], None] | None,
) -> None:
    lesson = team.wrap(Lesson(run.model))
    validation = [held_out[number].to(team.device) for number in range(_VALIDATION_BATCHES * team.leads)]
    started, saved = time.monotonic() - run.seconds, run.seconds
    while True:
        done = team.agreed(budget.spent(run))
        if team.leads:
            due = done * _VALIDATIONS >= len(run.curve) or done == 1
            if due and (run.errors or not run.curve):
                run.record(_DECIBELS * validation_error(run.model, validation))
            if due or run.seconds - saved > _SNAPSHOT_SECONDS:
                run.save()
                saved = run.seconds
            if due:
                run.publish()
            if report:
                report(Progress(done, run.step, run.seconds, run.gain))
        if done == 1:
            break
        run.optimiser.schedule(done)
        _step(
            run, lesson, [batches[run.step * _STREAMS + stream].to(team.device) for stream in range(_STREAMS)]
        )
        run.seconds = time.monotonic() - started
    if team.leads:
        run.files.snapshot.unlink()


def _step(run: Run, lesson: nn.Module, batches: list[Batch]) -> None:
    """Watch a few batches side by side, with an update after every frame of each."""
    rng = np.random.default_rng([run.recipe["seed"], run.step])
    streams, errors = [losses(lesson, run.model, batch, rng) for batch in batches], []
    for _ in range(1, len(batches[0].shifts)):
        for stream in streams:
            loss, error = next(stream)
            run.optimiser.descend(loss)
            errors.append(error)
    run.errors.append(_DECIBELS * float(torch.stack(errors).mean()))
    run.step += 1


def _learner(model: str | os.PathLike[str], from_scratch: bool, seed: int) -> Trainable:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(seed))
        learner = new_model(model) if from_scratch else load_model(model)
    if not isinstance(learner, Trainable):
        raise InputError(f"model {str(model)!r} has no weights to train; use default, fast or a checkpoint")
    return learner.requires_grad_(True).train()


def _checked_files(output: Path, overwrite: bool) -> Files:
    if output.suffix != ".safetensors" or output.is_dir():
        raise InputError(f"{output} cannot be a checkpoint; name a file that ends in .safetensors")
    if not output.parent.is_dir():
        raise InputError(f"the folder {output.parent} does not exist; create it first")
    files = Files.beside(output)
    taken = [path for path in files if path.exists()]
    if taken and not overwrite and files.snapshot not in taken:
        raise InputError(f"{taken[0]} exists; to replace it, pass overwrite=True (--overwrite)")
    return files
