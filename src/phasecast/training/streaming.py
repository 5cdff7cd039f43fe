"""Training a streaming model by truncated backpropagation through time, with an update after every frame."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from torch import Tensor

from phasecast.models import Streaming
from phasecast.training.batches import Batch, Batches
from phasecast.training.dataset import ClipDataset
from phasecast.training.distributed import World
from phasecast.training.loss import FrameLoss, losses, validation_error

_STREAMS = 4  # batches that a step interleaves, so that successive updates see different clips
_VALIDATION_BATCHES = 30


class StreamingCurriculum:
    def __init__(
        self, model: Streaming, dataset: ClipDataset, world: World, *, scenes: float, augment: bool, seed: int
    ) -> None:
        self.recipe = {"clips": dataset.fingerprint, "scenes": float(scenes), "augment": augment}
        self._model, self._loss, self._device, self._seed = (
            model,
            world.wrap(FrameLoss(model)),
            world.device,
            seed,
        )
        seeds = np.random.SeedSequence([seed, world.rank]).generate_state(2).tolist()
        self.batches, self._held_out = (
            Batches(runs, model.crop_size, scenes=scenes, augment=augment, seed=own, held_out=held_out)
            for runs, own, held_out in zip(dataset, seeds, (False, True), strict=True)
        )

    def losses(self, step: int, done: float) -> Iterator[tuple[Tensor, Tensor]]:
        rng = np.random.default_rng([self._seed, step])
        batches = [self.batches[step * _STREAMS + stream].to(self._device) for stream in range(_STREAMS)]
        streams = [losses(self._loss, self._model, batch, rng) for batch in batches]
        for _ in range(1, len(batches[0].shifts)):
            yield from map(next, streams)

    def validation_error(self) -> float:
        return validation_error(self._model, self._validation)

    @cached_property
    def _validation(self) -> list[Batch]:
        return [self._held_out[number].to(self._device) for number in range(_VALIDATION_BATCHES)]
