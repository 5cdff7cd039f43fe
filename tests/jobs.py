"""Jobs for worker processes, which must be able to import them."""

import os
import signal
from pathlib import Path


def die_once(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def troubled(marker, number):
    if number == 1:
        die_once(marker)
    if number == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return 12 // (number - 3)


def die_midway(cache, after, marker, dask_worker):
    """Make this Dask worker die as it starts a job, if it is the first to see `after` files in `cache`."""
    from distributed import WorkerPlugin

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and len(list(cache.glob(".*.npz"))) >= after:
                die_once(marker)

    dask_worker.plugins["killer"] = Killer()
