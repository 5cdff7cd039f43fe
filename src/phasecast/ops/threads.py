"""Run NumPy's and OpenCV's work side by side, on as many threads as the user allows."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

from phasecast.ops.arrays import Planes, is_tensor

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # more only queue for the interpreter's lock, and each holds a frame
_WORTH_THREADS = 40_000  # pixels of a frame; on fewer, handing work over takes longer than doing it
_here = threading.local()


def thread_count() -> int:
    """Return the lesser of OpenCV's count and `OMP_NUM_THREADS`; on one of our own threads, 1."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    most = min(int(limit), _MOST_THREADS) if limit.isdecimal() else _MOST_THREADS
    return 1 if hasattr(_here, "is_worker") else max(1, min(cv2.getNumThreads(), most))


def frame_threads(frame: Planes) -> int:
    """Return how many a frame is worth. PyTorch has its own, and records gradients on the caller's alone."""
    return 1 if is_tensor(frame) or frame[:, 0].size < _WORTH_THREADS else thread_count()


def started(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    return _pool(thread_count()).submit(function, *arguments)


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Yield what `map` does, working on up to `threads` items ahead of the consumer."""
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(started(function, item))
        if len(pending) > threads:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "phasecast", lambda: setattr(_here, "is_worker", True))


if hasattr(os, "register_at_fork"):  # a forked process has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
