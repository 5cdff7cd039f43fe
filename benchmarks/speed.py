"""Latency and peak memory of each method, through the stream, the function and the command.

Each method lives in a process of its own, so that its memory is its own, and they take turns.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import phasecast
from benchmarks import peers, tables
from benchmarks.costs import command_cost, peak_megabytes
from benchmarks.footage import CONTEXT, resized, to_and_fro

SIZES = {
    "64x64": (64, 64),
    "360p": (640, 360),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
}
BATCH = 64  # clips at once, at 64x64
_TURNS, _TURN_SECONDS = 3, 0.15


class Case(NamedTuple):
    interface: str
    size: str
    colour: str
    horizon: int


def main(clip: Path, sizes: list[str]) -> None:
    print("Median / 95th percentile in ms, and peak memory in MB.\n")
    tables.header(*Case._fields, *peers.METHODS)
    for case in _cases(sizes):
        results = measure(case, clip)
        cells = (
            f"{np.median(ms):.1f} / {np.percentile(ms, 95):.1f}, {mb:.0f}" for ms, mb in results.values()
        )
        tables.row(*case, *cells)


def measure(case: Case, clip: Path) -> dict[str, tuple[list[float], float]]:
    """Return each method's times in ms, and its peak memory in MB."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["phasecast.api", __name__])
    times: dict[str, list[float]] = {method: [] for method in peers.METHODS}
    peaks = {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        count = 32 if case.interface == "command" else CONTEXT
        frames = resized(clip, SIZES[case.size], count, grey=case.colour == "grey")
        path = folder / ("clip.mp4" if case.interface == "command" else "clip.npy")
        phasecast.write(path, frames)
        workers = {method: stack.enter_context(ProcessPoolExecutor(1, context)) for method in times}
        for _ in range(_TURNS):
            for method, worker in workers.items():
                more, peaks[method] = worker.submit(_turn, case, method, path).result()
                times[method] += more
    return {method: (times[method], peaks[method]) for method in times}


def _cases(sizes: list[str]) -> Iterator[Case]:
    yield from (Case("stream", size, "colour", horizon) for size in sizes for horizon in (1, 10))
    usual = [size for size in sizes if size in ("360p", "1080p")]
    yield from (Case("stream", size, "grey", 1) for size in usual)
    yield from (
        Case(interface, size, "colour", 10) for interface in ("function", "command") for size in usual
    )


def _turn(case: Case, method: str, path: Path) -> tuple[list[float], float]:
    if case.interface == "command":
        return _command(case, method, path)
    call, before = _prepared(case, method, path)
    times: list[float] = []
    while sum(times) < 1000 * _TURN_SECONDS:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times, peak_megabytes() - before


@cache
def _prepared(case: Case, method: str, path: Path) -> tuple[Callable[[], object], float]:
    """Return a warmed-up call to time, and the memory that was held before it, with imports and frames."""
    frames = np.load(path)
    clips = [frames] * (BATCH if case.size == "64x64" else 1)
    if len(clips) > 1 and method in peers.MODELS:
        import torch

        clips = [torch.from_numpy(np.stack(clips).reshape(BATCH, len(frames), 64, 64, -1)).movedim(-1, 2)]
    before = peak_megabytes()
    streams = [(peers.forecaster(method), to_and_fro(c.swapaxes(0, 1) if c.ndim == 5 else c)) for c in clips]

    def stream() -> None:
        for forecaster, source in streams:
            forecaster.observe(next(source))
            forecaster.predict(case.horizon)

    def function() -> None:
        for clip in clips:
            peers.predict(method, clip, case.horizon)

    if case.interface == "stream":
        for forecaster, source in streams:
            forecaster.observe(next(source))
    call = stream if case.interface == "stream" else function
    call()
    return call, before


def _command(case: Case, method: str, path: Path) -> tuple[list[float], float]:
    output = path.with_name("future.mp4")
    if method in peers.MODELS:
        options = ["--model", method, "--horizon", case.horizon, "-o", output, "--overwrite"]
        cost = command_cost("phasecast", "predict", path, *options)
    else:
        cost = command_cost("benchmarks.peers", method, path, case.horizon, output)
    return [1000 * cost.seconds], cost.megabytes
