"""Scores as a notebook shows them: curves by lead, above a table."""

import math
from base64 import b64encode
from collections.abc import Iterable, Iterator
from io import BytesIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phasecast.evaluation.scores import CURVES, FORMATS, Evaluation

_MOST_ROWS = 24
_LINES = {"model": ("model", "#0969da", "-"), "last_frame": ("last frame", "#6e7781", "--")}


def as_html(result: Evaluation) -> str:
    low, high = result.value_range
    caption = f"Mean of {result.forecasts} forecasts, values from {low:g} to {high:g}."
    if result.events:
        caption += f" CSI and FSS of values from {result.events.threshold:g}."
    names = ["lead", *map(str.upper, result.by_name()["model"]), "gain dB"]
    source = f"data:image/png;base64,{_curves(result)}"
    return (
        f'<div><img alt="Scores by lead" style="max-width:100%" src="{source}">'
        f"<table><caption>{caption} The last frame's scores are in brackets.</caption>"
        f"<thead>{_row('th', names)}</thead><tbody>{''.join(_rows(result))}</tbody></table></div>"
    )


def _rows(result: Evaluation) -> Iterator[str]:
    """Yield a row for each lead, or for evenly spread ones that end with the last."""
    model, last_frame = result.by_name().values()
    count = len(result.leads)
    for index in sorted({*range(0, count, -(-count // _MOST_ROWS)), count - 1}):
        cells = (f"{_cell(model[x][index], x)} ({_cell(last_frame[x][index], x)})" for x in model)
        yield _row("td", [f"{round(result.leads[index], 2):g}", *cells, f"{result.gain_db[index]:+.2f}"])


def _cell(score: float, name: str) -> str:
    return "none" if math.isnan(score) else format(score, FORMATS[name])


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"


def _curves(result: Evaluation) -> str:
    scores = result.by_name()
    # A score that has no data, as under a threshold that nothing reaches, would get empty axes round lead 0.
    names = [name for name in CURVES if any(np.isfinite(x.get(name, [])).any() for x in scores.values())]
    names = names or ["psnr"]
    figure = Figure((3.2 * len(names), 2.6), dpi=100, layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for who, (label, colour, style) in _LINES.items():
            axes.plot(result.leads, scores[who][name], style, color=colour, marker=".", label=label)
        axes.set(title=CURVES[name], xlabel="lead, steps")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=figure.axes[0].lines, loc="outside upper left", ncols=2, frameon=False)
    figure.savefig(file := BytesIO(), format="png")
    return b64encode(file.getvalue()).decode()
