"""A checkpoint's file: safetensors with a JSON header, a version and a checksum. Reading runs no code."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from phasecast.errors import InputError

FORMAT_VERSION = 3
FIELD, VIDEO = "field", "video"
"""Names with no file: the field forecast, and the default model kept from choosing it."""
SHIPPED_FOLDER = Path(__file__).parents[1] / "models" / "weights"
_KEY = "phasecast"


def metadata(tensors: Mapping[str, Any], header: Mapping[str, Any]) -> dict[str, str]:
    return {_KEY: json.dumps({**header, "version": FORMAT_VERSION, "sha256": checksum(tensors)})}


def read_header(path: Path) -> dict[str, Any]:
    """Refuse a damaged or foreign file, and one of a version that is not known."""
    try:
        with safe_open(path, "np") as file:
            entries = file.metadata() or {}
    except SafetensorError as error:
        raise InputError(
            f"{path} is damaged, or is not a phasecast checkpoint (a safetensors file)"
        ) from error
    if _KEY not in entries:
        raise InputError(f"{path} is a safetensors file from another program, not a phasecast checkpoint")
    try:
        header = json.loads(entries[_KEY])
        version = header["version"]
    except (KeyError, TypeError, ValueError):
        version = None
    if version is None:
        raise InputError(f"{path} is damaged: its header cannot be read")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version!r}, and this phasecast reads up to {FORMAT_VERSION}; "
            "upgrade phasecast"
        )
    return header


def read_tensors(path: Path, framework: str = "pt") -> tuple[dict[str, Any], dict[str, Any]]:
    """Return tensors, or arrays for the framework "np", and the header."""
    header = read_header(path)
    with safe_open(path, framework) as file:
        tensors = {name: deepcopy(file.get_tensor(name)) for name in file.keys()}  # noqa: SIM118 (no dict)
    if header.get("sha256") != checksum(tensors):
        raise InputError(f"{path} is damaged: its weights do not match their checksum")
    return tensors, header


def mismatched(path: Path, kind: str) -> InputError:
    return InputError(f"{path} is damaged: its settings and weights do not make a {kind} model")


def checksum(tensors: Mapping[str, Any]) -> str:
    """Return a digest that tells one set of weights from another."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        values = tensors[name]
        digest.update((values.numpy(force=True) if hasattr(values, "numpy") else values).tobytes())
    return digest.hexdigest()
