"""What an output was made from, so that a rerun skips it only if it would come out the same."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from phasecast.batch.store import Store
from phasecast.io.digests import digest, stamp
from phasecast.io.folders import FRAME_SUFFIXES
from phasecast.io.listing import list_folder

FOLDER = ".phasecast"


class Receipt(NamedTuple):
    """An entry in a hidden store beside an output: its name, and a digest of it and of its `recipe`."""

    store: Store
    key: str
    recipe: str

    @classmethod
    def of(cls, output: Path, settings: object, source: Path) -> Self:
        """The `output` may yet gain an extension."""
        try:
            stamps = [*map(stamp, list_folder(source, FRAME_SUFFIXES) if source.is_dir() else [source])]
        except OSError:  # reading it will say what is wrong, and must not stop the other clips
            stamps = []
        return cls(Store(output.parent / FOLDER), digest(output.name), digest(settings, stamps))

    def holds(self) -> bool:
        """Tell whether the output was made from the same, and is still as it was left."""
        if (entry := self.store.get(self.key)) is None:
            return False
        try:
            return str(entry["digest"]) == self._digest(self.store.folder.with_name(str(entry["name"])))
        except OSError:  # the output is gone
            return False

    def sign(self, output: Path) -> None:
        """Vouch for a finished output."""
        self.store.put(self.key, {"name": np.array(output.name), "digest": np.array(self._digest(output))})

    def _digest(self, output: Path) -> str:
        files = sorted(filter(Path.is_file, output.glob("[!.]*"))) if output.is_dir() else [output]
        left = [(file.name, *stamp(file)[1:]) for file in files]  # with no path, so that the folder may move
        return digest(self.recipe, left)
