"""The camera's motion: one smooth field for the whole frame, fitted robustly to the cells.

Each axis is a quadratic in the position. That holds a homography's small steps, and so a pan, a zoom, a roll
and the expansion of a ground plane.
"""

from typing import Annotated, TypeAlias

import numpy as np

from phasecast.ops.arrays import Array, Planes, Vectors, constant, detached, kernels
from phasecast.ops.vectors import middle, sample_step, sampled

Camera: TypeAlias = Annotated[Array, "*batch 2 terms"]

TERMS = 6
_ROUNDS = 3  # of reweighting; more follow a stronger perspective away from the median that they start from
_RIDGE = 1e-6, 2e-3, 2e-3, 4e-3, 4e-3, 4e-3  # of each term; higher keeps the field flat where little is seen
_TOLERANCE = 3.0  # median squared residuals, at which a cell's say has fallen to a quarter
_PRECISION = 1e-3  # squared pixels that no cell is measured better than


def fit_camera(shift: Vectors, trust: Planes) -> Camera:
    """Fit by iteratively reweighted least squares, so that what moves by itself has no say."""
    rows, columns = shift.shape[-2:]
    basis = constant(_basis, shift, rows, columns, sample_step(shift))
    target, trust = sampled(detached(shift)), sampled(detached(trust)) + 1e-6
    camera = middle(target) * constant(np.eye, shift, 1, TERMS)
    for _ in range(_ROUNDS):
        squared = ((target - camera @ basis) ** 2).sum(1, keepdims=True)
        say = trust / (1 + squared / (_TOLERANCE * middle(squared) + _PRECISION)) ** 2
        said = basis * (say / say.sum(2, keepdims=True))
        system = said @ basis.mT + constant(np.diag, shift, _RIDGE)
        camera = kernels(shift).solve(system, said @ target.mT).mT
    return camera


def camera_shift(camera: Camera, cells: tuple[int, ...]) -> Vectors:
    """Return the field on a grid whose shape ends in `cells`."""
    return (camera @ constant(_basis, camera, *cells[-2:], 1)).reshape(*camera.shape[:-1], *cells[-2:])


def _basis(rows: int, columns: int, step: int) -> np.ndarray:
    y, x = np.meshgrid(*((np.arange(n) - (n - 1) / 2)[::step] for n in (rows, columns)), indexing="ij")
    x, y = (axis.ravel() * 2 / max(rows, columns) for axis in (x, y))
    return np.stack([1 + 0 * x, x, y, x * x, x * y, y * y])
