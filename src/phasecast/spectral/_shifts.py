"""Reading shifts from phase differences (Nogga 2020, section 2.2.4).

A shift is `(dx, dy)` in pixels, positive right and down, from the earlier frame to the later.
"""

import math
from typing import TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.errors import InputError
from phasecast.spectral._phase import phase_add, phase_ramp
from phasecast.spectral._spectra import Spectrum, cell_size, checked_real, frequencies

Correlation: TypeAlias = Float[Tensor, "*batch size size"]
Shift: TypeAlias = Float[Tensor, "*batch 2"]

# The slope fit's pull to zero, as a share of its strength: it steadies a lone edge and biases the rest.
RIDGE = 1e-4


def cross_correlation(difference: Spectrum) -> Correlation:
    """Return each cell's correlation (eq. 2.5), which peaks at `[size // 2 + dy, size // 2 + dx]`."""
    size = cell_size(difference)
    return torch.fft.fftshift(torch.fft.irfft2(difference, s=(size, size)), dim=(-2, -1))


def correlation_spectrum(correlation: Correlation) -> Spectrum:
    """Return the phase difference that has this correlation: the inverse of `cross_correlation`."""
    correlation = _checked_correlation(correlation)
    return torch.fft.rfft2(torch.fft.ifftshift(correlation, dim=(-2, -1)))


def shift_by_argmax(correlation: Correlation) -> Shift:
    """Return the whole-pixel shift at each peak (eq. 2.13). It has no gradient, and zero wins a tie."""
    correlation = _checked_correlation(correlation)
    size = correlation.shape[-1]
    peak = torch.fft.ifftshift(correlation, dim=(-2, -1)).flatten(-2).argmax(-1)
    return torch.fft.ifftshift(_offsets(correlation))[torch.stack([peak % size, peak // size], dim=-1)]


def shift_by_soft_argmax(correlation: Correlation, *, temperature: float | Tensor = 0.02) -> Shift:
    """Return the mean shift under `softmax(correlation / temperature)` (eq. 2.14).

    Cold, it nears the argmax; hot, zero. In an even cell a shift of half the size could go either way, and
    counts as zero. `temperature` may be a tensor, and is then learnable.
    """
    correlation = _checked_correlation(correlation)
    if not isinstance(temperature, Tensor) and not temperature > 0:
        raise InputError(f"temperature={temperature} is not above 0; use shift_by_argmax for the hard limit")
    odds = (correlation / temperature).flatten(-2).softmax(-1).view_as(correlation)
    offsets = _offsets(correlation)
    offsets = offsets * (offsets.abs() < len(offsets) / 2)
    return (torch.stack([odds.sum(-2), odds.sum(-1)], dim=-2) * offsets).sum(-1)


def shift_by_phase_slope(difference: Spectrum) -> Shift:
    """Return the sub-pixel shift whose phase ramp best fits `difference`, each bin weighted by its magnitude.

    The correlation peak is taken out first, so that what is left does not wrap. The window stays put while
    the content moves, so the result falls short where a cell holds only a period or two of its texture.
    """
    size = cell_size(difference)
    whole = shift_by_argmax(cross_correlation(difference.detach()))
    return whole + _fit_slope(phase_add(difference, phase_ramp(-whole, size)))


def _fit_slope(difference: Spectrum) -> Shift:
    """Solve `angle = -2 pi frequency . shift` by weighted least squares; a blank cell gives zero."""
    frequency = frequencies(cell_size(difference), difference)
    limits = torch.finfo(frequency.dtype)
    faint = difference.detach().abs() < math.sqrt(limits.tiny)  # The angle's gradient overflows below this.
    difference = difference.masked_fill(faint, 1)
    weight = difference.abs() * ~faint * _bin_counts(frequency)
    weight = weight / weight.sum((-2, -1), keepdim=True).clamp_min(math.sqrt(limits.tiny))

    normal = torch.einsum("...yx,yxij->...ij", weight, frequency[..., :, None] * frequency[..., None, :])
    target = torch.einsum("...yx,yxi->...i", weight * difference.angle(), frequency) / (-2 * math.pi)
    ridge = RIDGE * (normal[..., :1, :1] + normal[..., 1:, 1:]) + limits.eps**2
    identity = torch.eye(2, dtype=normal.dtype, device=normal.device)
    return torch.linalg.solve_ex(normal + ridge * identity, target[..., None]).result[..., 0]


def _bin_counts(frequency: Float[Tensor, "fy fx 2"]) -> Float[Tensor, "fy fx"]:
    """Return how many bins of the full spectrum each stands for; none at Nyquist, which has no direction."""
    return (frequency[..., 0].sign() + 1) * (frequency.abs().amax(-1) < 0.5 - 0.25 / len(frequency))


def _offsets(correlation: Correlation) -> Float[Tensor, " size"]:
    size = correlation.shape[-1]
    return torch.arange(size, dtype=correlation.dtype, device=correlation.device) - size // 2


def _checked_correlation(correlation: Correlation) -> Correlation:
    if correlation.is_complex() or correlation.ndim < 2 or correlation.shape[-2] != correlation.shape[-1]:
        raise InputError(
            f"correlation is {correlation.dtype} of shape {tuple(correlation.shape)}; "
            "expected real (..., size, size), so pass a phase difference through cross_correlation"
        )
    return checked_real("correlation", correlation)
