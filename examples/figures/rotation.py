"""The test of section 4.1: 45 turns of 8 degrees should give the digit back.

Drawn straight, a full turn is exact by construction. So the plot tests the angles between too: it turns each
frame back and compares it with the first. The digit is softened, and so easier than the thesis's.
"""

import math
from itertools import accumulate

import cv2
import numpy as np
from matplotlib.figure import Figure

from examples.figures.canvas import ACCENT, BLUE, TITLE, name_row, sheet, show
from phasecast.datasets.digits import TILE, place, soften

TURNS, DEGREES = 45, 8
SHOWN = (0, 15, 30, 45)
MIDDLE = np.full(2, (TILE - 1) / 2)


def rotations(digit: np.ndarray) -> dict[str, np.ndarray]:
    """Return the digit after each number of turns, `(46, 34, 34)`, for each way to draw it."""
    tile, angle = soften(digit), math.radians(DEGREES)
    matrix = cv2.getRotationMatrix2D(MIDDLE, -DEGREES, 1)
    ways = {
        "Chained, bilinear": accumulate(
            range(TURNS), lambda last, _: cv2.warpAffine(last, matrix, (TILE, TILE)), initial=tile
        ),
        "Chained, Lanczos": accumulate(
            range(TURNS), lambda last, _: place(last, MIDDLE, angle, 1, TILE), initial=tile
        ),
        "Straight from the digit": (
            place(tile, MIDDLE, turns * angle, 1, TILE) for turns in range(TURNS + 1)
        ),
    }
    return {name: np.stack([*frames]) for name, frames in ways.items()}


def errors(frames: np.ndarray) -> np.ndarray:
    """Return each frame's mean error once it is turned back.

    A full turn drawn straight is exact by construction. This also tests the angles between, at the price of
    one more interpolation.
    """
    back = [
        place(frame, MIDDLE, -math.radians(turns * DEGREES), 1, TILE) for turns, frame in enumerate(frames)
    ]
    return np.abs(np.stack(back) - frames[0]).mean((1, 2))


def full_turn(digits: np.ndarray) -> Figure:
    ways = rotations(digits[1 % len(digits)])
    figure, grid = sheet(len(ways), len(SHOWN) + 1, 3.9, width_ratios=[1] * len(SHOWN) + [2.7])
    for axes in grid[:, -1]:
        axes.remove()
    plot = figure.add_subplot(grid[0, 0].get_gridspec()[:, -1])
    for panels, (name, frames), colour in zip(grid, ways.items(), (BLUE, TITLE, ACCENT), strict=True):
        for axes, turns in zip(panels, SHOWN, strict=False):
            show(axes, frames[turns], f"{turns} turns" if axes in grid[0] else "")
        name_row(panels[0], name.replace(", ", ",\n").replace("from ", "from\n"))
        panels[0].yaxis.label.set_color(colour)
        *between, last = errors(frames)[1:]
        plot.plot(range(1, TURNS), between, color=colour)
        plot.text(TURNS, 1.35 * max(between), f"after {TURNS}: {last:.3f}", color=colour, ha="right")
    plot.set(title="Mean error, turned back", xlabel=f"turns of {DEGREES} degrees", xticks=SHOWN)
    plot.set(yscale="log", ylim=(3e-4, 0.2))
    return figure
