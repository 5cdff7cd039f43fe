"""The predictors, and how a name or a checkpoint becomes one."""

from os import PathLike

from phasecast.errors import InputError
from phasecast.models.persistence import Persistence
from phasecast.models.protocol import Frame, MotionField, Predictor

__all__ = ["Frame", "MotionField", "Predictor", "load_model"]


def load_model(model: str | PathLike[str]) -> Predictor:
    """Return a fresh, frozen predictor on the CPU, given its name or a checkpoint's path."""
    if model == "persistence":
        return Persistence()
    raise InputError(f"unknown model {str(model)!r}; use persistence")
