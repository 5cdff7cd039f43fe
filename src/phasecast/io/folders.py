"""A folder of numbered files, one to a frame, that appears whole or not at all."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from phasecast.errors import InputError
from phasecast.io.atomic import atomic_path, copy_permissions
from phasecast.io.grids import reader as grids
from phasecast.io.listing import list_folder
from phasecast.io.suffixes import IMAGES, TIFFS, UNREAD_IMAGES

FRAME_SUFFIXES = (*IMAGES, *UNREAD_IMAGES, *TIFFS, *grids.SUFFIXES)
NUMBERED = re.compile(r"\d{6,}")


def frame_name(index: int, suffix: str) -> str:
    return f"{index:06d}{suffix}"


def earlier_frames(folder: Path, suffix: str) -> list[Path]:
    """Return the files that writing to `folder` replaces, having checked that no other would join them."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, so it cannot be a folder of frames; choose another name")
    files = list_folder(folder, (*FRAME_SUFFIXES, suffix))
    for file in files:
        if file.suffix != suffix or not NUMBERED.fullmatch(file.stem):
            raise InputError(f"{folder} holds other images, such as {file.name}; choose another folder")
    return files


@contextmanager
def atomic_frames(folder: Path, suffix: str) -> Iterator[Path]:
    """Yield a folder to write into. An existing `folder` loses its earlier frames once the block succeeds."""
    if not folder.exists():
        with atomic_path(folder) as draft:
            draft.mkdir()
            yield draft
        return
    with TemporaryDirectory(dir=folder, prefix=".", suffix=".partial") as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        new.mkdir()
        old.mkdir()
        yield new
        earlier = earlier_frames(folder, suffix)
        for file in new.iterdir() if earlier else ():  # further frames are as private as the last one was
            namesake = folder / file.name
            copy_permissions(namesake if namesake.exists() else earlier[-1], file)
        moves = [(file, old / file.name) for file in earlier]
        _move_all_or_none(moves + [(file, folder / file.name) for file in new.iterdir()])


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if not source.exists():
                target.replace(source)
        raise
