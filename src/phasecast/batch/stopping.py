"""What stops a command from outside: a signal, which unwinds it as Ctrl-C does, or a lack of memory."""

import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

SIGNALS = (signal.SIGTERM,) if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)
# How torch, on the CPU and on a GPU, and OpenCV say it, with no MemoryError.
OUT_OF_MEMORY = re.compile(r"DefaultCPUAllocator|out of memory|Insufficient memory|bad.alloc")


def lack_of_memory(error: Exception) -> str | None:
    """Return what to tell the user if `error` is any library's way of running out of memory."""
    if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
        return "ran out of memory; use smaller or fewer frames, a shorter horizon, or fewer workers"
    return None


@contextmanager
def stopping_as_interrupt() -> Iterator[list[int]]:
    """Yield a list that gains the signal which stopped the block. One that is ignored stays ignored."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if received:  # `timeout` sends two, and the second must not cut the clearing up short
            return
        received.append(number)
        # Without `multiprocessing`, which is slow to import, there are no workers.
        workers: list[Any] = getattr(sys.modules.get("multiprocessing"), "active_children", list)()
        for worker in workers:  # a terminal's Ctrl-C reaches them by itself
            with suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGINT)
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
