"""What the commands that take many clips share: their options, what they print, and their exit status."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phasecast.cli import options
from phasecast.cli.progress import note, share_bar
from phasecast.process import limit_threads

if TYPE_CHECKING:
    from phasecast.batch.scheduler import Scheduler
    from phasecast.batch.tasks import Task

MAX_WORKERS = 256
OUTPUT_HELP = "For many clips, a folder or a pattern such as out/{name}.npy."

clips = partial(
    click.argument,
    "paths",
    type=options.NAME,
    nargs=-1,
    required=True,
    metavar="CLIP...",
    help=options.CLIP_HELP,
)
workers = options.together(
    options.integer(
        "--workers", 1, MAX_WORKERS, help="Work on N local processes, which share the cores. [default: 1]"
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, whose workers see the same files."
    ),
)


def run_task(
    task: "Task",
    paths: Sequence[str],
    output: str | None,
    *,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
    threads: int | None,
) -> None:
    """Do the task for the one clip that `paths` make, or for each of many."""
    from phasecast.batch.jobs import is_batch, plan

    if not is_batch(paths, output, on_workers=workers is not None or scheduler is not None):
        limit_threads(threads)
        with share_bar(task.doing) as show:
            said = task.run(paths, output, overwrite, show)
        if said:
            print(said)
        return
    job, left, done = plan(task, paths, output, overwrite=overwrite, local=scheduler is None)
    if done:
        note(f"skipped {done} of {done + len(left)}, done before; --overwrite redoes them")
    with runner(workers and max(1, min(workers, len(left))), scheduler, threads) as run:
        for _, said in run.each(job, left, label=task.doing, name=lambda order: order.given):
            print(said.replace(f" {Path.cwd()}{os.sep}", " "), flush=True)


@contextmanager
def runner(workers: int | None, scheduler: str | None, threads: int | None) -> Iterator["Scheduler"]:
    """Yield what runs the jobs, and exit with status 1 after the block if any input failed."""
    from phasecast.batch.scheduler import scheduling

    if workers is not None and scheduler is not None:
        raise click.BadParameter("a cluster brings its own; leave it out.", param_hint="'--workers'")
    with scheduling(workers or 1, scheduler, threads, bar=share_bar, note=note) as run:
        yield run
    if run.failed:
        raise click.exceptions.Exit(1)
