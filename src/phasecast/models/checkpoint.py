"""Models to and from checkpoints, each of which holds a kind, its settings and its weights."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path
from phasecast.io.checkpoints import metadata, mismatched, read_tensors
from phasecast.models.catalogue import KINDS, build
from phasecast.predictor import Trainable


def save_checkpoint(model: Trainable, path: Path) -> None:
    write_tensors(path, model.state_dict(), {"kind": model.kind, "settings": asdict(model.settings)})


def load_checkpoint(path: Path) -> Trainable:
    weights, header = read_tensors(path)
    kind = str(header.get("kind"))
    if kind not in KINDS:
        raise InputError(f"{path} holds {kind!r}, which is not a kind of model; expected {', '.join(KINDS)}")
    try:
        # Building draws initial weights, and the caller's random stream is theirs.
        with torch.random.fork_rng(devices=[]):
            model = build(kind, header["settings"])
        model.load_state_dict(model.migrated(weights, header["version"]))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise mismatched(path, kind) from error
    return model


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """Write named tensors and a JSON header atomically."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as draft:
        draft.write_bytes(safetensors.torch.save(plain, metadata(plain, header)))
