"""Surprise scores and events as CSV."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from phasecast.evaluation.study import Result
from phasecast.io.atomic import atomic_path

COLUMNS = ("clip", "model", "frame", "time", "surprise", "x", "y", "error")
EVENT_COLUMNS = ("clip", "model", "start", "end", "peak", "start_time", "end_time", "surprise", "x", "y")
_FORMATS = (".6f", ".6g", ".1f", ".1f", ".6g")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_Rows = Callable[[Result, str], Iterator[tuple[int, list[object]]]]


def write_surprise(path: Path, results: Iterable[Result]) -> None:
    """Write a row for each clip, model and frame. A value that is not known is left empty."""

    def rows(result: Result, model: str) -> Iterator[tuple[int, list[object]]]:
        for index, values in enumerate(zip(_times(result), *result.timelines[model][:4], strict=True)):
            yield index, [index % result.survey.sequence_length, *map(_cell, values, _FORMATS)]

    _write(path, COLUMNS, results, rows)


def write_events(path: Path, results: Iterable[Result]) -> None:
    """Write a row for each clip, model and event."""

    def rows(result: Result, model: str) -> Iterator[tuple[int, list[object]]]:
        for start, end, peak, *values in result.events(model):
            frames = [index % result.survey.sequence_length for index in (start, end, peak)]
            cells = map(_cell, [*_times(result)[[start, end]], *values], (_FORMATS[0], *_FORMATS))
            yield start, [*frames, *cells]

    _write(path, EVENT_COLUMNS, results, rows)


def _write(path: Path, columns: tuple[str, ...], results: Iterable[Result], rows: _Rows) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for result in results:
            survey = result.survey
            for model in result.timelines:
                for index, cells in rows(result, model):
                    sequence = f"[{index // survey.sequence_length}]" if survey.sequences else ""
                    writer.writerow([_as_text(survey.subject.name + sequence), _as_text(model), *cells])


def _times(result: Result) -> np.ndarray:
    return np.full(result.survey.length, math.nan) if result.times is None else result.times


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def _cell(value: float, spec: str) -> str:
    return format(value, spec) if math.isfinite(value) else ""
