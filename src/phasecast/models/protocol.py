"""What every predictor can do: take in a frame, and give frames for lead times."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

from jaxtyping import Bool, Float, Shaped
from torch import Tensor, nn

Frame: TypeAlias = Shaped[Tensor, "batch channel height width"]
"""Finite uint8 or float32 values in any units and any memory layout."""

State = TypeVar("State")


class MotionField(NamedTuple):
    """Motion on the newest frame's grid: `(dx, dy)` in pixels a step, and confidence in [0, 1]."""

    shift: Float[Tensor, "batch 2 height width"]
    confidence: Float[Tensor, "batch 1 height width"]


class Predictor(nn.Module, ABC, Generic[State]):
    """A forecasting model with explicit state. A state is a value: no method changes one in place."""

    context: int
    """How many of the latest frames have a say in a forecast, near enough."""

    @abstractmethod
    def observe(self, state: State | None, frame: Frame, elapsed: float = 1.0) -> State:
        """Take in a frame that came `elapsed` steps after the last. `None` starts a sequence.

        The state may keep `frame` itself, so the caller must not write to it afterwards.
        """

    @abstractmethod
    def predict(self, state: State, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        """Yield a frame for each lead, in the observed dtype. It may share memory with the state."""

    @abstractmethod
    def valid(self, state: State, leads: Sequence[float]) -> Iterator[Bool[Tensor, "batch 1 height width"]]:
        """Yield, for each lead, where the forecast rests on something observed."""

    @abstractmethod
    def motion(self, state: State) -> MotionField:
        """Return the motion that led to the newest frame."""

    def compiled(self, backend: str = "inductor") -> Self:
        """Return a twin whose steps go through `torch.compile`; itself, if it has none worth compiling."""
        return self


class Trainable(Predictor[State]):
    """A predictor with weights: the training loop can teach it, and a checkpoint can hold it."""

    kind: str
    """Its name in a checkpoint."""
    settings: Any
    """The dataclass that it was built from."""

    @abstractmethod
    def crop_size(self, size: tuple[int, ...]) -> int:
        """Return the side of the crops to learn from, for frames whose shape ends in `size`."""

    @abstractmethod
    def begin(self, frame: Frame, size: tuple[int, ...]) -> State:
        """Start a sequence on a crop, treating it as part of a frame whose shape ends in `size`."""

    @abstractmethod
    def guidance(self, state: State, shift: Float[Tensor, "batch 2 height width"]) -> Float[Tensor, " batch"]:
        """Return a loss on the model's inner estimates, given the newest frame's true motion or NaN."""
