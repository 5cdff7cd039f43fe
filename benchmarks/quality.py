"""PSNR over repeating the last frame, and a plot of it against time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from benchmarks import peers, speed, tables
from benchmarks.footage import CONTEXT, HORIZON, windows


def main(clips: list[Path], plot: Path) -> None:
    print(f"PSNR gain over the last frame in dB, at lead 1 / lead {HORIZON}.\n")
    tables.header("clip", *peers.METHODS)
    gains = []
    for clip in clips:
        runs = windows(clip)
        gains.append([gain(runs, partial(peers.predict, method)) for method in peers.METHODS])
        tables.row(clip.stem, *(f"{first:.2f} / {last:.2f}" for first, last in gains[-1]))
    means = np.mean(gains, 0)
    tables.row("**mean**", *(f"**{first:.2f} / {last:.2f}**" for first, last in means))
    timed = speed.measure(speed.Case("stream", "720p", "colour", 1), clips[0])
    _draw([np.median(ms) for ms, _ in timed.values()], means, plot)


def gain(runs: list[np.ndarray], predict: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Return the gain in the PSNR of the mean squared error, at the first lead and the last."""
    errors = np.zeros((2, 2))
    for run in runs:
        future = predict(run[:CONTEXT], HORIZON)
        for errors_at, lead in zip(errors, (0, HORIZON - 1), strict=True):
            errors_at += [
                cv2.norm(f, run[CONTEXT + lead], cv2.NORM_L2SQR) for f in (run[CONTEXT - 1], future[lead])
            ]
    return 10 * np.log10(errors[:, 0] / errors[:, 1])


def _draw(milliseconds: list[float], gains: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, lead, column in zip(figure.subplots(1, 2), (1, HORIZON), gains.T, strict=True):
        for method, x, y in zip(peers.METHODS, milliseconds, column, strict=True):
            colour = "tab:red" if method in peers.MODELS else "dimgrey"
            axes.plot(x, y, "o", color=colour)
            axes.annotate(
                method, (x, y), xytext=(0, 7), textcoords="offset points", ha="center", color=colour
            )
        axes.set(
            xscale="log", xlabel="ms a frame at 720p", ylabel="dB over the last frame", title=f"lead {lead}"
        )
        axes.set_xticks([10, 20, 50, 100, 200])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.minorticks_off()
        axes.margins(0.15)
        axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
