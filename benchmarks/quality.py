"""PSNR over repeating the last frame, MS-SSIM, and a plot of the first against time."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from benchmarks import peers, speed, tables
from benchmarks.footage import CONTEXT, HORIZON, windows

_OCTAVE_POWERS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def main(clips: list[Path], plot: Path) -> None:
    print(f"PSNR gain over the last frame in dB, at lead 1 / lead {HORIZON}.\n")
    tables.header("clip", *peers.METHODS)
    gains, similarities = [], []
    for clip in clips:
        runs = windows(clip)
        futures = [
            [peers.predict(method, run[:CONTEXT], HORIZON) for run in runs] for method in peers.METHODS
        ]
        gains.append([_gain(runs, own) for own in futures])
        similarities.append([_similarity(runs, own) for own in futures])
        tables.row(clip.stem, *(f"{first:.2f} / {last:.2f}" for first, last in gains[-1]))
    means = np.mean(gains, 0)
    tables.row("**mean**", *(f"**{first:.2f} / {last:.2f}**" for first, last in means))
    tables.row("**mean MS-SSIM**", *(f"{first:.4f} / {last:.4f}" for first, last in np.mean(similarities, 0)))
    timed = speed.measure(speed.Case("stream", "720p", "colour", 1), clips[0])
    _draw([np.median(ms) for ms, _ in timed.values()], means, plot)


def gain(runs: list[np.ndarray], predict: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Return the gain in the PSNR of the mean squared error, at the first lead and the last."""
    return _gain(runs, [predict(run[:CONTEXT], HORIZON) for run in runs])


def ms_ssim(prediction: np.ndarray, truth: np.ndarray) -> float:
    """Return the multi-scale SSIM of two colour frames' grey (Wang, Simoncelli and Bovik 2003)."""
    a, b = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float64) / 255 for frame in (prediction, truth))
    score = 1.0
    for octave, power in enumerate(_OCTAVE_POWERS, 1):
        blurred = (cv2.GaussianBlur(x, (11, 11), 1.5)[5:-5, 5:-5] for x in (a, b, a * a + b * b, a * b))
        mean_a, mean_b, squares, product = blurred
        both, each = mean_a * mean_b, mean_a**2 + mean_b**2
        similarity = (2 * (product - both) + 0.03**2) / (squares - each + 0.03**2)
        if octave == len(_OCTAVE_POWERS):
            similarity *= (2 * both + 0.01**2) / (each + 0.01**2)
        score *= max(similarity.mean(), 0) ** power
        a, b = (cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for x in (a, b))
    return score


def _similarity(runs: list[np.ndarray], futures: list[np.ndarray]) -> list[float]:
    pairs = list(zip(runs, futures, strict=True))
    return [
        np.mean([ms_ssim(future[t], run[CONTEXT + t]) for run, future in pairs]) for t in (0, HORIZON - 1)
    ]


def _gain(runs: list[np.ndarray], futures: list[np.ndarray]) -> np.ndarray:
    errors = np.zeros((2, 2))
    for run, future in zip(runs, futures, strict=True):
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
        axes.set_xticks([5, 10, 20, 50, 100, 200])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.minorticks_off()
        axes.margins(0.15)
        axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
