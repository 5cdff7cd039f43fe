"""What `uncertainty` is worth, and what it and `carry` add to a stream's time."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np

import phasecast
from benchmarks import peers, speed, tables
from benchmarks.footage import CONTEXT, HORIZON, resized, to_and_fro, windows

_DOUBTED = 0.1
_TIMED_FRAMES = 40


def main(clips: list[Path]) -> None:
    tables.header(
        "lead", "squared error in the most doubted tenth", "stated over true error: least, median, most"
    )
    found = np.array([_doubts(clip) for clip in clips])
    for lead, (shares, ratios) in zip((1, HORIZON), found.transpose(1, 2, 0), strict=True):
        tables.row(
            lead, f"{shares.mean():.0%}", ", ".join(f"{x:.2f}" for x in np.quantile(ratios, [0, 0.5, 1]))
        )
    print()
    tables.header("ms", "forecast", "with its uncertainty", "a carried mask", "DIS medium and a warp of it")
    for size in ("360p", "1080p"):
        frames = resized(clips[0], speed.SIZES[size], 3 * CONTEXT)
        tables.row(size, *(f"{ms:.1f}" for ms in _milliseconds(frames)))


def _doubts(clip: Path) -> np.ndarray:
    """Return, for two leads, the share of the error that lies where it is most expected, and its size."""
    sums = np.zeros((2, 3))
    for run in windows(clip):
        forecaster = phasecast.Forecaster()
        for frame in run[:CONTEXT]:
            forecaster.observe(frame)
        for row, lead in zip(sums, (1, HORIZON), strict=True):
            error = np.square(forecaster.predict([lead])[0] - run[CONTEXT - 1 + lead].astype(float)).mean(-1)
            stated = forecaster.uncertainty([lead])[0] ** 2
            row += error.sum(), error[stated > np.quantile(stated, 1 - _DOUBTED)].sum(), stated.sum()
    return np.stack([sums[:, 1] / sums[:, 0], np.sqrt(sums[:, 2] / sums[:, 0])], 1)


def _milliseconds(frames: np.ndarray) -> np.ndarray:
    """Return the median time to observe a frame and do each thing, one frame ahead. They take turns."""
    ours, peer = [phasecast.Forecaster() for _ in range(3)], peers.FlowForecaster("DIS medium")
    mask = frames[0, ..., 0] > np.quantile(frames[0], 0.9)
    calls: list[Callable[[], object]] = [
        lambda: ours[0].predict(1),
        lambda: (ours[1].predict(1), ours[1].uncertainty(1)),
        lambda: ours[2].carry(mask, 1),
        lambda: peer.predict(1, mask.view(np.uint8)),
    ]
    times = []
    for number, frame in enumerate(islice(to_and_fro(frames), 1 + _TIMED_FRAMES)):
        for method, call in zip([*ours, peer], calls, strict=True):
            start = time.perf_counter()
            method.observe(frame)
            if number:
                call()
                times.append(1000 * (time.perf_counter() - start))
    return np.median(np.reshape(times, (-1, len(calls))), 0)
