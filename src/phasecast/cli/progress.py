"""What goes to standard error: notes, and progress bars, which show only on a terminal and then go."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

_ESTIMATE_SECONDS = 120  # of recent progress that the time left is estimated from


@contextmanager
def share_bar(label: str, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yield a function that sets the share of the work that is done, and may change the label."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, label=label: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=_ESTIMATE_SECONDS,
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda done, label=label: bar.update(task, completed=done, description=label)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that advances the bar by one of `total`."""
    finished = count(1)
    with share_bar(label) as show:
        yield lambda: show(next(finished) / total)


def note(message: str) -> None:
    print("phasecast:", *message.splitlines(), file=sys.stderr)
