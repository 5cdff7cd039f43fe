"""Being told to stop, as by `kill`, a scheduler or a closed terminal, unwinds a command as Ctrl-C does."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import cast

SIGNALS = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stopping_as_interrupt() -> Iterator[list[int]]:
    """Yield a list that gains the signal which stopped the block. One that is ignored stays ignored."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if received:  # `timeout` sends two, and the second must not cut the clearing up short
            return
        received.append(number)
        for worker in multiprocessing.active_children():  # a terminal's Ctrl-C reaches them by itself
            with suppress(ProcessLookupError):
                os.kill(cast(int, worker.pid), signal.SIGINT)
        interrupt = signal.getsignal(signal.SIGINT)  # a recording has its own; a background job has none
        (interrupt if callable(interrupt) else signal.default_int_handler)(signal.SIGINT, frame)

    caught = [number for number in SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, stop)
    try:
        yield received
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
