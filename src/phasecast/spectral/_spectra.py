"""The layout of a cell's spectrum: that of `torch.fft.rfft2` on a square cell."""

from typing import TypeAlias

import torch
from jaxtyping import Complex, Float
from torch import Tensor

from phasecast.errors import InputError

Spectrum: TypeAlias = Complex[Tensor, "*batch fy fx"]


def cell_size(spectrum: Spectrum) -> int:
    """Return the side of the square, padding included, that `spectrum` is the transform of."""
    if not spectrum.is_complex() or spectrum.ndim < 2 or spectrum.shape[-1] != spectrum.shape[-2] // 2 + 1:
        raise InputError(
            f"spectra are {spectrum.dtype} of shape {tuple(spectrum.shape)}; "
            "expected complex (..., n, n // 2 + 1), so take them from lft or torch.fft.rfft2"
        )
    return spectrum.shape[-2]


def frequencies(size: int, like: Tensor) -> Float[Tensor, "fy fx 2"]:
    """Return each bin's `(fx, fy)` in cycles a pixel, with the precision and device of `like`."""
    across = torch.fft.rfftfreq(size, dtype=like.real.dtype, device=like.device)
    down = torch.fft.fftfreq(size, dtype=like.real.dtype, device=like.device)
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), dim=-1)


def checked_real(name: str, values: Tensor) -> Tensor:
    """Return floats in a precision that every device's FFT takes: half precision becomes float32."""
    if not isinstance(values, Tensor):
        raise InputError(f"{name} is a {type(values).__name__}; expected a tensor, so use torch.as_tensor")
    if not values.is_floating_point():
        raise InputError(f"{name} is {values.dtype}; expected floats, so convert it with .float()")
    return values if values.dtype == torch.float64 else values.float()
