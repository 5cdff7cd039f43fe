"""What each step of the default model is worth: the dB lost without it, and the time that it takes.

A step is taken out of the trained model, which is not trained again.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from phasecast.motion import MotionPyramid
from phasecast.motion.refiner import Refiner

import phasecast
from benchmarks import tables
from benchmarks.footage import CONTEXT, resized, to_and_fro, windows
from benchmarks.quality import gain
from phasecast.dynamics import ArrivalNetwork
from phasecast.models import load_model
from phasecast.models.pyramid import PhasePyramid

_TIMED_FRAMES = 40


def main(clips: list[Path]) -> None:
    footage = [windows(clip) for clip in clips]

    def score(context: Any = None, predict: Callable[..., np.ndarray] = phasecast.predict) -> np.ndarray:
        with context or nullcontext():
            return np.mean([gain(runs, predict) for runs in footage], 0)

    whole, ms = score(), _milliseconds(clips[0])
    rows = [
        ("1. Measure", "the winning candidate, uncorrected", score(_uncorrected())),
        (
            "2. Propose",
            "always start from the prior",
            score(patch.object(MotionPyramid, "propose", lambda _, half, prior, *more: prior)),
        ),
        ("3. Carry", "cells stay on the grid, at their last velocity; no background", score(_pinned())),
        ("4. Synthesise", "each lead drawn from the prediction before it", score(predict=_fed_back)),
        ("5. Damp", "`sharp=True`", score(predict=partial(phasecast.predict, sharp=True))),
    ]
    tables.header("step", "without it", "dB lost at lead 1", "at lead 5", "ms at 720p")
    for (step, without, left), spent in zip(rows, ms, strict=True):
        tables.row(step, without, *(f"{lost:.2f}" for lost in whole - left), f"{spent:.1f}")


def _uncorrected() -> Any:
    def forward(refiner: Refiner, pair: Any, shift: Any, *rest: Any, real: Any = Refiner.forward) -> Any:
        return real(refiner, pair, shift, *rest)._replace(shift=shift)

    return patch.object(Refiner, "forward", forward)


def _pinned() -> Any:
    def arrivals(
        model: PhasePyramid, state: Any, leads: list[float], real: Any = PhasePyramid._arrivals
    ) -> Any:
        for lead, arrival in zip(leads, real(model, state, leads), strict=True):
            never = torch.zeros_like(arrival.background)
            never[:, 0] = -30
            yield arrival._replace(shift=lead * state.shift, background=never)

    return patch.object(PhasePyramid, "_arrivals", arrivals)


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
    spent = dict.fromkeys(["motion", "propose", "observe", "arrive", "sharp", "damped"], 0.0)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent[name] += 1000 * (time.perf_counter() - start) / _TIMED_FRAMES
            return result

        return call

    model = load_model("default")
    model.measure.forward = timed("motion", model.measure.forward)
    model.measure.propose = timed("propose", model.measure.propose)
    model._settle = timed("arrive", ArrivalNetwork.forward)
    frames = to_and_fro(torch.from_numpy(resized(clip, (1280, 720), 3 * CONTEXT)).movedim(-1, 1)[:, None])
    draw = lambda state, sharp: list(model.predict(state, [1], sharp=sharp))  # noqa: E731
    with torch.inference_mode():
        state = model.observe(model.observe(None, next(frames)), next(frames))
        spent.update(dict.fromkeys(spent, 0.0))
        for frame in islice(frames, _TIMED_FRAMES):
            state = timed("observe", model.observe)(state, frame)
            timed("sharp", draw)(state, True)
            timed("damped", draw)(state, False)
    motion, propose, observe, arrive, sharp, damped = spent.values()
    return [motion - propose, propose, observe - motion + arrive / 2, sharp - arrive / 2, damped - sharp]
