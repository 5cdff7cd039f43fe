"""Figures of measuring: a cell, its correlation, and the field of all cells' shifts."""

import math

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from examples.figures.canvas import ACCENT, BLUE, HEAT, name_row, sheet, show
from examples.figures.scenes import Mover
from phasecast import spectral, viz
from phasecast.datasets.digits import SIDE
from phasecast.models import load_model
from phasecast.papers.thesis import ThesisSettings

THESIS = ThesisSettings()
WINDOW = spectral.confined_gaussian(THESIS.window, sigma=THESIS.sigma, radial=True)
GLIDER, GLIDER_SIDE = Mover(1, (15, 17), (2, -1)), 33
PAIR = (
    Mover(1, (18, 22), (1.5, 0.75), turn=math.radians(-2)),
    Mover(0, (46, 42), (-0.25, -0.25), turn=math.radians(7), growth=0.01),
)
INKED = 0.02  # the mean ink under a window from which its cell gets an arrow
ARROW = 2.5  # times its shift


def cells(digits: np.ndarray) -> Figure:
    """Follow one cell through algorithm 1."""
    frame, centre = GLIDER.frames(digits, 1, GLIDER_SIDE)[0], (16, 12)
    figure, (whole, *steps) = sheet(1, 5, 2.9, width_ratios=(1.45, 1, 1, 1, 1))
    show(whole, frame, "Cells on a frame", f"centres H = {THESIS.hop} apart")
    whole.plot(*_centres(frame, THESIS.hop).reshape(-1, 2).T, ".", color=BLUE, ms=2)
    for offset, colour in ((THESIS.hop, BLUE), (0, ACCENT)):
        corner = np.add(centre, offset - THESIS.window / 2)
        whole.add_patch(Rectangle(corner, THESIS.window, THESIS.window, fill=False, color=colour, lw=1.5))
    show(
        steps[0],
        _cell(frame, centre, spectral.rectangle(THESIS.window), 0),
        "One cell",
        f"N = {THESIS.window}",
    )
    steps[0].spines[:].set(color=ACCENT, linewidth=1.5)
    show(steps[1], WINDOW, "Its window", f"sigma = {THESIS.sigma}", cmap=HEAT, vmax=WINDOW.max())
    tapered = _cell(frame, centre, WINDOW, THESIS.padding)
    show(steps[2], tapered, "Tapered, padded", f"N' = {THESIS.cell}", vmax=None)
    spectrum = torch.fft.fftshift(torch.fft.fft2(tapered)).abs().sqrt()
    show(steps[3], spectrum, "Its spectrum", "root of the magnitude", cmap=HEAT, vmax=None)
    return figure


def peaks(digits: np.ndarray) -> Figure:
    """Correlate a cell without a taper, with one, and where the taper does not help."""
    frames, size = GLIDER.frames(digits, 2, GLIDER_SIDE), 15
    round_window = spectral.confined_gaussian(size, radial=True)
    rows = {
        f"No taper,\nN = {size}": ((16, 12), spectral.rectangle(size)),
        f"Tapered,\nN = {size}": ((16, 12), round_window),
        f"A lone stroke,\nN = {THESIS.window}": ((22, 24), WINDOW),
    }
    figure, grid = sheet(len(rows), 4, 6.3)
    for axes, (name, (centre, window)) in zip(grid, rows.items(), strict=True):
        views = _cell(frames, centre, window, THESIS.padding)
        difference = spectral.phase_difference(*torch.fft.rfft2(views), floor=THESIS.floor)
        correlation = spectral.cross_correlation(difference)
        for panel, view in zip(axes, views, strict=False):
            show(panel, view, vmax=views.max())
        show(axes[2], _phases(correlation))
        _peak(axes[3], correlation)
        name_row(axes[0], name)
    for panel, title in zip(grid[0], ("Earlier", "Later", "Phase difference", "Correlation"), strict=True):
        panel.set_title(title)
    return figure


def field(digits: np.ndarray) -> Figure:
    """Set the shipped model's shifts for the next step between the measured and the true ones."""
    model = load_model("thesis")
    layers = torch.stack([mover.frames(digits, 2, SIDE) for mover in PAIR])
    frames = layers.amax(0)
    raw = spectral.phase_difference(*model.cells.analyse(frames), floor=THESIS.floor)
    _, refined, _ = next(model.steps(frames[None, :, None]))
    points = _centres(frames, model.settings.hop)
    ink = (model.cells.analyse(layers[:, 1])[..., 0, 0].real / model.cells.window.sum()).numpy()
    truth = np.choose(ink.argmax(0)[..., None], [mover.shift(points, 1) for mover in PAIR])
    fields = {
        "Measured": spectral.shift_by_soft_argmax(spectral.cross_correlation(raw)).numpy(),
        "Refined": spectral.shift_by_phase_slope(refined[0]).numpy(),
        "True": truth,
    }
    figure, panels = sheet(1, len(fields), 3.4)
    inked = ink.max(0) > INKED
    for axes, (title, shift) in zip(panels, fields.items(), strict=True):
        miss = np.linalg.norm(shift - truth, axis=-1)[inked].mean()
        show(axes, frames[1], title, "" if shift is truth else f"mean error {miss:.2f} px", vmax=2.2)
        colours = viz.colour_motion(shift, full_speed=2.2)[inked] / 255
        arrows = (*points[inked].T, *shift[inked].T)
        axes.quiver(*arrows, color=colours, angles="xy", scale_units="xy", scale=1 / ARROW, width=0.007)
        axes.set(xlim=(7, 61), ylim=(60, 6))
    return figure


def _centres(frames: Tensor, hop: int) -> np.ndarray:
    """Return each cell's `(x, y)`."""
    rows, columns = spectral.grid_shape(frames.shape[-2:], hop=hop)
    return hop * np.stack(np.meshgrid(range(columns), range(rows)), -1)


def _cell(frames: Tensor, centre: tuple[int, int], window: Tensor, padding: int) -> Tensor:
    """Return what `lft` makes of the cell about `centre`, back in pixels."""
    spectrum = spectral.lft(frames, window, hop=1, padding=padding)[..., centre[1], centre[0], :, :]
    return torch.fft.irfft2(spectrum, (len(window) + 2 * padding,) * 2)


def _phases(correlation: Tensor) -> np.ndarray:
    """Return the whole phase difference, with its angle as hue, dark where the floor has faded it."""
    difference = torch.fft.fftshift(torch.fft.fft2(torch.fft.ifftshift(correlation)))
    hues = viz.colour_motion(torch.view_as_real(difference.sgn()).numpy(), full_speed=1.4)
    return (hues * difference.abs().clamp(max=1)[..., None].numpy()).astype(np.uint8)


def _peak(axes: Axes, correlation: Tensor) -> None:
    dx, dy = spectral.shift_by_argmax(correlation).int().tolist()
    show(axes, correlation, note=f"peak {correlation.max():.2f} at ({dx}, {dy})", cmap=HEAT, vmax=None)
    axes.plot(*np.add(GLIDER.velocity, len(correlation) // 2), "o", ms=17, mfc="none", mec=BLUE, mew=1.5)
