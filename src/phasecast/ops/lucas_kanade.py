"""Least squares on the gradients of two nearly aligned frames (Lucas and Kanade 1981).

For a small shift, Parseval's theorem makes that a fit of one phase slope through all frequencies at once.
"""

from typing import Annotated, TypeAlias

from phasecast.ops.arrays import Array, Planes, Vectors, concatenate, namespace
from phasecast.ops.scaling import enlarge, pad, shrink, smooth, smooth_widely
from phasecast.ops.vectors import squared_length
from phasecast.ops.warping import inside, warp

Equations: TypeAlias = Annotated[Array, "batch 5 rows columns"]
"""Each cell's symmetric matrix, diagonal first, and its right side. Those of many cells and frames add up."""

CELL = 4
"""The hop between cells, in pixels. Their windows are twice as wide."""
QUIET = 1e-4
"""Energy that counts as noise, at unit variance. Lower finds fainter motion, and more that is not there."""
_CUBIC_BIAS = 0.85  # of `cubic_bias`, which is for the very smoothest content
_DOUBT = 20.0  # of the residual: the say of the wide window; higher smooths noise, and real detail too
_SMALL_STEP = 0.7  # pixels; a longer step is not to be trusted
_ISOTROPIC = 0.3  # of the structure tensor's 4 det / trace², from which a shift is determined both ways
_AGREEMENT_BLURS = 3  # of the cells' evidence; fewer keep edges sharper, and let chance matches pass


def normal_equations(earlier: Planes, later: Planes, shift: Vectors) -> tuple[Equations, Planes]:
    """Return each cell's equations for its whole shift, and its squared difference.

    `earlier` has been moved by `shift` already.
    """
    dx, dy = _differences((earlier + later) * 0.25)
    change = earlier - later
    factors = ((dx, dx), (dy, dy), (dx, dy), (dx, change), (dy, change), (change, change))
    xx, yy, xy, x, y, residual = (shrink(one * other, CELL) for one, other in factors)
    u, v = shift[:, :1], shift[:, 1:]
    return concatenate([xx, yy, xy, x + xx * u + xy * v, y + xy * u + yy * v]), residual


def solve(equations: Equations, shift: Vectors | None, ridge: float = 0.005, floor: float = QUIET) -> Vectors:
    """Return the step from `shift`, or from rest, to each cell's solution, damped where texture is faint."""
    xx, yy, xy, x, y = (equations[..., plane : plane + 1, :, :] for plane in range(5))
    if shift is not None:
        u, v = shift[..., :1, :, :], shift[..., 1:, :, :]
        x, y = x - xx * u - xy * v, y - xy * u - yy * v
    damping = ridge * (xx + yy) + floor
    xx, yy = xx + damping, yy + damping
    return concatenate([yy * x - xy * y, xx * y - xy * x], -3) / (xx * yy - xy * xy)


def cubic_bias(shift: Vectors) -> Vectors:
    """Return about how much too far a bicubic warp moves smooth content: up to 0.05 px."""
    part = shift - namespace(shift).floor(shift)
    return part * (1 - part) * (0.5 - part)


def warped_equations(earlier: Planes, later: Planes, shift: Vectors) -> tuple[Equations, Planes]:
    """Return `normal_equations` after moving `earlier`, with the warp's own bias allowed for."""
    aligned = warp(earlier, shift, CELL, cubic=True)
    return normal_equations(aligned, later, shift + _CUBIC_BIAS * cubic_bias(shift))


def polish(earlier: Planes, later: Planes, shift: Vectors) -> Vectors:
    """Return one more step for a shift that is nearly right. The more noise, the wider its window."""
    equations, residual = warped_equations(smooth(earlier), smooth(later), shift)
    near, doubt = smooth(equations * inside(shift, CELL, later.shape)), _DOUBT * smooth(residual)
    wide = solve(smooth_widely(smooth_widely(near)), shift)
    doubt = doubt / (1 + (squared_length(wide) / _SMALL_STEP**2) ** 2)  # not across a motion's boundary
    step = solve(near + concatenate([doubt, doubt, 0 * doubt, doubt * (shift + wide)]), shift)
    return step / (1 + (squared_length(step) / _SMALL_STEP**2) ** 2)


def agreement(earlier: Planes, later: Planes, shift: Vectors) -> Planes:
    """Return the squared correlation of slopes round each shifted cell: 0 if unrelated or blank, 1 if equal.

    Slopes, because any two smooth patches correlate in their values. The finest detail is left out, which
    no interpolation moves faithfully, and so is what came from beyond the frame. Slopes that all point one
    way, as along a lone edge, would agree under any shift along it (the aperture problem), and count for 0.
    """
    (a, b), (c, d) = _differences(warp(smooth(earlier), shift, CELL, cubic=True)), _differences(smooth(later))
    within = inside(enlarge(shift, CELL, later.shape), 1, later.shape)
    moments = shrink(concatenate([a * a + b * b, c * c + d * d, a * c, b * d, a * d + b * c]) * within, CELL)
    for _ in range(_AGREEMENT_BLURS):
        moments = smooth(moments)
    before, after, xx, yy, xy = (moments[:, plane : plane + 1] for plane in range(5))
    shared = (xx + yy).clip(0) ** 2
    determined = ((4 * xx * yy - xy * xy) / (_ISOTROPIC * shared + QUIET**2)).clip(0, 1)
    return determined * (shared / ((before + QUIET) * (after + QUIET))).clip(max=1)


def _differences(plane: Planes) -> tuple[Planes, Planes]:
    """Return the change across each pixel, from neighbour to neighbour: along x, and along y."""
    padded = pad(plane, 1)
    return padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
