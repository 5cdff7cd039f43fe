"""Where jobs run: in this process, on local processes, or on a Dask cluster.

Nothing here imports torch, so local workers start up while the command itself does.
"""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeAlias

from phasecast.batch.stopping import SIGNALS, lack_of_memory
from phasecast.errors import InputError

Job: TypeAlias = Callable[[Any], Any]

CONNECT_SECONDS = 10
# Local workers that one job may take down. The first may have been killed for another's appetite.
ATTEMPTS = 2
DIED = "its worker died each time; if memory ran out, use fewer workers"


class Outcome(NamedTuple):
    """What became of the job for the input at `position`: a `value`, or an `error` in one line."""

    position: int
    value: Any = None
    error: str | None = None


class Workers(Protocol):
    def outcomes(self, job: Job, inputs: Sequence[Any]) -> Iterator[Outcome]:
        """Call `job` on each input, and yield an outcome for each as it finishes."""


@contextmanager
def started_workers(count: int, scheduler: str | None, note: Callable[[str], None]) -> Iterator[Workers]:
    """Yield the cluster behind `scheduler`, else `count` processes, of which a single one is this one."""
    if scheduler is None and count == 1:
        yield _Here()
        return
    with closing(_Processes(count) if scheduler is None else _Cluster(scheduler, note)) as workers:
        yield workers


def attempt(job: Job, position: int, given: Any) -> Outcome:
    """Run one job. An error travels as text, since not every exception can be pickled."""
    try:
        return Outcome(position, job(given))
    except (InputError, OSError) as error:
        return Outcome(position, error=str(error))
    except Exception as error:  # whatever one file sets off in a decoder must not cost the others
        return Outcome(position, error=lack_of_memory(error) or f"{type(error).__name__}: {error}")


class _Here:
    def outcomes(self, job: Job, inputs: Sequence[Any]) -> Iterator[Outcome]:
        return (attempt(job, position, given) for position, given in enumerate(inputs))


class _Processes:
    """A pool to each process: a death breaks a whole pool, and would not tell which job was to blame."""

    def __init__(self, count: int) -> None:
        self._pools = [_started_pool() for _ in range(count)]

    def outcomes(self, job: Job, inputs: Sequence[Any]) -> Iterator[Outcome]:
        waiting, idle = deque(range(len(inputs))), list(range(len(self._pools)))
        running: dict[Future[Outcome], tuple[int, int]] = {}
        deaths: Counter[int] = Counter()
        while waiting or running:
            while waiting and idle:
                position, seat = waiting.popleft(), idle.pop()
                running[self._submit(seat, partial(attempt, job, position, inputs[position]))] = (
                    position,
                    seat,
                )
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position, seat = running.pop(future)
                idle.append(seat)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield future.result()
                    continue
                deaths[position] += 1
                if deaths[position] < ATTEMPTS:
                    waiting.append(position)
                else:
                    yield Outcome(position, error=DIED)

    def close(self) -> None:
        closers = [threading.Thread(target=pool.shutdown) for pool in self._pools]
        for thread in closers:  # side by side, since unloading torch takes each a moment
            thread.start()
        for thread in closers:
            thread.join()

    def _submit(self, seat: int, call: Callable[[], Outcome]) -> Future[Outcome]:
        try:
            return self._pools[seat].submit(_interruptible, call)
        except BrokenProcessPool:
            self._pools[seat] = _started_pool()
            return self._pools[seat].submit(_interruptible, call)


class _Cluster:
    """Dask hands a dead worker's jobs to the others by itself."""

    def __init__(self, address: str, note: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "--scheduler needs Dask; in phasecast's clone, run: pip install '.[cluster]'"
            ) from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address!r}; give the address that `dask scheduler` prints, "
                "such as tcp://127.0.0.1:8786"
            ) from error
        if not self._client.nthreads():
            note(f"{address} has no workers yet; waiting for one")

    def outcomes(self, job: Job, inputs: Sequence[Any]) -> Iterator[Outcome]:
        from distributed import KilledWorker, as_completed

        # Whole calls, since Dask would look for tasks inside arguments that are tuples or lists.
        calls = (partial(attempt, job, position, given) for position, given in enumerate(inputs))
        positions = {
            self._client.submit(_called, call, pure=False): position for position, call in enumerate(calls)
        }
        for future in as_completed(list(positions), loop=self._client.loop):
            position = positions.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(position, error=DIED)
            except Exception as error:  # the scheduler went away, or a worker lacks phasecast
                outcome = Outcome(position, error=f"the cluster failed with {type(error).__name__}: {error}")
            future.release()
            yield outcome

    def close(self) -> None:
        self._client.close()


def _called(call: Callable[[], Outcome]) -> Outcome:
    return call()


def _started_pool() -> ProcessPoolExecutor:
    # Not forked: the threads of OpenMP and the contexts of a GPU do not survive that.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_settle_in)
    pool.submit(_warm_up)
    return pool


def _settle_in() -> None:
    for number in SIGNALS:  # the command passes these on as Ctrl-C, which lets a job clear up
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # between jobs, Ctrl-C would print a traceback
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _warm_up() -> None:
    import_module("phasecast.api")


def _leave_with_parent() -> None:
    """A pool's worker would otherwise wait for ever once its command is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _interruptible(call: Callable[[], Outcome]) -> Outcome:
    """Let Ctrl-C unwind a job, so that it removes its unfinished output."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return call()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
