"""Training a streaming model by truncated backpropagation through time, with an update after every frame."""

import sys
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice

import numpy as np
from torch import Tensor

from phasecast.models import Streaming
from phasecast.training.batches import Batch, Batches
from phasecast.training.dataset import ClipDataset
from phasecast.training.distributed import World
from phasecast.training.loss import FrameLoss, losses, validation_error
from phasecast.training.replay import Replayed

_STREAMS = 4  # batches that a step interleaves, so that successive updates see different clips
_CLIPS, _CLIPS_ON_GPU = 4, 64  # in a batch
_VALIDATION_CLIPS = 120  # at the least
_FEWEST_VALIDATION_BATCHES = 8  # one round of the frame sizes


class StreamingCurriculum:
    def __init__(
        self, model: Streaming, dataset: ClipDataset, world: World, *, scenes: float, augment: bool, seed: int
    ) -> None:
        self.recipe = {"clips": dataset.fingerprint, "scenes": float(scenes), "augment": augment}
        self._model, self._device, self._seed = model, world.device, seed
        on_gpu = world.device.type == "cuda"
        self._loss = world.wrap(Replayed(FrameLoss(model)) if on_gpu else FrameLoss(model))
        self._clips = _CLIPS_ON_GPU if on_gpu else _CLIPS
        self._coming: tuple[int, Iterator[Batch]] | None = None
        batches = partial(
            Batches, crop_size=model.crop_size, clips=self._clips, scenes=scenes, augment=augment
        )
        seeds = np.random.SeedSequence([seed, world.rank]).generate_state(2).tolist()
        self.batches, self._held_out = (
            batches(runs, seed=own, held_out=held_out)
            for runs, own, held_out in zip(dataset, seeds, (False, True), strict=True)
        )

    def losses(self, step: int, done: float) -> Iterator[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng([self._seed, step])
        if self._coming is None or self._coming[0] != step:
            self._coming = step, self.batches.prefetched(range(step * _STREAMS, sys.maxsize), self._device)
        self._coming = step + 1, self._coming[1]
        batches = list(islice(self._coming[1], _STREAMS))
        streams = [losses(self._loss, self._model, batch, rng) for batch in batches]
        for _ in range(1, len(batches[0].shifts)):
            yield from map(next, streams)

    def validation_error(self) -> float:
        return validation_error(self._model, self._validation)

    @cached_property
    def _validation(self) -> list[Batch]:
        count = max(_VALIDATION_CLIPS // self._clips, _FEWEST_VALIDATION_BATCHES)
        return list(self._held_out.prefetched(range(count), self._device))
