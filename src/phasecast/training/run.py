"""A run's progress and its files: the best checkpoint, the curves, and a snapshot to resume from."""

import csv
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from torch import Tensor

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.checkpoints import checksum, read_tensors
from phasecast.models import Trainable, save_checkpoint
from phasecast.models.checkpoint import write_tensors
from phasecast.training.optimiser import Optimiser


class Point(NamedTuple):
    """One validation. Errors are in dB, and lower is better."""

    step: int
    seconds: float
    training: float
    validation: float


class Files(NamedTuple):
    checkpoint: Path
    table: Path
    plot: Path
    snapshot: Path

    @classmethod
    def beside(cls, checkpoint: Path) -> "Files":
        return cls(
            checkpoint, *(checkpoint.with_suffix(suffix) for suffix in (".loss.csv", ".loss.png", ".resume"))
        )


@dataclass
class Run:
    model: Trainable
    optimiser: Optimiser
    files: Files
    recipe: dict[str, Any]
    """All that must be the same for the run to be resumed."""
    step: int = 0
    seconds: float = 0.0
    errors: list[float] = field(default_factory=list)
    """The training error of each step since the last validation."""
    curve: list[Point] = field(default_factory=list)
    best: Trainable = field(init=False)
    written: list[str] = field(default_factory=list)
    """The checksums of all weights that have been the best, from the starting ones on."""

    def __post_init__(self) -> None:
        self.best = deepcopy(self.model)

    @property
    def gain(self) -> float:
        """By how many dB the best weights validate better than the starting ones."""
        return self.curve[0].validation - min(point.validation for point in self.curve) if self.curve else 0.0

    def record(self, validation: float) -> None:
        """Add a point to the curves, and keep the weights if none have validated better."""
        if all(validation < point.validation for point in self.curve):
            self.best.load_state_dict(self.model.state_dict())
            self.written.append(checksum(self.best.state_dict()))
        training = sum(self.errors) / len(self.errors) if self.errors else float("nan")
        self.curve.append(Point(self.step, round(self.seconds, 1), training, validation))
        self.errors.clear()

    def save(self) -> None:
        """Write the snapshot, from which a rerun can restore all the other files."""
        parts = {
            "model": self.model.state_dict(),
            "best": self.best.state_dict(),
            "optimiser": self.optimiser.tensors(),
        }
        tensors = {
            f"{part}:{name}": value for part, values in parts.items() for name, value in values.items()
        }
        progress = [self.step, self.seconds, self.errors, self.curve, self.written]
        write_tensors(
            self.files.snapshot,
            tensors,
            {"kind": "unfinished run", "recipe": self.recipe, "progress": progress},
        )

    def publish(self) -> None:
        """Write the best weights and the curves."""
        save_checkpoint(self.best, self.files.checkpoint)
        self._write_curves()

    def resume(self, *, overwrite: bool) -> None:
        """Go on from the snapshot, if it is this run's and nothing else has taken the checkpoint's place."""
        tensors, header = read_tensors(self.files.snapshot)
        changed = [name for name, value in self.recipe.items() if header.get("recipe", {}).get(name) != value]
        if not changed:
            self.step, self.seconds, self.errors, curve, self.written = header["progress"]
            self.curve = [Point(*point) for point in curve]
            # A run that writes over its own starting checkpoint finds its best weights there.
            changed = [] if checksum(self.model.state_dict()) in self.written else ["starting weights"]
        if changed:
            raise InputError(
                f"{self.files.snapshot} is an unfinished run with other {', '.join(changed)}; "
                "repeat its command to resume it, or delete it to start anew"
            )
        output = self.files.checkpoint
        if output.exists() and not overwrite and checksum(read_tensors(output)[0]) not in self.written:
            raise InputError(f"{output} is not this run's; to replace it, pass overwrite=True (--overwrite)")
        self.model.load_state_dict(_under("model:", tensors))
        self.best.load_state_dict(_under("best:", tensors))
        self.optimiser.restore(_under("optimiser:", tensors))

    def _write_curves(self) -> None:
        with atomic_path(self.files.table) as draft, draft.open("w", newline="") as file:
            csv.writer(file).writerows([Point._fields, *self.curve])
        steps, _, training, validation = zip(*self.curve, strict=True)
        figure = Figure(figsize=(6, 3.5), layout="constrained")
        axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "forecast error (dB)"})
        axes.plot(steps, training, ".-", label="training")
        axes.plot(steps, validation, ".-", label="validation")
        axes.legend()
        with atomic_path(self.files.plot) as draft:
            figure.savefig(draft)


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
