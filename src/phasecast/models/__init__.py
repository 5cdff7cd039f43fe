"""The predictors, and how a name or a checkpoint becomes one."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from phasecast.errors import InputError
from phasecast.io.checkpoints import FIELD, SHIPPED_FOLDER, VIDEO
from phasecast.models.catalogue import SHIPPED, UNTRAINED, build
from phasecast.models.checkpoint import load_checkpoint, save_checkpoint
from phasecast.models.field import FieldPredictor
from phasecast.models.persistence import Persistence
from phasecast.predictor import Clips, Frame, MotionField, Predictor, Streaming, Trainable, Unrolled

__all__ = [
    "NAMES",
    "UNTRAINED",
    "Clips",
    "Frame",
    "MotionField",
    "Predictor",
    "Streaming",
    "Trainable",
    "Unrolled",
    "load_model",
    "new_model",
    "save_checkpoint",
    "shared_model",
]

NAMES = (*SHIPPED, "persistence")


def load_model(model: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> Predictor:
    """Return a fresh, frozen predictor on the CPU, given its name or a checkpoint's path.

    `changes` are to settings that leave the shapes of its weights as they are.
    """
    if model == "persistence" and not changes:
        return Persistence()
    if model == FIELD and not changes:
        return FieldPredictor()
    if model == VIDEO:
        pyramid: Any = load_model("default", changes)
        pyramid.finds_fields = False
        return pyramid
    if changes:
        return _resettled(model, changes)
    if model in UNTRAINED:
        raise InputError(f"{model} comes without weights; make some with `phasecast train --model {model}`")
    path = SHIPPED_FOLDER / f"{model}.safetensors" if model in SHIPPED else Path(model)
    if not path.is_file():
        names = ", ".join([*NAMES, FIELD, VIDEO])
        raise InputError(f"unknown model {str(model)!r}; use {names} or the path of a checkpoint")
    return load_checkpoint(path).requires_grad_(False).eval()


@cache
@torch.inference_mode(False)  # the weights outlive this call, and a later one may want gradients
def shared_model(name: str, device: torch.device) -> Predictor:
    """Return the process's one copy of a shipped model on a device. Do not change it."""
    return load_model(name).to(device)


def _resettled(model: str | PathLike[str], changes: Mapping[str, Any]) -> Predictor:
    trained = load_model(model)
    if not isinstance(trained, Trainable):
        raise InputError(f"model {str(model)!r} has no settings to change")
    with torch.random.fork_rng(devices=[]):
        changed = new_model(model, changes)
    try:
        changed.load_state_dict(trained.state_dict())
    except RuntimeError as error:
        raise InputError(
            "these settings change the model's shape; train it with from_scratch=True (--from-scratch)"
        ) from error
    return changed.requires_grad_(False).eval()


def new_model(model: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> Predictor:
    """Return an untrained predictor with the settings of a name or a checkpoint, but for some `changes`."""
    if isinstance(model, str) and model in UNTRAINED:
        kind, settings = UNTRAINED[model]
    elif isinstance(trained := load_model(model), Trainable):
        kind, settings = trained.kind, asdict(trained.settings)
    else:
        return trained
    try:
        return build(kind, {**settings, **(changes or {})})
    except ValueError as error:
        raise InputError(str(error)) from error
