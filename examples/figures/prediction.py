"""Figures of predicting eight frames from two, and of what goes wrong without a refiner."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from examples.figures.canvas import ACCENT, NOTE, name_row, sheet, show
from examples.figures.scenes import Mover
from phasecast import spectral
from phasecast.models import load_model, new_model
from phasecast.papers.thesis import LocalPhasePredictor

MOVER, SIDE, STEPS = Mover(1, (14, 16), (1.5, 1)), 43, 8
LEADS = (1, 2, 3, 4, 6, 8)  # the steps that are shown


def dissolving(digits: np.ndarray) -> Figure:
    clip = MOVER.frames(digits, 2 + STEPS, SIDE)
    rows = {
        "Truth": iter(clip[2:]),
        "One phase difference\nfor every step": _measured(clip, _unrefined(greedy=False)),
        "One cell over\nthe whole frame": _measured(clip, _unrefined(whole_image=True)),
        "Greedy: measured\nanew at each step": _measured(clip, _unrefined()),
    }
    return _film(rows, clip[2:])


def drain(digits: np.ndarray) -> Figure:
    clip = MOVER.frames(digits, 2 + STEPS, SIDE)
    fixed, moving = _unrefined(), _unrefined(moving_window=True)
    rows = {
        "True shift,\nfixed window": _planted(clip, fixed),
        "True shift,\nmoving window": _planted(clip, moving),
        "Measured shift,\nmoving window": _measured(clip, moving),
        "The shipped model,\nwith its refiner": _measured(clip, load_model("thesis")),
    }
    return _film(rows, clip[2:])


def _unrefined(**changes: bool) -> LocalPhasePredictor:
    return new_model("thesis-as-written", {"refiner": "none", "floor": 1e-5, "clamped": False, **changes})


def _measured(clip: Tensor, model: LocalPhasePredictor) -> Iterator[Tensor]:
    return (frames[0, 0] for frames in model.rollout(clip[None, :2, None]))


def _planted(clip: Tensor, model: LocalPhasePredictor) -> Iterator[Tensor]:
    """Give every cell the true shift, so that only the synthesis can err."""
    ramp = spectral.phase_ramp(torch.tensor([[[MOVER.velocity]]]), model.settings.cell)
    frames = clip[None, 1:2]
    while True:
        frames = model.cells.move(frames, model.cells.analyse(frames), ramp)
        yield frames[0, 0]


def _film(rows: dict[str, Iterator[Tensor]], truth: Tensor) -> Figure:
    """Draw a row for each prediction, under the true digit's outline and over its share of the true ink."""
    figure, grid = sheet(len(rows), len(LEADS), 0.25 + 1.45 * len(rows))
    for panels, (name, rollout) in zip(grid, rows.items(), strict=True):
        frames = torch.stack([*islice(rollout, STEPS)]).clamp(0, 1)
        for axes, lead in zip(panels, LEADS, strict=True):
            frame, goal = frames[lead - 1], truth[lead - 1]
            show(axes, frame)
            axes.contour(goal, [0.25], colors=ACCENT, linewidths=0.7)
            axes.set_xlabel(f"{frame.sum() / goal.sum():.0%} ink", color=NOTE, labelpad=2, size=8)
        name_row(panels[0], name)
    for axes, lead in zip(grid[0], LEADS, strict=True):
        axes.set_title(f"t + {lead}")
    return figure
