"""Scores on standard output: tables for people, or JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phasecast.evaluation.study import Result

_BAR = 40  # characters
_ANY_WIDTH = 10_000  # a narrow terminal may wrap lines, but must not cut digits


def print_json(results: Sequence["Result"], *, named: bool) -> None:
    """Print an object on a line for each clip and model."""
    for result in results:
        for model, evaluation in result.evaluations.items():
            names = {"clip": result.survey.subject.name, "model_name": model} if named else {}
            count = {"sequences": result.survey.sequences} if result.survey.sequences else {}
            print(json.dumps(names | count | evaluation.to_dict(), allow_nan=False))


def print_by_lead(result: "Result") -> None:
    """Print every score of one clip."""
    from phasecast.evaluation.display import FORMATS

    models, first = list(result.evaluations), next(iter(result.evaluations.values()))
    (low, high), last_frame = first.value_range, first.by_name()["last_frame"]
    print(
        f"{', '.join(models)} on {_title(result)}: mean of {first.forecasts} forecasts, "
        f"values from {low:g} to {high:g}"
    )
    if events := first.events:
        side = events.window
        print(f"CSI and FSS of values from {events.threshold:g}; FSS in windows of {side}x{side} pixels")
    rows = []
    for index, lead in enumerate(first.leads):
        for place, (model, evaluation) in enumerate(result.evaluations.items()):
            cells = [format(row[index], FORMATS[name]) for name, row in evaluation.by_name()["model"].items()]
            names = ["" if place else f"{round(lead, 2):g}", model if len(models) > 1 else "model"]
            rows.append([*names, *cells, f"{evaluation.gain_db[index]:+.2f}"])
        rows.append(
            ["", "last frame", *(format(row[index], FORMATS[name]) for name, row in last_frame.items())]
        )
    _print_table(["lead", ""], [*map(str.upper, last_frame), "gain dB"], rows)


def print_by_clip(results: Sequence["Result"], horizon: int) -> None:
    """Print a row for each clip and model, with the main scores at the first lead and the last."""
    leads, rows = sorted({1, horizon}), []
    for result in results:
        for model, evaluation in result.evaluations.items():
            scores = {"PSNR": (evaluation.model.psnr, ".2f"), "gain dB": (evaluation.gain_db, "+.2f")}
            if evaluation.events:
                scores["CSI"] = evaluation.events.model.csi, ".3f"
            cells = [format(row[lead - 1], spec) for lead in leads for row, spec in scores.values()]
            rows.append([_title(result), model, str(evaluation.forecasts), *cells])
    _print_table(["clip", "model"], ["forecasts", *(f"{x} +{lead}" for lead in leads for x in scores)], rows)


def print_probabilities(result: "Result") -> None:
    """Print an ensemble's scores, its reliability diagrams and its rank histogram, if there was one."""
    evaluation = next(iter(result.evaluations.values()))
    if not (scores := evaluation.probabilities):
        return
    print(f"{scores.members} members on {_title(result)}, in the frames' own units")
    named = scores.by_name()
    rows = (
        [
            "" if place else f"{round(lead, 2):g}",
            who.replace("_", " "),
            *(f"{row[index]:.4g}" for row in own.values()),
        ]
        for index, lead in enumerate(evaluation.leads)
        for place, (who, own) in enumerate(named.items())
    )
    _print_table(["lead", ""], ["CRPS", *(f"Brier {x:g}" for x in scores.thresholds)], rows)
    for threshold, curve in zip(scores.thresholds, scores.reliability, strict=True):
        print(f"Reliability at {threshold:g}: the bar is how often it came, and | how often it was forecast")
        rows = (
            [f"{x:.2f}", _bar(y, x), f"{y:.2f}", f"{count:,}"] for x, y, count in zip(*curve, strict=True)
        )
        _print_table(["forecast", ""], ["observed", "pixels"], rows)
    print("Rank histogram: how many members lay under the truth; it is flat, at |, if the spread is right")
    ranks = scores.diagrams()["rank_histogram"]
    top = max(*ranks, 2 / len(ranks))
    rows = ([str(rank), _bar(x / top, 1 / len(ranks) / top), f"{x:.3f}"] for rank, x in enumerate(ranks))
    _print_table(["rank", ""], ["share"], rows)


def _bar(share: float, mark: float) -> str:
    bar, place = ("#" * round(share * _BAR)).ljust(_BAR, "."), min(round(mark * _BAR), _BAR - 1)
    return f"{bar[:place]}|{bar[place + 1 :]}"


def _title(result: "Result") -> str:
    name, count = result.survey.subject.name, result.survey.sequences
    return f"{name} ({count} sequence{'s' * (count != 1)})" if count else name


def _print_table(words: list[str], numbers: list[str], rows: Iterable[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(name, justify="right") for name in numbers)
    table = Table(*words, *columns, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for row in rows:
        table.add_row(*row, style="dim" if row[1] == "last frame" else None)
    Console(markup=False, emoji=False, highlight=False, width=_ANY_WIDTH).print(table)


def print_events(results: Sequence["Result"]) -> None:
    """Print the first model's events, clip by clip."""
    for result in results:
        events = result.events()
        print(f"\n{result.survey.subject.name}: {len(events) or 'no'} event{'s' * (len(events) != 1)}")
        for start, end, _, score, x, y in events:
            print(f"  frames {start} to {end}: surprise {score:.1f} at ({x:.0f}, {y:.0f})")
