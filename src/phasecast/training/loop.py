"""The training loop."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from phasecast.api.loading import resolve_device
from phasecast.datasets import SetLike
from phasecast.errors import InputError
from phasecast.models import UNTRAINED, Trainable, load_model, new_model
from phasecast.training.curriculum import Curriculum, TrainingData, curriculum_for
from phasecast.training.dataset import ClipLike
from phasecast.training.distributed import World, process_group
from phasecast.training.optimiser import Optimiser
from phasecast.training.run import Files, Point, Run

_VALIDATIONS = 10  # in a run, besides the one before it
_SNAPSHOT_SECONDS = 20.0
_DECIBELS = 10 / math.log(10)
_TUNING_RATE = 0.3  # of the rate from scratch, for weights that are already trained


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
    settings: Mapping[str, Any] | None = None,
    data: SetLike | Sequence[SetLike] = (),
    context: int | None = None,
    mnist: str | os.PathLike[str] | None = None,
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
    """Train `model` to forecast `clips` or generated data, and write the best weights to `output`.

    It stops after `minutes` or `steps`, whichever comes first; with neither, after five minutes. A run that
    was stopped goes on from where it was when it is called again.

    `default` and `fast` learn from clips and generated scenes. `scenes` is the latter's share: none where
    there are `clips`, and otherwise all. The other models learn from clips and from the sets of sequences in
    `data`, of which they see `context` frames. `settings` changes the model's; those that shape its weights
    need `from_scratch`.
    """
    given = TrainingData(_listed(clips), scenes, bool(augment), _listed(data), context, mnist)
    from_scratch = bool(from_scratch) or model in UNTRAINED
    for name, value in {"minutes": minutes, "steps": steps, "learning_rate": learning_rate}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name}={value} is not a number above 0")
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise InputError(f"seed={seed} is not a whole number from 0 to {2**32 - 1}")
    budget = _Budget(steps or math.inf, 60 * (minutes or (math.inf if steps else 5)))
    files = _checked_files(Path(output), overwrite)

    with process_group(resolve_device(device or "cpu")) as world, torch.enable_grad():
        network = _initial_model(model, from_scratch, settings, seed).to(world.device)
        rate = learning_rate or network.learning_rate * (1 if from_scratch else _TUNING_RATE)
        curriculum = curriculum_for(network, given, world, int(seed))
        recipe = {
            "model": [network.kind, asdict(network.settings), from_scratch],
            **curriculum.recipe,
            "learning_rate": float(rate),
            "seed": int(seed),
            "processes": world.size,
        }
        run = Run(network, Optimiser(network, float(rate)), files, recipe)
        if files.snapshot.exists():
            run.resume(overwrite=overwrite)
        _fit(run, world, budget, curriculum, progress)
    return TrainingResult(files.checkpoint, run.gain, run.curve)


def _fit(
    run: Run, world: World, budget: _Budget, curriculum: Curriculum, report: Callable[[Progress], None] | None
) -> None:
    started, saved = time.monotonic() - run.seconds, run.seconds
    while True:
        done = world.broadcast(budget.spent(run))
        if world.is_main:
            due = done * _VALIDATIONS >= len(run.curve) or done == 1
            if due and (run.errors or not run.curve):
                run.record(_DECIBELS * curriculum.validation_error())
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
        _step(run, curriculum, done)
        run.seconds = time.monotonic() - started
    if world.is_main:
        run.files.snapshot.unlink()


def _step(run: Run, curriculum: Curriculum, done: float) -> None:
    errors = []
    for loss, error in curriculum.losses(run.step, done):
        run.optimiser.descend(loss)
        errors.append(error)
    run.errors.append(_DECIBELS * float(torch.stack(errors).mean()))
    run.step += 1


def _listed(items: Any) -> Sequence[Any]:
    return items if isinstance(items, Sequence) and not isinstance(items, str) else [items]


def _initial_model(
    model: str | os.PathLike[str], from_scratch: bool, settings: Mapping[str, Any] | None, seed: int
) -> Trainable:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(seed))
        network = (new_model if from_scratch else load_model)(model, settings)
    if not isinstance(network, Trainable):
        raise InputError(f"model {str(model)!r} has no weights to train; name another model or a checkpoint")
    return network.requires_grad_(True).train()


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
