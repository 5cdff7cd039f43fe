"""A folder of finished work, so that a rerun skips it. A file's name is a digest of all that went into it."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np

from phasecast.io.atomic import atomic_path

Arrays: TypeAlias = dict[str, np.ndarray]

_VERSION = version("phasecast")


def digest(*parts: object) -> str:
    """Return a name for values whose `repr` says all about them."""
    return hashlib.sha256(repr((_VERSION, *parts)).encode()).hexdigest()[:32]


def stamp(file: Path) -> tuple[str, int, int]:
    """Return a file's path, size and time. A link counts as its target, since it may be pointed elsewhere."""
    status = file.stat()
    return str(file.resolve()), status.st_size, status.st_mtime_ns


def kept(folder: Path | None, key: str, compute: Callable[[], Arrays]) -> tuple[Arrays, bool]:
    """Return what `compute` does, and whether that came from the folder instead."""
    if folder is None:
        return compute(), False
    if (arrays := load(path := folder / f"{key}.npz")) is not None:
        return arrays, True
    store(path, arrays := compute())
    return arrays, False


def load(path: Path) -> Arrays | None:
    """Return what was stored, unless it is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(stored)
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):
        return None


def store(path: Path, arrays: Arrays) -> None:
    with atomic_path(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
