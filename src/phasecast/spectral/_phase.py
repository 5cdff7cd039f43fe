"""Arithmetic on phases."""

from torch import Tensor


def phase_difference(earlier: Tensor, later: Tensor, *, floor: float | Tensor = 1e-8) -> Tensor:
    """Return the rotation of each frequency from `earlier` to `later` (Nogga 2020, eq. 2.12)."""
    cross = later * earlier.conj()
    return cross / (cross.abs() + floor)
