"""Standard input and output in place of files, under the name `-`."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from io import BufferedIOBase
from itertools import count
from typing import NamedTuple, Self, cast

import numpy as np

from phasecast.errors import InputError
from phasecast.io.clip import Clip
from phasecast.io.live import Feed, RawFormat, open_feed, send_raw, send_video
from phasecast.io.writing import check_destination, write

STANDARD = "-"


class Destination(NamedTuple):
    """A file, a folder, or standard output, which takes `raw` frames or else a video stream."""

    name: str
    overwrite: bool
    raw: RawFormat | None = None

    def check(self, like: Clip | None, leads: list[float] | None = None) -> None:
        if self.name != STANDARD:
            check_destination(self.name, like=like, leads=leads, overwrite=self.overwrite)
        elif sys.stdout.isatty():
            raise InputError("standard output is a terminal; pipe it to a player, or name a file with -o")

    def send(self, frames: Iterable[np.ndarray], *, like: Clip, leads: list[float] | None = None) -> int:
        """Return how many frames there were."""
        numbers = count()
        frames = (frame for frame, _ in zip(frames, numbers, strict=False))
        if self.name == STANDARD:
            self._pipe(frames, like)
        else:
            write(self.name, frames, like=like, leads=leads, overwrite=self.overwrite)
        return next(numbers)

    def _pipe(self, frames: Iterable[np.ndarray], like: Clip) -> None:
        try:
            if self.raw is None:
                send_video(sys.stdout.buffer, frames, like=like)
            else:
                send_raw(sys.stdout.buffer, frames, self.raw)
        except BrokenPipeError:
            # Closing the player is how a feed is stopped. Python would flush once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Recording:
    """Turns Ctrl-C, and a fault in a stream, into the end of the frames, so that their file is finished.

    Either is raised on leaving. Raw frames that do not add up were probably of another size all along, so
    they are not kept.
    """

    def __init__(self, *, raw: bool) -> None:
        self._endings = (KeyboardInterrupt,) if raw else (KeyboardInterrupt, InputError)
        self._ending: BaseException | None = None
        self._writing = False

    def until_stopped(self, frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        frame = next(frames, None)  # until there is one, there is nothing to keep
        while frame is not None:
            self._writing = True
            yield frame
            try:
                self._writing = False
                frame = None if self._ending else next(frames, None)
                self._writing = True
            except self._endings as ending:
                self._writing, self._ending, frame = True, ending, None

    def _interrupt(self, *_: object) -> None:
        self._ending = KeyboardInterrupt()
        if not self._writing:
            raise self._ending

    def __enter__(self) -> Self:
        self._handler = signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        signal.signal(signal.SIGINT, self._handler)
        if self._ending and not failure:
            raise self._ending


def standard_input(raw: RawFormat | None) -> AbstractContextManager[Feed]:
    if sys.stdin.isatty():
        raise InputError("standard input is a terminal; pipe a video stream or raw frames into it")
    return open_feed(cast(BufferedIOBase, sys.stdin.buffer), raw)
