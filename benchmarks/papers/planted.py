"""Where the thesis's model loses accuracy on lin_1: each stage is given the true phase differences."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.papers.rows import Bench, Result, as_clip, score
from phasecast import spectral
from phasecast.datasets import GeneratedSet
from phasecast.models import Clips, load_model
from phasecast.ops import positions
from phasecast.papers.thesis import LocalPhasePredictor
from phasecast.training.optimiser import Optimiser

STAGES = [
    ("true phase differences, no refiner", 0, {}),
    ("the same, with a moving window", 0, {"moving_window": True}),
    ("true phase differences into the linear refiner", 150, {}),
]
"""Each one's label, steps and settings. Untrained, the refiner passes its input through."""
_PAIRS, _CELLS, _RIDGE = 1000, 30, 0.03  # of the linear reading: digits to fit on, and cells of each


def true_shift(pairs: Clips) -> Tensor:
    """Return `(batch, 2)`: how far a lone digit's centre of mass has moved."""
    return ((pairs * positions(pairs)).sum((3, 4)) / pairs.sum((3, 4))).diff(dim=1)[:, 0]


class Planted(LocalPhasePredictor):
    """Takes the true shift, in place of measuring one in each cell."""

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        ramp = spectral.phase_ramp(true_shift(past), self.settings.cell)[:, None, None]
        frames, refine = past[:, -1], self.correlations.folded()
        while True:
            spectra = self.cells.analyse(frames)
            difference, _ = refine(spectra[:, 0] * ramp.conj(), spectra[:, 0], None)
            frames = self.cells.move(frames, spectra, difference).clamp(0, 1)
            yield frames


def linear_miss(bench: Bench) -> float:
    """Fit the shift to 5 x 5 cells' correlations by least squares. Return the miss of a digit's mean cell."""
    model, rng = load_model("thesis-as-written"), torch.Generator().manual_seed(0)

    def samples(test: bool, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        for sample in islice(GeneratedSet("lin_1", test=test, mnist=bench.mnist), count):
            pair = as_clip(sample["frames"][:2])
            earlier, later = model.cells.analyse(pair)[:, 0]
            correlations = spectral.cross_correlation(spectral.phase_difference(earlier, later, floor=1e-5))
            around = F.pad(correlations.flatten(2), (0, 0, 2, 2, 2, 2)).unfold(0, 5, 1).unfold(1, 5, 1)
            cells = later.abs().square().sum((2, 3)).flatten().multinomial(_CELLS, True, generator=rng)
            rows = around[cells // later.shape[1], cells % later.shape[1]].flatten(1)
            # A shift changes sign with a half turn, which reverses a row. So only the odd part can tell it.
            yield (rows - rows.flip(1))[:, : rows.shape[1] // 2], true_shift(pair[None]).expand(_CELLS, 2)

    rows, shifts = map(torch.cat, zip(*samples(False, round(_PAIRS * bench.effort) or 1), strict=True))
    gram = rows.T @ rows
    weights = torch.linalg.solve(gram + _RIDGE * gram.diag().mean() * torch.eye(len(gram)), rows.T @ shifts)
    misses = torch.stack([(rows @ weights - shifts).mean(0) for rows, shifts in samples(True, bench.count)])
    return float(misses.square().sum(1).mean().sqrt())


def measure(bench: Bench, steps: int, settings: dict) -> Result:
    model = Planted(replace(load_model("thesis-as-written").settings, **settings))
    steps, optimiser = round(steps * bench.effort), Optimiser(model, model.learning_rate)
    training, test = (GeneratedSet("lin_1", test=test, mnist=bench.mnist) for test in (False, True))
    for step, indices in enumerate(np.arange(steps * model.batch_size).reshape(-1, model.batch_size)):
        clips = torch.stack([as_clip(training.frames(index)) for index in indices])
        optimiser.schedule(step / steps)
        optimiser.descend(
            model.loss(clips[:, :2], clips[:, 2:], step / steps, np.random.default_rng(step)).log()
        )
    clips = (as_clip(test.frames(index)) for index in range(bench.count))
    return score(model.requires_grad_(False), clips, test.context, steps)
