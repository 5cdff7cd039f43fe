"""The pieces that `evaluate` has scored, kept beside its output until the run is complete."""

import shutil
from pathlib import Path
from typing import NamedTuple, Self

from phasecast.evaluation.cache import Arrays, load, store

_LONGEST_NAME = 50  # characters of the output's name, which may leave no room to add to


class Unfinished(NamedTuple):
    """A hidden folder. Unlike `--cache`, only the command uses it, so workers need not see it."""

    folder: Path

    @classmethod
    def beside(cls, output: Path) -> Self:
        target = output.resolve()
        return cls(target.with_name(f".{target.name[:_LONGEST_NAME]}.resume"))

    def recall(self, key: str) -> Arrays | None:
        return load(self._file(key))

    def keep(self, key: str, arrays: Arrays) -> None:
        self.folder.mkdir(exist_ok=True)
        store(self._file(key), arrays)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, key: str) -> Path:
        # Hidden too, or a pattern such as **/*.npz would take it for a clip.
        return self.folder / f".{key}.npz"
