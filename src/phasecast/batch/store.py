"""The store of finished work, from which a rerun resumes: receipts, scored pieces and `--cache`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias
from zipfile import BadZipFile

import numpy as np

from phasecast.io.atomic import atomic_path

Arrays: TypeAlias = dict[str, np.ndarray]

_LONGEST_NAME = 50  # characters of an output's name, which may leave no room to add to


class Store(NamedTuple):
    """A folder with a file of arrays for each key. An entry is whole or absent, whenever a run is stopped."""

    folder: Path

    @classmethod
    def beside(cls, output: Path) -> Self:
        """Return the hidden store of an output that is not finished yet."""
        target = output.resolve()
        return cls(target.with_name(f".{target.name[:_LONGEST_NAME]}.resume"))

    def get(self, key: str) -> Arrays | None:
        """Return an entry, unless it is missing or damaged."""
        try:
            with self._file(key).open("rb") as file, np.load(file) as stored:
                return dict(stored)
        except (OSError, BadZipFile, EOFError, ValueError):
            return None

    def put(self, key: str, arrays: Arrays) -> None:
        self.folder.mkdir(exist_ok=True)
        with atomic_path(self._file(key)) as draft:
            np.savez(draft, allow_pickle=False, **arrays)

    def cached(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.get(key)) is None:
            self.put(key, arrays := compute())
        return arrays

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, key: str) -> Path:
        return self.folder / f".{key}.npz"  # hidden, or a pattern such as **/*.npz would take it for a clip
