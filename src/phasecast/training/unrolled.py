"""Training through unrolled sequences: one update for each batch, from each source in turn."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from phasecast.datasets import SequenceSet
from phasecast.errors import InputError
from phasecast.models import Clips, Unrolled
from phasecast.training.crops import random_crop
from phasecast.training.dataset import ClipDataset
from phasecast.training.distributed import World

_VALIDATED = 64  # sequences of each source
_CROP_HORIZON = 8
_LEAST_LOSS = 1e-12  # keeps the logarithm finite on a batch that is forecast exactly


class Source(Protocol):
    context: int
    fingerprint: Any

    def draw(self, rng: Generator, count: int, held_out: bool) -> np.ndarray:
        """Return `count` sequences, `(count, time, height, width[, channel])`, from about 0 to 1."""


class WholeSequences:
    def __init__(self, sequences: SequenceSet, augment: bool) -> None:
        self.context, self.fingerprint = sequences.context, [sequences.fingerprint, augment]
        self._sequences, self._augment = sequences, augment

    def draw(self, rng: Generator, count: int, held_out: bool) -> np.ndarray:
        indices = self._sequences.validation if held_out else self._sequences.training
        clips = [self._sequences.frames(indices[index]) for index in rng.integers(len(indices), size=count)]
        return np.stack(
            [_random_flip(rng, clip) if self._augment and not held_out else clip for clip in clips]
        )


class Crops:
    """Squares of `side` pixels from clips, or their whole frames if none is larger than that."""

    def __init__(self, dataset: ClipDataset, side: int, context: int, augment: bool) -> None:
        runs = [*dataset.training, *dataset.validation]
        self._dataset, self._augment = dataset, augment
        self._length = min(context + _CROP_HORIZON, *map(len, runs))
        self.context, self.fingerprint = min(context, self._length - 1), [dataset.fingerprint, augment]
        self._shapes = sorted({run.shape[1:] for run in runs})
        self._whole = side >= np.max(self._shapes)
        self._side = min(side, *map(min, self._shapes))

    def draw(self, rng: Generator, count: int, held_out: bool) -> np.ndarray:
        runs, size = self._dataset.validation if held_out else self._dataset.training, (self._side,) * 2
        if self._whole:
            size = self._shapes[rng.integers(len(self._shapes))]
            runs = [run for run in runs if run.shape[1:] == size]
        clips = [random_crop(rng, runs, self._length, size, augment=self._augment) for _ in range(count)]
        return np.stack([_random_flip(rng, clip) if self._augment else clip for clip in clips]) / np.float32(
            255
        )


class UnrolledCurriculum:
    """Descends the logarithm of the model's own loss, so that easy and hard sources count alike."""

    def __init__(
        self, model: Unrolled, sources: Sequence[Source], world: World, *, context: int | None, seed: int
    ) -> None:
        self.recipe = {"data": [source.fingerprint for source in sources], "context": context}
        self._model, self._sources, self._world, self._seed = model, sources, world, seed
        self._context, self._loss = context, world.wrap(_SequenceLoss(model))

    def losses(self, step: int, done: float) -> Iterator[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng([self._seed, self._world.rank, step])
        source = self._sources[step % len(self._sources)]
        loss = self._loss(*self._batch(source, rng, held_out=False), done, rng)
        yield loss, loss.detach()

    @torch.no_grad()
    def validation_error(self) -> float:
        rng = np.random.default_rng(self._seed)
        self._model.eval()
        means = [
            np.mean([float(self._model.loss(*batch, 1.0, rng)) for batch in own])
            for own in self._validation()
        ]
        self._model.train()
        return float(np.log(np.add(means, _LEAST_LOSS)).mean())

    def _validation(self) -> Iterator[Iterator[tuple[Clips, Clips]]]:
        """Draw the same batches of each source every time. Of large frames, they would fill the memory."""
        rng, count = np.random.default_rng(self._seed), math.ceil(_VALIDATED / self._model.batch_size)
        for source in self._sources:
            yield (self._batch(source, rng, held_out=True) for _ in range(count))

    def _batch(self, source: Source, rng: Generator, *, held_out: bool) -> tuple[Clips, Clips]:
        clips = torch.from_numpy(source.draw(rng, self._model.batch_size, held_out)).to(self._world.device)
        clips = clips.reshape(*clips.shape[:4], -1).movedim(-1, 2).contiguous()
        if (seeds := self._model.seed_frames) >= clips.shape[1]:
            raise InputError(
                f"a {self._model.kind} model is shown {seeds} frames, and the sequences have "
                f"{clips.shape[1]}; give longer ones"
            )
        context = max(self._context or source.context, seeds)
        if context >= clips.shape[1]:
            raise InputError(
                f"context={context} leaves nothing of {clips.shape[1]} frames to forecast; lower it"
            )
        return clips[:, :context], clips[:, context:]


class _SequenceLoss(nn.Module):
    """The loss as a module, which DistributedDataParallel can wrap."""

    def __init__(self, model: Unrolled) -> None:
        super().__init__()
        self.model = model

    def forward(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        return (self.model.loss(past, future, done, rng) + _LEAST_LOSS).log()


def _random_flip(rng: Generator, clip: np.ndarray) -> np.ndarray:
    """Apply one of the symmetries of a frame: eight for a square, otherwise four."""
    if clip.shape[1] == clip.shape[2] and rng.random() < 0.5:
        clip = clip.swapaxes(1, 2)
    return np.flip(clip, tuple(axis for axis in (1, 2) if rng.random() < 0.5))
