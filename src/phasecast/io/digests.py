"""Short names for all that a result depends on, by which finished work is known again."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_VERSION = version("phasecast")


def digest(*parts: object) -> str:
    """Return a name for values whose `repr` says all about them, under this version of phasecast."""
    return hashlib.sha256(repr((_VERSION, *parts)).encode()).hexdigest()[:32]


def stamp(file: Path) -> tuple[str, int, int]:
    """Return a file's path, size and time. A link counts as its target, since it may be pointed elsewhere."""
    status = file.stat()
    return str(file.resolve()), status.st_size, status.st_mtime_ns
