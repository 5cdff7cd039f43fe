"""Names for results, which get passed around, and so tell no more of the user's folders than they must."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path


def shortest_names(paths: Sequence[Path]) -> list[str]:
    """Name each by the fewest last parts of its path that tell it from the others."""
    wholes = [Path(os.path.normpath(path)).parts for path in paths]
    claims = Counter(ending for parts in set(wholes) for ending in _endings(parts))
    return [legible(Path(*next((x for x in _endings(parts) if claims[x] == 1), parts))) for parts in wholes]


def without_folders(message: str, paths: Iterable[Path]) -> str:
    """Take the folders that hold these `paths` out of a message."""
    spellings = (x for path in paths if path.is_absolute() for x in (path, Path(os.path.realpath(path))))
    folders = {f"{folder}{os.sep}" for path in spellings for folder in path.parents[:-1]}
    folders |= {repr(folder)[1:-1] for folder in folders}  # as an OSError quotes them
    return re.sub("|".join(map(re.escape, sorted(folders, key=len, reverse=True))), "", message)


def legible(name: str | Path) -> str:
    """Spell out the bytes of a file's name that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _endings(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [parts[-count:] for count in range(1, len(parts) + 1)]
