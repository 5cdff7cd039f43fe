"""The field forecast as a PyTorch module: for tensors, GPUs and gradients."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from phasecast.fields import FieldModel, History
from phasecast.predictor import Frame, MotionField, Predictor


class FieldPredictor(Predictor[History]):
    """Hands every call to a `fields.FieldModel`."""

    context, takes_rates = FieldModel.context, FieldModel.takes_rates
    _model = FieldModel()

    def observe(self, state: History | None, frame: Frame, elapsed: float = 1.0) -> History:
        return self._model.observe(state, frame, elapsed)

    def observe_with_gaps(self, state: History | None, frame: Frame, gaps: Tensor, elapsed: float) -> History:
        return self._model.observe_with_gaps(state, frame, gaps, elapsed)

    def predict(self, state: History, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        return self._model.predict(state, leads, sharp=sharp)

    def valid(self, state: History, leads: Sequence[float]) -> Iterator[Tensor]:
        return self._model.valid(state, leads)

    def uncertainty(self, state: History, leads: Sequence[float]) -> Iterator[Tensor]:
        return self._model.uncertainty(state, leads)

    def travel(self, state: History, leads: Sequence[float]) -> Iterator[tuple[Tensor, int]]:
        return self._model.travel(state, leads)

    def motion(self, state: History) -> MotionField:
        return MotionField(*self._model.motion(state))
