"""A clip's numbers, as the plain values that the page's script reads."""

import math
from typing import Any

import numpy as np

from phasecast.evaluation.display import CURVES
from phasecast.evaluation.report.budget import moments_of, top_score
from phasecast.evaluation.scores import Evaluation
from phasecast.evaluation.study import Result
from phasecast.io import Clip


def clip_figures(result: Result, points: int) -> dict[str, Any]:
    """Return curves by lead, and series over time of at most `points` values, each the peak of a `bucket`."""
    survey, first = result.survey, next(iter(result.evaluations.values()))
    bucket, (low, high) = math.ceil(survey.length / points), survey.value_range
    timelines = list(result.timelines.values())
    errors = [*(timeline.error for timeline in timelines), timelines[0].change]
    return {
        "name": survey.subject.name,
        "length": survey.length,
        "size": survey.size,
        "rate": survey.rate,
        "range": [low, high],
        "forecasts": first.forecasts,
        "leads": rounded(first.leads),
        "curves": _curves(list(result.evaluations.values())),
        "bucket": bucket,
        "errors": [rounded(_peaks(error, bucket)) for error in errors],
        "surprises": [rounded(_peaks(timeline.score, bucket)) for timeline in timelines],
        "topSurprise": float(f"{top_score(result):.3g}"),
        "events": len(result.events()),
        "moments": [
            {"frame": peak, "time": time_of(result, peak), "score": float(f"{score:.3g}")}
            | {"start": start, "end": end, "x": round(x), "y": round(y)}
            for start, end, peak, score, x, y in moments_of(result)
        ],
    }


def frame_figures(result: Result, frame: int) -> dict[str, Any]:
    """Return a frame's time, and each model's surprise with its place."""
    found = [(x.score[frame], x.x[frame], x.y[frame]) for x in result.timelines.values()]
    surprises = [rounded(np.array(values)) for values in found]
    return {"frame": frame, "time": time_of(result, frame), "surprises": surprises}


def time_of(result: Result, frame: int) -> float | None:
    return None if result.times is None else round(float(result.times[frame]), 3)


def dates_of(clip: Clip, frames: range) -> dict[int, str]:
    """Return the frames' dates, if they have any, to the day, minute or second that the clip needs."""
    times = clip.grid.times if clip.grid else None
    if times is None or times.dtype.kind not in "MO":
        return {}
    if times.dtype.kind == "O":  # another calendar's
        return {frame: str(times[frame]) for frame in frames}
    unit = next((unit for unit in "Dms" if (times == times.astype(f"M8[{unit}]")).all()), "ms")
    texts = times[frames.start : frames.stop].astype(f"M8[{unit}]").astype(str)
    zone = "" if unit == "D" else " UTC"
    return {frame: text.replace("T", " ") + zone for frame, text in zip(frames, texts, strict=True)}


def rounded(values: np.ndarray) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values.tolist()]


def _curves(evaluations: list[Evaluation]) -> dict[str, list[list[float | None]]]:
    """Return, by score, a row for each model and a last one for the last frame."""
    rows = [*(x.by_name()["model"] for x in evaluations), evaluations[0].by_name()["last_frame"]]
    return {name: [rounded(row[name]) for row in rows] for name in CURVES if name in rows[0]}


def _peaks(values: np.ndarray, bucket: int) -> np.ndarray:
    return np.fmax.reduceat(values, np.arange(0, len(values), bucket))
