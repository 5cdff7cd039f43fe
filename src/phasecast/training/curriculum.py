"""The curriculum: which data a run draws at each step, and the loss that suits its model."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from phasecast.datasets import SetLike, open_set
from phasecast.errors import InputError
from phasecast.models import Streaming, Trainable, Unrolled
from phasecast.training.dataset import ClipLike, load_clips
from phasecast.training.distributed import World
from phasecast.training.streaming import StreamingCurriculum
from phasecast.training.unrolled import Crops, Source, UnrolledCurriculum, WholeSequences


class TrainingData(NamedTuple):
    """The arguments of `train` that say what to learn from."""

    clips: Sequence[ClipLike]
    scenes: float | None
    augment: bool
    data: Sequence[SetLike]
    context: int | None
    mnist: str | os.PathLike[str] | None


class Curriculum(Protocol):
    recipe: dict[str, Any]
    """All about the data that must be the same for a run to be resumed."""

    def losses(self, step: int, done: float) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield, for each update of a step, the loss to descend and the logarithm of the error to report."""

    def validation_error(self) -> float:
        """Return the mean logarithm of the error on held-out frames."""


def curriculum_for(model: Trainable, given: TrainingData, world: World, seed: int) -> Curriculum:
    if isinstance(model, Streaming):
        return _streaming(model, given, world, seed)
    assert isinstance(model, Unrolled)
    return _unrolled(model, given, world, seed)


def _streaming(model: Streaming, given: TrainingData, world: World, seed: int) -> StreamingCurriculum:
    if given.data or given.context is not None:
        raise InputError(f"a {model.kind} model learns from clips and scenes; leave out data and context")
    scenes = float(not given.clips) if given.scenes is None else given.scenes
    if not (0 <= scenes <= 1 if given.clips else scenes == 1):
        raise InputError(
            f"scenes={scenes} is not a share from 0 to 1, or leaves room for clips when none are given"
        )
    dataset = load_clips(given.clips)
    return StreamingCurriculum(model, dataset, world, scenes=scenes, augment=given.augment, seed=seed)


def _unrolled(model: Unrolled, given: TrainingData, world: World, seed: int) -> UnrolledCurriculum:
    if given.scenes or not (given.clips or given.data):
        raise InputError(f"a {model.kind} model learns from no scenes; give it clips, or data such as lin_1")
    if given.context is not None and not (isinstance(given.context, int) and given.context >= 2):
        raise InputError(f"context={given.context} is not a whole number of frames from 2 on")
    sources: list[Source] = [
        WholeSequences(open_set(name, seed=seed, mnist=given.mnist), given.augment) for name in given.data
    ]
    if given.clips:
        context = max(given.context or model.context, model.seed_frames)
        sources.append(Crops(load_clips(given.clips), model.crop, context, given.augment))
    return UnrolledCurriculum(model, sources, world, context=given.context, seed=seed)
