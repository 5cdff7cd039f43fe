"""Figures 2 and 3 of Mosbach and Behnke (2021), for a star, a planet and its moon."""

from itertools import islice

import numpy as np
import torch
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from torch import Tensor

import phasecast
from examples.figures.canvas import ACCENT, BLUE, HEAT, NOTE, TITLE, name_row, sheet, show
from phasecast.datasets import GeneratedSet
from phasecast.models import load_model

NAME, CONTEXT = "relational-as-written", 5
BODIES, COLOURS = ("star", "planet", "moon"), (ACCENT, BLUE, TITLE)


def rollouts() -> Figure:
    """The paths that are forecast with the graph and without, and the graph."""
    clip, tracks = _system()
    figure, (*panels, matrix) = sheet(1, 3, 3.3)
    for axes, (title, model) in zip(panels, _models().items(), strict=True):
        travels = torch.cat([*islice(model.travels(clip[None, :CONTEXT]), len(clip) - CONTEXT)])
        paths = tracks[CONTEXT - 1] + torch.view_as_real(travels).numpy()
        for body, colour in enumerate(COLOURS):
            axes.plot(*tracks[:, body].T, color=colour, linewidth=1, label=BODIES[body])
            axes.plot(*paths[:, body].T, "o", color=colour, markersize=3.5)
        axes.set(title=title, xlabel="lines: the truth; dots: the forecast", xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
        axes.invert_yaxis()
    panels[0].legend()
    graph = _graphs(clip)[-1]
    show(matrix, graph, "The estimated graph", "child (on the diagonal: no parent)", cmap=HEAT)
    matrix.set(xticks=range(3), yticks=range(3), xticklabels=BODIES, yticklabels=BODIES, ylabel="parent")
    for (parent, child), share in np.ndenumerate(graph):
        matrix.text(
            child, parent, f"{share:.2f}", ha="center", va="center", c="black" if share > 0.5 else NOTE
        )
    return figure


def filmstrip() -> Figure:
    """The frames, and below them the probability of each body's true link."""
    clip, _ = _system()
    rows = {"Truth": clip}
    for name, model in _models().items():
        future = phasecast.predict(clip[:CONTEXT], len(clip) - CONTEXT, model=model)
        rows[name] = torch.cat([clip[:CONTEXT], future])
    figure, grid = sheet(len(rows) + 1, len(clip), 3.1)
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.02, wspace=0, hspace=0)
    graphs = _graphs(clip)
    for time in range(len(clip)):
        for row, frames in enumerate(rows.values()):
            title = "seen" if time < CONTEXT else f"+{time + 1 - CONTEXT}"
            show(
                grid[row, time], (frames[time].movedim(0, -1) @ _palette()).clamp(0, 1), "" if row else title
            )
        links = graphs[min(time - 2, len(graphs) - 1)][[0, 0, 1], [0, 1, 2]] if time >= 2 else np.zeros(3)
        grid[-1, time].bar(BODIES, links, color=COLOURS)
        grid[-1, time].set(ylim=(0, 1), xticks=[], yticks=[] if time else [0, 1])
    for axes, name in zip(grid[:, 0], [*rows, "True link's\nprobability"], strict=True):
        name_row(axes, name)
    return figure


def _system() -> tuple[Tensor, np.ndarray]:
    """Return the frames and tracks of the first test sequence that has a moon, in the order of `BODIES`."""
    for sample in GeneratedSet("solar_3", test=True):
        if len({*sample["parents"]}) == len(BODIES):
            order = [-1]
            for _ in BODIES:
                order.append(sample["parents"].tolist().index(order[-1]))
            return torch.from_numpy(sample["frames"][..., order[1:]]).movedim(-1, 1), sample["tracks"][
                :, order[1:]
            ]
    raise LookupError("the set has no moon")


def _models() -> dict:
    return {"With the graph": load_model(NAME), "NoGraph": load_model(NAME, {"graph": False})}


def _graphs(clip: Tensor) -> np.ndarray:
    return torch.cat(load_model(NAME).observed(clip[None, :CONTEXT])[1]).numpy()


def _palette() -> Tensor:
    return torch.tensor(to_rgba_array(COLOURS)[:, :3], dtype=torch.float32)
