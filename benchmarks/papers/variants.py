"""The variants of the thesis's predictor on lin_1, and its section 5.3 on real traffic."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch

import phasecast
from benchmarks import tables
from benchmarks.papers import planted, report
from benchmarks.papers.rows import Bench, Result, Row, score
from phasecast.models import load_model
from phasecast.papers.thesis import ThesisSettings

WRITTEN = "thesis-as-written"
_UNREFINED = {"refiner": "none"}
_VARIANTS = [
    ("no refiner (3.4)", 40, _UNREFINED),
    ("one fixed phase difference (3.4)", 40, _UNREFINED | {"greedy": False}),
    ("one window over the whole image (3.4)", 40, _UNREFINED | {"greedy": False, "whole_image": True}),
    ("residual network (4.3)", 60, {"refiner": "residual"}),
    ("residual network, shifts zeroed (4.3)", 60, {"refiner": "residual", "residual_shifts": False}),
    ("as written (4.4)", 150, {}),
    ("no band, ties or clamp, and a floor of 1e-5", 150, asdict(ThesisSettings())),
    ("a wider window", 150, {"sigma": 0.3}),
    ("learned flat top (4.5)", 150, {"learn_window": True}),
    ("output fed back (5.3)", 150, {"feedback": True}),
    ("moving window", 150, {"moving_window": True}),
]
_OURS = [
    Row("the settings of `thesis`", "thesis", "lin_1", 150),
    Row("those without feedback", "thesis", "lin_1", 150, {"feedback": False}),
    Row("those without iterations", "thesis", "lin_1", 150, {"rehearsals": 0}),
]
_TRAINED_SHARE, _TRAFFIC_FRAMES, _TRAFFIC_WIDTH = 0.7, 600, 256
_SEQUENCE, _SEEDS = 10, 2


def main(bench: Bench, clip: Path | None = None) -> None:
    rows = [Row(label, WRITTEN, "lin_1", steps, settings) for label, steps, settings in _VARIANTS]
    _header("variant")
    for row in [*rows, *_OURS]:
        _row(row.label, bench.measure(row))
    for label, steps, settings in planted.STAGES:
        _row(label, planted.measure(bench, steps, settings))
    print(f"\nThe best linear reading of the correlations misses by {planted.linear_miss(bench):.2f} pixels.")
    if clip:
        print()
        traffic(bench, clip)


def traffic(bench: Bench, path: Path) -> None:
    """Train on the first part of a fixed camera's clip, and forecast eight frames from two in the rest."""
    frames = np.stack([_small_grey(frame) for frame in islice(phasecast.read(path), _TRAFFIC_FRAMES)])
    split = int(_TRAINED_SHARE * len(frames))
    rest = torch.from_numpy(frames[split:]).float()[:, None] / 255
    clips = torch.stack([part for part in rest.split(_SEQUENCE) if len(part) == _SEQUENCE])
    _header("model")
    for name in ("persistence", "default", "thesis"):
        _row(name, score(load_model(name), clips, _SEEDS))
    shipped = asdict(load_model("thesis").settings)
    # The linear refiner has no empty cells to skip here, and takes twenty times as long a step.
    trials = ("shift refiner", 300, shipped), ("as written, fed back", 50, {"feedback": True})
    for label, budget, settings in trials:
        name, steps = Row(label, WRITTEN, path.stem).name, max(1, round(budget * bench.effort))
        model, seconds = bench.trained(name, WRITTEN, steps, clips=[frames[:split]], settings=settings)
        _row(f"{label}, trained here", score(model, clips, _SEEDS, steps, seconds))


def _small_grey(frame: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
    factor = min(1, _TRAFFIC_WIDTH / grey.shape[1])
    return cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _header(first: str) -> None:
    tables.header(first, "L1", "MSE", "DSSIM", "parameters", "steps")


def _row(label: str, result: Result) -> None:
    scores = report.means(result, ("l1", "mse", "dssim"))
    tables.row(label, *scores, f"{result.parameters:,}", result.steps)
