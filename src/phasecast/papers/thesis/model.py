"""Greedy multi-step prediction from local phase differences (sections 3.4 and 4.4), in all its variants."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn

from phasecast import metrics, spectral
from phasecast.errors import InputError
from phasecast.ops import CELL, agreement, enlarge, shrink, standardised
from phasecast.ops.arrays import clamp
from phasecast.papers.autoregressive import Autoregressive, Context, unchanged
from phasecast.papers.thesis.cells import Cells, Difference, Frames, Spectra, WholeImage
from phasecast.papers.thesis.correlations import CorrelationRefiner
from phasecast.papers.thesis.residual import ResidualNetwork
from phasecast.papers.thesis.segmentation import merge, part
from phasecast.papers.thesis.settings import ThesisSettings
from phasecast.papers.thesis.shifts import Flow, Pair, ShiftRefiner
from phasecast.predictor import Clips, MotionField

_TRAINING = {"correlations": (4, 3e-4), "residual": (2, 5e-4), "shifts": (4, 1e-3), "none": (4, 5e-2)}
"""The batch size and the learning rate for each refiner. `correlations` learns slower at 1e-4 or 1.5e-3."""
_SINGLE_LAYER = 0.5  # of the training batches; with none, it learns that a frame has only one motion
_BYTES_A_BIN = 50  # that a step takes for each channel and for their mean, as measured: six complex spectra
_MOST_BYTES = 16 * 2**30


class LocalPhasePredictor(Autoregressive):
    """Measures on the mean of the channels, and moves them all."""

    kind = "local-phase"
    settings_type = ThesisSettings
    settings: ThesisSettings

    def __init__(self, settings: ThesisSettings) -> None:
        super().__init__()
        self.settings = settings
        self.batch_size, self.learning_rate = _TRAINING[settings.refiner]
        self.cells = WholeImage(settings) if settings.whole_image else Cells(settings)
        if settings.refiner == "correlations":
            self.correlations = CorrelationRefiner(settings)
        elif settings.refiner == "shifts":
            self.shifts = ShiftRefiner(settings.cell, settings.hop, settings.width, settings.floor)
        elif settings.refiner == "residual":
            self.residual = ResidualNetwork()
        else:
            self.log_floor = nn.Parameter(torch.tensor(math.log(settings.floor)))

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        """Return half DSSIM and half L1 (eq. 4.4)."""
        structure = metrics.dssim(prediction, truth, size=5, padded=True)
        return 0.5 * (structure.mean() + (prediction - truth).abs().mean())

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        steps = self.settings.layers * (1 + future.shape[1] + self.settings.rehearsals)
        self._check_memory(past, steps, "crop the sequences")
        whole = self.settings.layers > 1 and rng.random() < _SINGLE_LAYER
        return self._loss(self._single_layer if whole else self.rollout, past, future, done)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        if self.settings.layers == 1:
            return self._single_layer(past)
        layers, owners = part(past, self.settings.layers)
        return (merge(frames, owners) for frames in self._single_layer(layers))

    def steps(self, past: Clips) -> Iterator[tuple[Frames, Difference, Any]]:
        """Yield each prediction, the phase difference that made it, and the refiner's own output."""
        self._check_memory(past, 1, "shrink them, give fewer at once, or use the model default")
        frames, shifts = past[:, -1], self.settings.refiner == "shifts"
        read = partial(_without_leakage, leak=self.cells.leak(frames)) if shifts else _grey
        before, spectra = _grey(self.cells.analyse(past[:, -2]))[:, None], self.cells.analyse(frames)
        earlier, later = read(before), read(spectra)
        output: Any = self._iterate(past[:, -2], before, earlier, later, read) if shifts else None
        del before  # or it is held for as long as the rollout lasts
        refine = self.correlations.folded() if self.settings.refiner == "correlations" else self._refine
        difference, output = refine(earlier, later, output)
        while True:
            frames = self.cells.move(frames, spectra, difference)
            if self.settings.refiner == "residual":
                # The soft argmax is nearly a step, whose gradient would drown the network's own.
                shift = self.cells.on_pixels(_soft_shift(difference.detach()), frames)
                frames = self.residual(frames, shift * self.settings.residual_shifts)
            frames = clamp(frames, 0, 1) if self.settings.clamped else frames
            yield frames, difference, output
            spectra = self.cells.analyse(frames)
            if self.settings.greedy:
                earlier, later = later, read(spectra)
                difference, output = refine(earlier, later, output if self.settings.feedback else None)

    def motion(self, state: Context) -> MotionField:
        past = self.scaled(state.frames)[0]
        _, difference, output = next(self.steps(past))
        shift = output.shift if isinstance(output, Flow) else _soft_shift(difference)
        shift = self.cells.on_pixels(shift, past[:, -1]) * ~unchanged(past)
        earlier, later = standardised(*past.mean(2).split(1, 1))[0].split(1, 1)
        confidence = enlarge(agreement(earlier, later, shrink(shift, CELL)), CELL, shift.shape)
        return MotionField(shift / state.spacing, confidence)

    def _single_layer(self, past: Clips) -> Iterator[Tensor]:
        return (frames for frames, _, _ in self.steps(past))

    def _check_memory(self, past: Clips, steps: int, remedy: str) -> None:
        """Refuse frames whose spectra would not fit, where `steps` of them are held at once."""
        batch, _, channels, height, width = past.shape
        size = _BYTES_A_BIN * steps * batch * (channels + 1) * self.cells.bins(height, width)
        if size > _MOST_BYTES:
            raise InputError(
                f"the local spectra of {width}x{height} frames, {batch} clips or layers at once, take about "
                f"{size / 2**30:.0f} GiB, over the limit of {_MOST_BYTES // 2**30} GiB; {remedy}"
            )

    def _refine(self, earlier: Difference, later: Difference, last: Any) -> tuple[Difference, Any]:
        if self.settings.refiner == "shifts":
            if last is None:
                flow = self.shifts(earlier, later, Pair.FIRST, None)
            else:
                flow = self.shifts(earlier, later, Pair.FOLLOWING, last.advected(self.settings.hop))
            return flow.difference(self.settings.cell), flow
        floor = self.log_floor.exp() if self.settings.refiner == "none" else self.settings.floor
        return spectral.phase_difference(earlier, later, floor=floor), None

    def _iterate(
        self,
        frames: Frames,
        spectra: Spectra,
        earlier: Difference,
        later: Difference,
        read: Callable[[Spectra], Difference],
    ) -> Flow:
        """Return the flow that takes `frames`, whose grey analysis is `spectra`, to the later ones."""
        flow, grey = self.shifts(earlier, later, Pair.FIRST, None), frames.mean(1, keepdim=True)
        for _ in range(self.settings.rehearsals):
            moved = self.cells.move(grey, spectra, flow.difference(self.settings.cell))
            flow = self.shifts(read(self.cells.analyse(moved)), later, Pair.ITERATED, flow)
        return flow


def _grey(spectra: Spectra) -> Difference:
    return spectra.squeeze(1) if spectra.shape[1] == 1 else spectra.mean(1)


def _without_leakage(spectra: Spectra, leak: Difference) -> Difference:
    """Take out the window's own shape. It stands still, and on a bright ground it outweighs what moves."""
    grey = _grey(spectra)
    return grey - grey[..., :1, :1].real * leak


def _soft_shift(difference: Difference) -> Tensor:
    return spectral.shift_by_soft_argmax(spectral.cross_correlation(difference)).movedim(-1, 1)
