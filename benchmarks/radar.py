"""Rain nowcasts beside pysteps': accuracy and time, on NetCDF files of rain rates in mm/h."""

import argparse
import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import torch

import phasecast
from benchmarks import tables
from phasecast import metrics
from phasecast.evaluation import probabilities

CONTEXT, HORIZON = 4, 12
THRESHOLDS = (0.3, 1.0, 3.0)  # mm/h
TIMED_SIDE = 700
MEMBERS = 20

_LEAST_RAIN, _LEAST_DB, _DRY_DB = 0.1, -10.0, -15.0  # as in pysteps' examples
_STEP_SECONDS = 300
_TIMED_RUNS = 3
_CASCADE = {"n_cascade_levels": 6, "precip_thr": _LEAST_DB}
_STEPS = _CASCADE | {"kmperpixel": 2, "timestep": _STEP_SECONDS // 60, "seed": 0}


def _pysteps(method: str, past: np.ndarray, **options: float) -> np.ndarray:
    """Lucas-Kanade on the last three frames in dB, and then one of pysteps' nowcast methods."""
    with redirect_stdout(io.StringIO()):
        import xarray as xr
        from pysteps import motion, nowcasts
        from pysteps.utils.transformation import dB_transform

        # The scores are by step, so any regular times will do.
        times = np.datetime64("2000-01-01") + np.arange(3) * np.timedelta64(_STEP_SECONDS, "s")
        scans = xr.Dataset(
            {"rain": (("time", "y", "x"), np.nan_to_num(past[-3:]).astype(float))},
            {"time": ("time", times, {"stepsize": _STEP_SECONDS})},
            {"precip_var": "rain"},
        )
        moving = motion.get_method("LK")(dB_transform(scans, threshold=_LEAST_RAIN, zerovalue=_DRY_DB))
        future = nowcasts.get_method(method)(moving, HORIZON, **options)
    return dB_transform(future, threshold=_LEAST_DB, inverse=True)["rain"].values


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "phasecast": partial(phasecast.predict, horizon=HORIZON),
    "extrapolation": partial(_pysteps, "extrapolation"),
    "S-PROG": partial(_pysteps, "sprog", **_CASCADE),
}


def accuracy(events: dict[str, np.ndarray], starts: list[int]) -> None:
    tables.header("event", "method", "MSE", *(f"CSI {threshold:g}" for threshold in THRESHOLDS))
    ratios = []
    for event, rain in events.items():
        rows = [
            np.mean([_scores(method(rain[t - CONTEXT : t]), rain[t : t + HORIZON]) for t in starts], 0)
            for method in METHODS.values()
        ]
        for name, row in zip(METHODS, rows, strict=True):
            tables.row(event, name, *(f"{score:.3f}" for score in row))
        ours, *theirs = rows
        ratios.append(ours / [np.min(theirs, 0)[0], *np.max(theirs, 0)[1:]])
    tables.row("mean", "phasecast over the better of the two", *(f"{r:.2f}" for r in np.mean(ratios, 0)))


def speed(events: dict[str, np.ndarray], start: int) -> None:
    tables.header("event", "phasecast, s", "Lucas-Kanade and S-PROG, s", "ratio", "ratio of CPU time")
    for event, rain in events.items():
        past = _square(rain[start - CONTEXT : start])
        runs = [
            [_seconds(METHODS[name], past) for name in ("phasecast", "S-PROG")] for _ in range(_TIMED_RUNS)
        ]
        ours, theirs = np.median(runs, 0)
        tables.row(event, f"{ours[0]:.2f}", f"{theirs[0]:.2f}", *(f"{ratio:.3f}" for ratio in ours / theirs))


def ensembles(events: dict[str, np.ndarray], starts: list[int]) -> None:
    """Each figure is ours over STEPS'. The events are halved in size, since STEPS takes minutes on them."""
    methods = (
        partial(phasecast.ensemble, horizon=HORIZON, members=MEMBERS, seed=0),
        partial(_pysteps, "steps", n_ens_members=MEMBERS, **_STEPS),
    )
    tables.header("event", "CRPS", *(f"Brier {x:g}" for x in probabilities.THRESHOLDS), "CPU time")
    ratios = []
    for event, rain in events.items():
        ours, theirs = (_ensemble_scores(method, _halved(rain), starts) for method in methods)
        ratios.append(ours / theirs)
        tables.row(event, *(f"{ratio:.2f}" for ratio in ratios[-1]))
    tables.row("mean", *(f"{ratio:.2f}" for ratio in np.mean(ratios, 0)))


def _ensemble_scores(
    method: Callable[[np.ndarray], np.ndarray], rain: np.ndarray, starts: list[int]
) -> np.ndarray:
    thresholds, seconds = probabilities.THRESHOLDS, 0.0
    sums = probabilities.empty_sums(1, MEMBERS, len(thresholds))
    for t in starts:
        begun = time.process_time()
        members = method(rain[t - CONTEXT : t])
        seconds += time.process_time() - begun
        truth = rain[t : t + HORIZON]
        probabilities.add_lead(sums, 0, np.nan_to_num(members), truth, truth, thresholds)
    scores = probabilities.Probabilities.of(sums, thresholds)
    return np.array([*scores.crps[0], *scores.brier[0, :, 0], seconds])


def _halved(rain: np.ndarray) -> np.ndarray:
    count, rows, columns = len(rain), rain.shape[1] // 2, rain.shape[2] // 2
    rain = rain[:, : 2 * rows, : 2 * columns].reshape(count, rows, 2, columns, 2).mean((2, 4))
    return np.where(rain < _LEAST_RAIN, 0, rain)


def _scores(future: np.ndarray, truth: np.ndarray) -> list[float]:
    """Return means over the leads, where the radar saw. A missing forecast counts as dry."""
    pair = [torch.from_numpy(frames.astype(np.float32))[:, None] for frames in (np.nan_to_num(future), truth)]
    scores = [metrics.mse(*pair), *(metrics.csi(*pair, threshold) for threshold in THRESHOLDS)]
    return [score.nanmean().item() for score in scores]


def _square(frames: np.ndarray) -> np.ndarray:
    """Return the middle of the frames at the timed size, mirrored outward if they are smaller."""
    margins = [(max(0, TIMED_SIDE - side + 1) // 2,) * 2 for side in frames.shape[1:]]
    frames = np.pad(frames, [(0, 0), *margins], "symmetric")
    top, left = ((side - TIMED_SIDE) // 2 for side in frames.shape[1:])
    return frames[:, top : top + TIMED_SIDE, left : left + TIMED_SIDE]


def _seconds(method: Callable[[np.ndarray], np.ndarray], past: np.ndarray) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    method(past)
    return time.perf_counter() - wall, time.process_time() - cpu


def main(line: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.radar", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="an event to each")
    parser.add_argument("--variable", help="the field, where a file has several")
    parser.add_argument("--starts", nargs="+", type=int, default=[4, 16], help="the first frames to forecast")
    parser.add_argument("--only", choices=["accuracy", "ensembles", "speed"])
    arguments = parser.parse_args(line)
    try:
        clips = {path.stem: phasecast.read(path, variable=arguments.variable) for path in arguments.files}
        events = {name: np.stack(list(clip)).astype(np.float32) for name, clip in clips.items()}
    except phasecast.InputError as error:
        parser.error(str(error))
    last = min(map(len, events.values())) - HORIZON
    if not CONTEXT <= min(arguments.starts) <= max(arguments.starts) <= last:
        parser.error(
            f"--starts must leave {CONTEXT} frames before and {HORIZON} after: {CONTEXT} to {last} here"
        )
    for table in (accuracy, ensembles):
        if arguments.only in (None, table.__name__):
            table(events, arguments.starts)
            print()
    if arguments.only in (None, "speed"):
        speed(events, arguments.starts[0])


if __name__ == "__main__":
    main()
