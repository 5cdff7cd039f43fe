"""Arithmetic on phases: measuring a motion, applying it, and making one from a shift."""

import math

import torch
from jaxtyping import Complex, Float
from torch import Tensor

from phasecast.errors import InputError
from phasecast.spectral._spectra import Spectrum, checked_real, frequencies


def phase_difference(
    earlier: Complex[Tensor, "..."], later: Complex[Tensor, "..."], *, floor: float | Tensor = 1e-8
) -> Complex[Tensor, "..."]:
    """Return the rotation of each frequency from `earlier` to `later` (Nogga 2020, eq. 2.12).

    This is `cross / (|cross| + floor)` for `cross = later * conj(earlier)`, elementwise. Bins weaker than
    `floor` fade to zero, so a blank cell stays finite, even at a floor of 0. `|cross|` is squared on the
    way, so float32 spectra must stay under 4e9.
    """
    _check_pair(earlier, later)
    if not isinstance(floor, Tensor) and not floor >= 0:
        raise InputError(f"floor={floor} is no magnitude; use 0 or more, such as 1e-8")
    cross = later * earlier.conj()
    # Several times as fast as a complex `abs` and division; the clamp keeps the root's slope finite at zero.
    power = torch.addcmul(cross.real.square(), cross.imag, cross.imag)
    return cross * (power.clamp_min(torch.finfo(power.dtype).tiny).sqrt() + floor).reciprocal()


def phase_add(spectrum: Complex[Tensor, "..."], difference: Complex[Tensor, "..."]) -> Complex[Tensor, "..."]:
    """Return `spectrum` moved on by a phase difference or a phase ramp (Nogga 2020, eq. 3.1)."""
    _check_pair(spectrum, difference)
    return spectrum * difference


def phase_ramp(shift: Float[Tensor, "*batch 2"], size: int) -> Spectrum:
    """Return the phase difference that moves a cell by `shift`, `(dx, dy)`, circularly (eq. 2.3).

    `size` is the cell's side, padding included.
    """
    shift = checked_real("shift", shift)
    if shift.shape[-1:] != (2,):
        raise InputError(f"shift has shape {tuple(shift.shape)}; expected (..., 2), so put (dx, dy) last")
    if not isinstance(size, int) or size < 1:
        raise InputError(f"size={size!r} makes no cell; use a whole number of pixels, at least 1")
    fx, fy = frequencies(size, shift).unbind(-1)
    dx, dy = (-2 * math.pi * shift[..., None, None]).unbind(-3)
    # The ramp is separable, so the sines and cosines are taken of one row and one column only.
    return (1j * dx * fx[:1]).exp() * (1j * dy * fy[:, :1]).exp()


def _check_pair(first: Tensor, second: Tensor) -> None:
    if not (first.is_complex() and second.is_complex()):
        raise InputError(
            f"spectra are {first.dtype} and {second.dtype}; expected complex, so take them from lft"
        )
    if any(a != b and 1 not in (a, b) for a, b in zip(first.shape[::-1], second.shape[::-1], strict=False)):
        raise InputError(
            f"spectra of shapes {tuple(first.shape)} and {tuple(second.shape)} do not broadcast; "
            "transform both with the same frame size, window, hop and padding"
        )
