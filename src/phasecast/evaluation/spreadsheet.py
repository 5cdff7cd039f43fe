"""Surprise scores as CSV."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from phasecast.evaluation.study import Result
from phasecast.io.atomic import atomic_path

COLUMNS = ("clip", "model", "frame", "time", "surprise", "x", "y", "error")
_FORMATS = (".6f", ".6g", ".1f", ".1f", ".6g")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_surprise(path: Path, results: Iterable[Result]) -> None:
    """Write a row for each clip, model and frame. A value that is not known is left empty."""
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for survey, _, timelines, times in results:
            times = np.full(survey.length, math.nan) if times is None else times
            for model, (score, x, y, error, _) in timelines.items():
                for index, values in enumerate(zip(times, score, x, y, error, strict=True)):
                    sequence, frame = divmod(index, survey.sequence_length)
                    clip = survey.subject.name + (f"[{sequence}]" if survey.sequences else "")
                    writer.writerow([_as_text(clip), _as_text(model), frame, *map(_cell, values, _FORMATS)])


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def _cell(value: float, spec: str) -> str:
    return format(value, spec) if math.isfinite(value) else ""
