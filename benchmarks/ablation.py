"""What each step of the default model is worth: the dB lost without it, and the time that it takes.

A step is taken out of the trained model, which is not trained again.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import phasecast
from benchmarks import tables
from benchmarks.footage import CONTEXT, resized, to_and_fro, windows
from benchmarks.quality import gain
from phasecast.api.loading import pyramid_for_arrays
from phasecast.ops import shrink
from phasecast.pyramid import flow, forecast, predictor

_TIMED_FRAMES = 40


def main(clips: list[Path]) -> None:
    footage = [windows(clip) for clip in clips]

    def score(context: Any = None, predict: Callable[..., np.ndarray] = phasecast.predict) -> np.ndarray:
        with context or nullcontext():
            return np.mean([gain(runs, predict) for runs in footage], 0)

    whole, ms = score(), _milliseconds(clips[0])
    rows = [
        ("1. Propose", "always start from the prior", score(_unproposed())),
        ("2. Measure", "the winning candidate, uncorrected", score(_uncorrected())),
        ("3. Carry", "cells stay on the grid, at their last velocity; no background", score(_pinned())),
        ("4. Synthesise", "each lead drawn from the prediction before it", score(predict=_fed_back)),
        ("5. Damp", "`sharp=True`", score(predict=partial(phasecast.predict, sharp=True))),
    ]
    tables.header("step", "without it", "dB lost at lead 1", "at lead 5", "ms at 720p")
    for (step, without, left), spent in zip(rows, ms, strict=True):
        tables.row(step, without, *(f"{lost:.2f}" for lost in whole - left), f"{spent:.1f}")


def _uncorrected() -> Any:
    def refined(weights: Any, pair: Any, shift: Any, *rest: Any, real: Any = flow._refined) -> flow.Flow:
        return real(weights, pair, shift, *rest)._replace(shift=shift)

    return patch.object(flow, "_refined", refined)


def _unproposed() -> Any:
    return patch.object(
        flow, "best_match", lambda half, choices, real=flow.best_match: real(half, choices[:, :1])
    )


def _pinned() -> Any:
    def advance(weights: Any, state: forecast.State, leads: list[float]) -> Iterator[Any]:
        for lead, fields in zip(leads, forecast.advance(weights, state, leads), strict=True):
            never = np.zeros_like(fields.background)
            never[:, 0] = -30
            yield fields._replace(shift=lead * shrink(state.shift, fields.block), background=never)

    return patch.object(predictor, "advance", advance)


def _fed_back(frames: np.ndarray, horizon: int) -> np.ndarray:
    forecaster, future = phasecast.Forecaster(), []
    for frame in frames:
        forecaster.observe(frame)
    for _ in range(horizon):
        future.append(forecaster.predict(1)[0])
        forecaster.observe(future[-1])
    return np.stack(future)


def _milliseconds(clip: Path) -> list[float]:
    """Split the time to take in a frame and forecast the next among the five steps."""
    spent = dict.fromkeys(["motion", "propose", "observe", "land", "sharp", "damped"], 0.0)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments, **options)
            spent[name] += 1000 * (time.perf_counter() - start) / _TIMED_FRAMES
            return result

        return call

    model = pyramid_for_arrays("default")
    frames = to_and_fro(np.moveaxis(resized(clip, (1280, 720), 3 * CONTEXT), -1, 1)[:, None])
    draw = lambda stream, sharp: list(model.predict(stream, [1], sharp=sharp))  # noqa: E731
    stream = model.observe(model.observe(None, next(frames)), next(frames))
    draw(stream, False)  # traces the last of the graphs
    with ExitStack() as stack:
        for name, module, function in (
            ("motion", forecast, "estimate_flow"),
            ("propose", flow, "correlation_peaks"),
            ("propose", flow, "best_match"),
            ("land", forecast, "land"),
        ):
            stack.enter_context(patch.object(module, function, timed(name, getattr(module, function))))
        for frame in islice(frames, _TIMED_FRAMES):
            stream = timed("observe", model.observe)(stream, frame)
            timed("sharp", draw)(stream, True)
            timed("damped", draw)(stream, False)
    motion, propose, observe, land, sharp, damped = spent.values()
    return [propose, motion - propose, observe - motion + land / 2, sharp - land / 2, damped - sharp]
