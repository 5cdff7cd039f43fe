"""What every predictor can do: take in a frame, and give frames for lead times."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import torch
from jaxtyping import Bool, Float, Shaped
from numpy.random import Generator
from torch import Tensor, nn

from phasecast.errors import InputError

Frame: TypeAlias = Shaped[Tensor, "batch channel height width"]
"""Finite uint8 or float32 values in any units and any memory layout."""

Clips: TypeAlias = Float[Tensor, "batch time channel height width"]
"""Sequences to learn from, with values from about 0 to 1."""

State = TypeVar("State")


class MotionField(NamedTuple):
    """Motion on the newest frame's grid: `(dx, dy)` in pixels a step, and confidence in [0, 1]."""

    shift: Float[Tensor, "batch 2 height width"]
    confidence: Float[Tensor, "batch 1 height width"]

    @classmethod
    def none(cls, frame: Frame) -> Self:
        """Return no shift and no confidence, for a model that measures neither."""
        nothing = torch.zeros_like(frame[:, :1], dtype=torch.float32)
        return cls(nothing.repeat(1, 2, 1, 1), nothing)


def valid_everywhere(frame: Frame, leads: Sequence[float]) -> Iterator[Bool[Tensor, "batch 1 height width"]]:
    """Yield the masks of a model that brings nothing in from beyond the frame."""
    return (torch.ones_like(frame[:, :1], dtype=torch.bool) for _ in leads)


class Predictor(nn.Module, ABC, Generic[State]):
    """A forecasting model with explicit state. A state is a value: no method changes one in place."""

    context: int
    """How many of the latest frames have a say in a forecast, near enough."""

    @abstractmethod
    def observe(self, state: State | None, frame: Frame, elapsed: float = 1.0) -> State:
        """Take in a frame that came `elapsed` steps after the last. `None` starts a sequence.

        The state may keep `frame` itself, so the caller must not write to it afterwards.
        """

    def observe_with_gaps(
        self, state: State | None, frame: Frame, gaps: Bool[Tensor, "batch 1 height width"], elapsed: float
    ) -> State:
        """Take in a frame that had no data at `gaps`, and was filled smoothly there.

        Override it to keep the filling from passing for evidence. `gaps` may mark nothing, or all of a
        clip's frame.
        """
        return self.observe(state, frame, elapsed)

    @abstractmethod
    def predict(self, state: State, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        """Yield a frame for each lead, in the observed dtype. It may share memory with the state."""

    @abstractmethod
    def valid(self, state: State, leads: Sequence[float]) -> Iterator[Bool[Tensor, "batch 1 height width"]]:
        """Yield, for each lead, where the forecast rests on something observed."""

    @abstractmethod
    def motion(self, state: State) -> MotionField:
        """Return the motion that led to the newest frame."""

    def uncertainty(
        self, state: State, leads: Sequence[float]
    ) -> Iterator[Float[Tensor, "batch 1 height width"]]:
        """Yield, for each lead, each pixel's expected root mean square error."""
        raise InputError("this model does not say how uncertain it is; use the default or fast")

    def travel(self, state: State, leads: Sequence[float]) -> Iterator[tuple[Tensor, int]]:
        """Yield, for each lead, how far each cell of the newest frame will have gone, and a cell's side."""
        shift = self.motion(state).shift
        return ((shift * lead, 1) for lead in leads)

    def compiled(self, backend: str = "inductor") -> Self:
        """Return a twin whose steps go through `torch.compile`; itself, if it has none worth compiling."""
        return self


class Trainable(Predictor[State]):
    """A predictor with weights: the training loop can teach it, and a checkpoint can hold it."""

    kind: ClassVar[str]
    """Its name in a checkpoint."""
    settings_type: ClassVar[type]
    settings: Any
    """The frozen dataclass of plain values that it was built from, its constructor's one argument."""
    learning_rate: float = 2e-3
    """The peak rate that suits it from scratch."""

    def migrated(self, tensors: dict[str, Tensor], version: int) -> dict[str, Tensor]:
        """Return a checkpoint's tensors in today's shapes. Raise `KeyError` if one is missing."""
        return tensors


class Unrolled(Trainable[State]):
    """A model that learns from whole sequences: a few frames in, and the rest to forecast."""

    batch_size: int = 16
    seed_frames: int = 2
    """The fewest frames that it is shown in training, whatever a data set prescribes."""
    crop: int = 64
    """The side of the crops that it learns from, where it is given clips."""

    @abstractmethod
    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Float[Tensor, ""]:
        """Return a positive loss, when the share `done` of the training budget is spent.

        Validation calls it too: with `done=1`, in evaluation mode and without gradients.
        """


class Streaming(Trainable[State]):
    """A model that learns frame by frame, from crops of footage and of generated scenes."""

    @abstractmethod
    def crop_size(self, size: tuple[int, ...]) -> int:
        """Return the side of the crops to learn from, for frames whose shape ends in `size`."""

    @abstractmethod
    def begin(self, frame: Frame, size: tuple[int, ...]) -> State:
        """Start a sequence on a crop, treating it as part of a frame whose shape ends in `size`."""

    @abstractmethod
    def guidance(self, state: State, shift: Float[Tensor, "batch 2 height width"]) -> Float[Tensor, " batch"]:
        """Return a loss on the model's inner estimates, given the newest frame's true motion or NaN."""
