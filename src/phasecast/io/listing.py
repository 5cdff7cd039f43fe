"""The files of a folder or a pattern, in the order of the numbers in their names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

from phasecast.errors import InputError
from phasecast.io.counters import second_series
from phasecast.io.datestamps import readings

Trait = TypeVar("Trait")

WILDCARD = re.compile(r"[*?[]")
WHOLE, DECIMAL = re.compile(r"(\d+)"), re.compile(r"((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)")


def list_folder(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the visible files in `folder` that have one of `suffixes`."""
    return _visible(file for file in folder.iterdir() if file.suffix.lower() in suffixes)


def expanded(path: Path) -> list[Path]:
    """Return the files that a pattern matches, and any other name as it is."""
    is_pattern = WILDCARD.search(str(path)) and not path.exists()
    return (_matches(path) if is_pattern else []) or [path]


def _matches(pattern: Path) -> list[Path]:
    """Return the visible files that match. Folders that exist are taken by name, brackets and all."""
    base = next(parent for parent in pattern.parents if parent.is_dir())
    try:
        return _visible(base.glob(str(pattern.relative_to(base))))
    except ValueError as error:
        raise InputError(f"{pattern} is neither a file nor a pattern ({error})") from error


def in_numeric_order(files: Iterable[Path]) -> list[Path]:
    """Sort `2.png` before `10.png`, and `0.25.png` before `0.5.png` unless there is a `0.10.png`."""
    files = list(files)
    return _ordered(files, readings(_names(files))[0])


def check_one_series(files: Sequence[Path]) -> None:
    """Refuse sorted names that count channels, planes or positions too, which would be shuffled into time."""
    files = list(dict.fromkeys(files))
    names, *others = readings(_names(files))
    if any(_ordered(files, other) != files for other in others):
        raise InputError(
            f"the dates from {files[0]} on could have the day or the month first, which changes their order; "
            "rename the files with the year first, as in 2024-06-01"
        )
    if index := second_series(names):
        before, after = files[index - 1 : index + 1]
        raise InputError(
            f"{before} is followed by {after.name if after.parent == before.parent else after}, so the names "
            "count more than time, such as channels, planes or positions of one moment; give a pattern that "
            "picks one series, or join or renumber the files"
        )


def shared_trait(traits: Mapping[Path, Trait], kind: str, describe: Callable[[Trait], str] = str) -> Trait:
    """Return what all the files have in common, or name the odd one."""
    [(usual, _)] = Counter(traits.values()).most_common(1)
    for file, trait in traits.items():
        if trait != usual:
            raise InputError(
                f"{file} is {describe(trait)}, but other {kind} are {describe(usual)}; convert or remove it, "
                "or give a pattern that leaves it out"
            )
    return usual


def _visible(files: Iterable[Path]) -> list[Path]:
    return in_numeric_order(file for file in files if not file.name.startswith(".") and not file.is_dir())


def _names(files: list[Path]) -> list[str]:
    return [(file.parent / file.stem).as_posix().casefold() for file in files]


def _ordered(files: list[Path], names: list[str]) -> list[Path]:
    paths = [name.split("/") for name in names]
    # A fraction that is printed in as few digits as it needs never ends in a zero; a counter does.
    numbers = WHOLE if any(re.search(r"\.\d+0(?!\d)", parts[-1]) for parts in paths) else DECIMAL
    keys = (
        ([_by_value(folder, numbers) for folder in folders], _by_value(stem, numbers))
        for *folders, stem in paths
    )
    return [file for _, file in sorted(zip(keys, files, strict=True))]


def _by_value(name: str, numbers: re.Pattern[str]) -> list[str | Decimal]:
    return [Decimal(part) if index % 2 else part for index, part in enumerate(numbers.split(name))]
