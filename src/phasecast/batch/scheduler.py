"""One job for each of many inputs, with its threads, its progress and its failure.

A job may run in another process or on another machine. So it is a module-level function or a `partial` of
one, its paths are absolute (see `portable_model`), and it returns what it has to say, without printing.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from phasecast.process import limit_blas, limit_threads

if TYPE_CHECKING:
    from phasecast.batch.workers import Workers

Input = TypeVar("Input")
Value = TypeVar("Value")

Show: TypeAlias = Callable[[float], None]
"""Sets the share of some work that is done."""
Bar: TypeAlias = Callable[[str], AbstractContextManager[Show]]
"""Opens a progress bar with a label."""

_progress: ContextVar[Show | None] = ContextVar("progress", default=None)


@dataclass
class Scheduler:
    """Runs rounds of jobs on one set of workers, and remembers the error of each input that `failed`."""

    workers: "Workers"
    threads: int | None
    bar: Bar
    note: Callable[[str], None]
    """Tells the user one line."""
    failed: dict[str, str] = field(default_factory=dict)

    def each(
        self,
        job: Callable[[Input], Value],
        inputs: Sequence[Input],
        *,
        label: str,
        name: Callable[[Input], str] = str,
    ) -> Iterator[tuple[Input, Value]]:
        """Yield each input that worked with its value, in the order that they finish."""
        finished = 0
        with self.bar(label) as show:
            token = _progress.set(lambda share: show((finished + share) / len(inputs)))
            try:
                for outcome in self.workers.outcomes(partial(_on_threads, job, self.threads), inputs):
                    finished += 1
                    progressed(0)
                    if outcome.error is None:
                        yield inputs[outcome.position], outcome.value
                    else:
                        self.fail(name(inputs[outcome.position]), outcome.error)
            finally:
                _progress.reset(token)

    def fail(self, name: str, error: str) -> None:
        """Report an input's first failure."""
        if name not in self.failed:
            self.failed[name] = error
            named = re.search(rf"(^|[/\\]){re.escape(name)}[\s:;,]", error)
            self.note(error if named else f"{name}: {error}")


@contextmanager
def scheduling(
    workers: int, cluster: str | None, threads: int | None, *, bar: Bar, note: Callable[[str], None]
) -> Iterator[Scheduler]:
    """Yield a scheduler of the Dask cluster at that address, or of local workers that share the cores."""
    from phasecast.batch.workers import started_workers  # slow to import, and a lone clip needs none

    if threads is None and cluster is not None:
        threads = 1  # Dask gives a worker a job for each of its threads
    elif threads is None and workers > 1:
        threads = limit_blas(max(1, _cores() // workers))
    with started_workers(workers, cluster, note) as started:
        yield Scheduler(started, threads, bar, note)


def progressed(share: float) -> None:
    """Tell the bar what share of the running job is done. On a worker it does nothing."""
    if show := _progress.get():
        show(share)


def shown_shares(items: Iterable[Value], total: int, show: Show) -> Iterator[Value]:
    """Yield the items, showing the share of `total` as each is finished with."""
    for number, item in enumerate(items, start=1):
        yield item
        show(number / total)


def portable_model(model: str) -> str:
    """Return a `--model` that means the same in any working directory."""
    return str(Path(model).absolute()) if Path(model).is_file() else model


def _on_threads(job: Callable[[Any], Value], threads: int | None, given: Any) -> Value:
    limit_threads(threads)
    return job(given)


def _cores() -> int:
    """Count the cores that this process may use, which a batch system or a container may have cut."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
