"""A `model` and a `device` argument, turned into a predictor in its place."""

import re
from copy import deepcopy
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import torch

from phasecast.errors import InputError
from phasecast.models import Predictor, load_model, shared_model

Model: TypeAlias = str | PathLike[str] | Predictor
Device: TypeAlias = str | torch.device | None


def resolve_device(device: str | torch.device) -> torch.device:
    """Return the device, with its index, if it can hold a tensor here."""
    try:
        return torch.empty(1, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:  # each backend has its own way
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        choices = "cpu" if accelerator is None else f"cpu or {accelerator.type}"
        raise InputError(f"device {str(device)!r} is not available here; use {choices}") from error


def device_of(predictor: Predictor) -> torch.device | None:
    """Return where the predictor's weights are, or None if it has none."""
    return next((tensor.device for tensor in chain(predictor.parameters(), predictor.buffers())), None)


@torch.inference_mode(False)  # the weights outlive this call, and a later one may want gradients
def place_model(model: Model, device: torch.device | None) -> Predictor:
    """Return the predictor, on `device` if one is given. The caller's own instance is never moved."""
    if isinstance(model, Predictor):
        in_place = device is None or device_of(model) in (None, device)
        return model if in_place else deepcopy(model).to(device)
    if not isinstance(model, str | PathLike):
        raise InputError(f"model is of type {type(model).__name__}; give a name, a path or a Predictor")
    device = device or torch.device("cpu")
    # A checkpoint may change on disk; what ships in the package does not.
    return shared_model(str(model), device) if _is_name(model) else load_model(model).to(device)


def _is_name(model: str | PathLike[str]) -> bool:
    return isinstance(model, str) and bool(re.fullmatch(r"[\w-]{1,64}", model)) and not Path(model).is_file()
