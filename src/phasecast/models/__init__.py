"""The predictors, and how a name or a checkpoint becomes one."""

from os import PathLike
from pathlib import Path

from phasecast.errors import InputError
from phasecast.models.checkpoint import load_checkpoint, save_checkpoint
from phasecast.models.persistence import Persistence
from phasecast.models.protocol import Frame, MotionField, Predictor, Trainable
from phasecast.models.pyramid import BUDGETS, PhasePyramid

__all__ = [
    "NAMES",
    "Frame",
    "MotionField",
    "Predictor",
    "Trainable",
    "load_model",
    "new_model",
    "save_checkpoint",
]

NAMES = (*BUDGETS, "persistence")


def load_model(model: str | PathLike[str]) -> Predictor:
    """Return a fresh, frozen predictor on the CPU, given its name or a checkpoint's path."""
    if model == "persistence":
        return Persistence()
    path = Path(__file__).parent / "weights" / f"{model}.safetensors" if model in BUDGETS else Path(model)
    if not path.is_file():
        raise InputError(f"unknown model {str(model)!r}; use {', '.join(NAMES)} or the path of a checkpoint")
    return load_checkpoint(path).requires_grad_(False).eval()


def new_model(model: str | PathLike[str]) -> Predictor:
    """Return a predictor of the same kind and size as `load_model` does, with untrained weights."""
    if isinstance(model, str) and model in BUDGETS:
        return PhasePyramid(BUDGETS[model])
    trained = load_model(model)
    return type(trained)(trained.settings) if isinstance(trained, Trainable) else trained
