"""Where the thesis's model loses accuracy on lin_1: each stage is given the true phase differences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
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


class Planted(LocalPhasePredictor):
    """Takes a lone digit's shift from its centre of mass, in place of measuring it in each cell."""

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        centres = (past * positions(past)).sum((3, 4)) / past.sum((3, 4))
        ramp = spectral.phase_ramp(centres.diff(dim=1), self.settings.cell)[:, None]
        frames, refine = past[:, -1], self.correlations.folded()
        while True:
            spectra = self.cells.analyse(frames)
            difference, _ = refine(spectra[:, 0] * ramp.conj(), spectra[:, 0], None)
            frames = self.cells.move(frames, spectra, difference).clamp(0, 1)
            yield frames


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
