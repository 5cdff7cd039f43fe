"""The baseline that every score stands beside."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from phasecast.predictor import Frame, MotionField, Predictor, valid_everywhere


class Persistence(Predictor[Frame]):
    """Repeats the last frame."""

    context = 2

    def observe(self, state: Frame | None, frame: Frame, elapsed: float = 1.0) -> Frame:
        return frame

    def predict(self, state: Frame, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        return (state for _ in leads)

    def valid(self, state: Frame, leads: Sequence[float]) -> Iterator[Tensor]:
        return valid_everywhere(state, leads)

    def motion(self, state: Frame) -> MotionField:
        return MotionField.none(state)
