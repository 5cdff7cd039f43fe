"""One job for each of many inputs: the shared options, progress, failures and the exit status.

A job may run in another process or on another machine. So it is a module-level function or a `partial` of
one, its paths are absolute (see `portable_model`), and it returns what it has to say, without printing.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from phasecast.cli import options
from phasecast.cli.progress import share_bar

if TYPE_CHECKING:
    from phasecast.cli.workers import Workers

Input = TypeVar("Input")
Value = TypeVar("Value")

MAX_WORKERS = 256

_progress: ContextVar[Callable[[float], None] | None] = ContextVar("progress", default=None)

WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=MAX_WORKERS,
        metavar="N",
        help="Work on N local processes, which share the cores. [default: 1]",
    ),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, whose workers see the same files."),
]


def run_each(
    job: Callable[[Input], Value],
    inputs: Sequence[Input],
    *,
    workers: int | None,
    scheduler: str | None,
    threads: int | None,
    label: str = "Working",
    name: Callable[[Input], str] = str,
    done: Callable[[Input], bool] = lambda given: False,
    on_result: Callable[[Input, Value], object] = lambda given, value: None,
) -> None:
    """Run `job` on each input that is not `done`, then exit with status 1 if any failed.

    A failure is one line on standard error, under the input's `name`. `done`, `name` and `on_result` are
    called in this process. The job's threads are set for it.
    """
    left = [given for given in inputs if not done(given)]
    if len(left) < len(inputs):
        note(f"skipped {len(inputs) - len(left)} of {len(inputs)}, done before; --overwrite redoes them")
    with runner(workers and max(1, min(workers, len(left))), scheduler, threads) as run:
        for given, value in run.each(job, left, label=label, name=name):
            on_result(given, value)


class Runner:
    """Runs rounds of jobs on one set of workers, and remembers the error of each input that failed."""

    def __init__(self, workers: "Workers", threads: int | None) -> None:
        self._workers, self._threads = workers, threads
        self.failed: dict[str, str] = {}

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
        with share_bar(label) as show:
            token = _progress.set(lambda share: show((finished + share) / len(inputs), label))
            try:
                for outcome in self._workers.outcomes(partial(_on_threads, job, self._threads), inputs):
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
            note(error if named else f"{name}: {error}")


@contextmanager
def runner(workers: int | None, scheduler: str | None, threads: int | None) -> Iterator[Runner]:
    """Yield a `Runner`, and exit with status 1 after the block if any input failed."""
    from phasecast.cli.workers import hired

    if workers is not None and scheduler is not None:
        raise typer.BadParameter("a cluster brings its own; leave it out.", param_hint="'--workers'")
    if threads is None and scheduler is not None:
        threads = 1  # Dask gives a worker a job for each of its threads
    elif threads is None and workers is not None and workers > 1:
        threads = options.limit_blas(max(1, _cores() // workers))
    with hired(workers or 1, scheduler) as hands:
        yield (run := Runner(hands, threads))
    if run.failed:
        raise typer.Exit(1)


def progressed(share: float) -> None:
    """Tell the bar what share of the running job is done. On a worker it does nothing."""
    if show := _progress.get():
        show(share)


def portable_model(model: str) -> str:
    """Return a `--model` that means the same in any working directory."""
    return str(Path(model).absolute()) if Path(model).is_file() else model


def note(message: str) -> None:
    print("phasecast:", *message.splitlines(), file=sys.stderr)


def _on_threads(job: Callable[[Any], Value], threads: int | None, given: Any) -> Value:
    options.use_threads(threads)
    return job(given)


def _cores() -> int:
    """Count the cores that this process may use, which a batch system or a container may have cut."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
