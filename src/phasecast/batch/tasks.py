"""Work that makes one output of a clip, whether it is done here for one clip or on workers for many."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from phasecast.batch.scheduler import Show
from phasecast.errors import InputError
from phasecast.io import Clip, read
from phasecast.io.choice import Choice


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """What to make of any clip. Its `repr` holds whatever the result depends on."""

    name: ClassVar[str]
    """Of the output, or of the folder for many, unless another is given."""
    doing: ClassVar[str]

    choice: Choice
    model: str
    device: str | None = field(repr=False)

    def run(self, paths: Sequence[str], output: str | None, overwrite: bool, show: Show) -> str | None:
        """Do it for the one clip that `paths` make, and return what to say of it."""
        clip = self.read(paths)
        return self.make(clip, self.checked(clip, output or self.name + self.suffix(clip), overwrite), show)

    def read(self, paths: Sequence[str]) -> Clip:
        clip = read(paths, **self.choice._asdict())
        if len(clip) < 2:
            raise InputError(f"{clip.path} holds a single frame; at least 2 are needed")
        return clip

    @abstractmethod
    def suffix(self, clip: Clip) -> str:
        """Return the extension of the output, for when none is given."""

    @abstractmethod
    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        """Refuse what would fail or lose something. Return the file or folder that will be written."""

    @abstractmethod
    def make(self, clip: Clip, output: str, show: Show) -> str | None:
        """Write an output that has been checked, and return what to say of it."""


def wrote(count: int, thing: str, output: str | Path) -> str:
    return f"Wrote {count} {thing}{'s' * (count != 1)} to {output}"


def excerpt(whole: Clip, start: int, frames: int | None) -> Clip:
    """Return the part that `--start` and `--frames` choose."""
    clip = whole[start:][:frames]
    if len(clip) < 2:
        raise InputError(
            f"{whole.path} has {len(clip)} of its {len(whole)} frames from frame {start} on; 2 are needed"
        )
    return clip
