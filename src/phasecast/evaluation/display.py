"""How scores are written, and how a notebook shows them: curves by lead, above a table."""

import math
from base64 import b64encode
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import TypeAlias

import numpy as np

# How each score is written in a table.
FORMATS = {"mse": ".3e", "l1": ".4f", "psnr": ".2f", "ssim": ".4f", "dssim": ".4f", "bce": ".4f"}
FORMATS |= {"csi": ".3f", "fss": ".3f"}
# Those that are drawn by lead, with their titles.
CURVES = {"psnr": "PSNR, dB", "ssim": "SSIM", "csi": "CSI", "fss": "FSS"}

ByName: TypeAlias = dict[str, dict[str, np.ndarray]]
"""The scores by lead of "model" and of "last_frame"."""

_MOST_ROWS = 24
_LINES = {"model": ("model", "#0969da", "-"), "last_frame": ("last frame", "#6e7781", "--")}


def as_html(leads: np.ndarray, scores: ByName, gain_db: np.ndarray, caption: str) -> str:
    names = ["lead", *map(str.upper, scores["model"]), "gain dB"]
    source = f"data:image/png;base64,{_curves(leads, scores)}"
    return (
        f'<div><img alt="Scores by lead" style="max-width:100%" src="{source}">'
        f"<table><caption>{caption} The last frame's scores are in brackets.</caption>"
        f"<thead>{_row('th', names)}</thead>"
        f"<tbody>{''.join(_rows(leads, scores, gain_db))}</tbody></table></div>"
    )


def _rows(leads: np.ndarray, scores: ByName, gain_db: np.ndarray) -> Iterator[str]:
    """Yield a row for each lead, or for evenly spread ones that end with the last."""
    model, last_frame = scores.values()
    count = len(leads)
    for index in sorted({*range(0, count, -(-count // _MOST_ROWS)), count - 1}):
        cells = (f"{_cell(model[x][index], x)} ({_cell(last_frame[x][index], x)})" for x in model)
        yield _row("td", [f"{round(leads[index], 2):g}", *cells, f"{gain_db[index]:+.2f}"])


def _cell(score: float, name: str) -> str:
    return "none" if math.isnan(score) else format(score, FORMATS[name])


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"


def _curves(leads: np.ndarray, scores: ByName) -> str:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    # A score that has no data, as under a threshold that nothing reaches, would get empty axes round lead 0.
    names = [name for name in CURVES if any(np.isfinite(x.get(name, [])).any() for x in scores.values())]
    names = names or ["psnr"]
    figure = Figure((3.2 * len(names), 2.6), dpi=100, layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for who, (label, colour, style) in _LINES.items():
            axes.plot(leads, scores[who][name], style, color=colour, marker=".", label=label)
        axes.set(title=CURVES[name], xlabel="lead, steps")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=figure.axes[0].lines, loc="outside upper left", ncols=2, frameon=False)
    figure.savefig(file := BytesIO(), format="png")
    return b64encode(file.getvalue()).decode()
