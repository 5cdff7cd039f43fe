"""A `model` and a `device` argument, turned into a predictor in its place. Only tensors need torch."""

from __future__ import annotations

import re
from copy import deepcopy
from functools import cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from phasecast.errors import InputError
from phasecast.fields import FieldModel
from phasecast.io.checkpoints import (
    FIELD,
    SHIPPED_FOLDER,
    VIDEO,
    checksum,
    mismatched,
    read_header,
    read_tensors,
)
from phasecast.pyramid import KIND, Pyramid, Weights, migrated

if TYPE_CHECKING:
    import torch

    from phasecast.models import Predictor

Model: TypeAlias = Union[str, PathLike[str], FieldModel, "Predictor"]
Device: TypeAlias = Union[str, "torch.device", None]
Engine: TypeAlias = Union[Pyramid, FieldModel, "Predictor"]
"""What a forecaster drives: a pyramid or the field forecast on NumPy arrays, or any model on tensors."""
ON_ARRAYS = (Pyramid, FieldModel)

_PYRAMIDS_KEPT = 4  # each with its graphs, which take some milliseconds to make
_pyramids: dict[tuple[Any, str], Pyramid] = {}


def engine_for_arrays(model: Model) -> Pyramid | FieldModel | None:
    """Return the model for NumPy arrays, if it needs no torch."""
    if isinstance(model, FieldModel):
        return model
    if model == FIELD:
        return FieldModel()
    if model == VIDEO and (pyramid := _shipped_pyramid("default")):
        return Pyramid(pyramid.weights, finds_fields=False)
    return pyramid_for_arrays(model)


def for_fields(engine: Engine) -> Engine:
    """Return what a model comes to on frames that are known to be a field."""
    if not getattr(engine, "finds_fields", False):
        return engine
    return FieldModel() if isinstance(engine, Pyramid) else place_model(FIELD, None)


def pyramid_for_arrays(model: Model) -> Pyramid | None:
    """Return the model for NumPy arrays, if it is a pyramid on the CPU."""
    if _is_name(model) or model in ("default", "fast"):  # those two outrank a file of the same name
        return _shipped_pyramid(str(model))
    if isinstance(model, str | PathLike):
        return _stored_pyramid(Path(model))
    weights = getattr(model, "plain_weights", lambda: None)()
    return weights and _shared(weights)


def resolve_device(device: str | torch.device) -> torch.device:
    """Return the device, with its index, if it can hold a tensor here."""
    import torch

    try:
        return torch.empty(1, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:  # each backend has its own way
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        choices = "cpu" if accelerator is None else f"cpu or {accelerator.type}"
        raise InputError(f"device {str(device)!r} is not available here; use {choices}") from error


def device_of(predictor: Predictor) -> torch.device | None:
    """Return where the predictor's weights are, or None if it has none."""
    return next((tensor.device for tensor in chain(predictor.parameters(), predictor.buffers())), None)


def place_model(model: Model, device: torch.device | None) -> Predictor:
    """Return the predictor, on `device` if one is given. The caller's own instance is never moved."""
    import torch

    from phasecast import models

    model = FIELD if isinstance(model, FieldModel) else model
    with torch.inference_mode(False):  # the weights outlive this call, and a later one may want gradients
        if isinstance(model, models.Predictor):
            return (
                model if device is None or device_of(model) in (None, device) else deepcopy(model).to(device)
            )
        if not isinstance(model, str | PathLike):
            raise InputError(f"model is of type {type(model).__name__}; give a name, a path or a Predictor")
        device = device or torch.device("cpu")
        # A checkpoint may change on disk; what ships in the package does not.
        return (
            models.shared_model(str(model), device)
            if _is_name(model)
            else models.load_model(model).to(device)
        )


def _is_name(model: object) -> bool:
    return isinstance(model, str) and bool(re.fullmatch(r"[\w-]{1,64}", model)) and not Path(model).is_file()


@cache
def _shipped_pyramid(name: str) -> Pyramid | None:
    return _stored_pyramid(SHIPPED_FOLDER / f"{name}.safetensors")


def _stored_pyramid(path: Path) -> Pyramid | None:
    if not path.is_file() or read_header(path).get("kind") != KIND:
        return None
    arrays, header = read_tensors(path, "np")
    try:
        return _shared(Weights.checked(header["settings"], migrated(arrays, header["version"])))
    except (KeyError, TypeError, ValueError) as error:
        raise mismatched(path, KIND) from error


def _shared(weights: Weights) -> Pyramid:
    key = weights.settings, checksum(weights.tensors)
    if key not in _pyramids and len(_pyramids) >= _PYRAMIDS_KEPT:
        _pyramids.clear()
    return _pyramids.setdefault(key, Pyramid(weights))
