"""What a caller may give as the name of a file."""

import os
from collections.abc import Iterable
from io import IOBase
from pathlib import Path
from typing import TypeAlias

from phasecast.errors import InputError

Name: TypeAlias = str | os.PathLike[str]


def as_path(name: object) -> Path:
    text = os.fspath(name) if isinstance(name, os.PathLike) else name
    if not isinstance(text, str):
        given = (
            repr(text) if text is None or isinstance(text, int | float) else f"of type {type(text).__name__}"
        )
        raise InputError(f"path is {given}; expected the name of a file or a folder, as a str or a Path")
    if "\0" in text:
        raise InputError(f"path {text!r} has a null character, which no file's name can have")
    return Path(text)


def as_paths(names: object) -> list[Path]:
    """Return one name, or several, as a list."""
    if not isinstance(names, Iterable) or isinstance(names, str | bytes | os.PathLike | IOBase):
        return [as_path(names)]
    if paths := [as_path(name) for name in names]:
        return paths
    raise InputError("path is an empty list; expected at least one file")
