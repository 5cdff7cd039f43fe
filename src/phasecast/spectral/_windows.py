"""Square windows that taper a cell before its Fourier transform (Nogga 2020, sections 2.2.3 and 4.5).

Every window is `(size, size)` and symmetric. It is the outer product of a profile with itself or, with
`radial=True`, that profile at each pixel's distance from the centre, and zero beyond the profile's end.
A shape parameter may be a tensor, and is then learnable.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.errors import InputError

Window: TypeAlias = Float[Tensor, "size size"]
Device: TypeAlias = torch.device | str | None

# The five-term flat top of scipy.signal.windows.flattop, with the signs of a cosine sum about the centre.
FLAT_TOP_COEFFICIENTS = (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368)


def rectangle(
    size: int, *, radial: bool = False, dtype: torch.dtype | None = None, device: Device = None
) -> Window:
    """Return ones, or a disc of ones if `radial`."""
    return _sample(torch.ones_like, size, size / 2, radial, dtype, device)


def hann(
    size: int, *, radial: bool = False, dtype: torch.dtype | None = None, device: Device = None
) -> Window:
    """Return a raised cosine whose zeros lie one pixel outside the window, so no edge sample is wasted."""
    return _sample(lambda x: (math.pi / 2 * x).cos().square(), size, (size + 1) / 2, radial, dtype, device)


def confined_gaussian(
    size: int,
    *,
    sigma: float | Tensor = 0.17,
    radial: bool = False,
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Window:
    """Return a Gaussian less its mirror images, which bring it to zero half a pixel outside the window.

    `sigma` is a fraction of `size`. The thesis's window is this one with `radial=True`.
    """
    _check_positive("sigma", sigma)

    def gaussian(x: Tensor) -> Tensor:
        return (-(x / (4 * sigma)).square()).exp()

    def mirrored(x: Tensor) -> Tensor:
        return gaussian(x - 2) + gaussian(x + 2)

    def profile(x: Tensor) -> Tensor:
        # G(1) / (G(1) + G(3)), in a form that does not turn into 0 / 0 for a narrow Gaussian.
        mirror_gain = (x.new_ones(()) / (2 * sigma**2)).sigmoid()
        return gaussian(x) - mirror_gain * mirrored(x)

    return _sample(profile, size, size / 2, radial, dtype, device)


def flat_top(
    size: int,
    *,
    coefficients: Sequence[float] | Float[Tensor, " terms"] = FLAT_TOP_COEFFICIENTS,
    radial: bool = False,
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Window:
    """Return the cosine sum `a_k cos(2 pi k n / size)`, with `n` counted from the centre (eq. 4.5).

    The default is flat in frequency and dips below zero. Other coefficients approximate other windows.
    """

    def profile(x: Tensor) -> Tensor:
        weights = torch.as_tensor(coefficients, dtype=x.dtype, device=x.device)
        if weights.ndim != 1 or len(weights) == 0:
            raise InputError(
                f"coefficients have shape {tuple(weights.shape)}; expected a flat list, such as (0.5, 0.5)"
            )
        orders = torch.arange(len(weights), device=x.device)
        return ((math.pi * x[..., None] * orders).cos() * weights).sum(-1)

    return _sample(profile, size, size / 2, radial, dtype, device)


def fit_flat_top(target: Window, *, terms: int = 5) -> Float[Tensor, " terms"]:
    """Return the coefficients of the radial flat top that is nearest to `target` (section 4.5).

    It is linear in them, so least squares reach what the thesis finds by gradient descent.
    """
    units = torch.eye(terms, dtype=torch.float64, device="cpu")  # not every device has float64
    basis = [flat_top(len(target), coefficients=x, radial=True, dtype=x.dtype, device="cpu") for x in units]
    fitted = torch.stack(basis, -1).flatten(0, 1).pinverse() @ target.flatten().cpu().double()
    return fitted.to(target.dtype).to(target.device)


def generalised_normal(
    size: int,
    *,
    width: float | Tensor = 0.3,
    power: float | Tensor = 4.0,
    radial: bool = False,
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Window:
    """Return `exp(-|n / (width size)|^power)`: a Gaussian at power 2, and squarer above that."""
    _check_positive("width", width)
    _check_positive("power", power)

    def profile(x: Tensor) -> Tensor:
        centre = x == 0  # Kept out of the power, whose slope there is infinite for powers under 1.
        return (-((x.masked_fill(centre, 1) / (2 * width)) ** power)).exp().masked_fill(centre, 1)

    return _sample(profile, size, size / 2, radial, dtype, device)


def planck_taper(
    size: int,
    *,
    taper: float | Tensor = 0.4,
    radial: bool = False,
    dtype: torch.dtype | None = None,
    device: Device = None,
) -> Window:
    """Return a plateau that falls smoothly to zero over the fraction `taper` of `size` at either end."""
    if not 0 < taper <= 0.5:
        raise InputError(f"taper={taper} is out of range; use a fraction above 0 and at most 0.5")

    def profile(x: Tensor) -> Tensor:
        # The curve has poles at 0 and 1, but is already flat to the last bit a thousandth away from them.
        rise = ((1 - x) / (2 * taper)).clamp(1e-3, 1 - 1e-3)
        return (1 / (1 - rise) - 1 / rise).sigmoid()

    return _sample(profile, size, (size + 1) / 2, radial, dtype, device)


def _sample(
    profile: Callable[[Tensor], Tensor],
    size: int,
    reach: float,
    radial: bool,
    dtype: torch.dtype | None,
    device: Device,
) -> Window:
    """Sample a profile that runs from 0 at the centre to 1 at `reach` pixels from it."""
    if not isinstance(size, int) or size < 1:
        raise InputError(f"size={size!r} makes no window; use a whole number of pixels, at least 1")
    dtype = dtype or torch.get_default_dtype()
    if not dtype.is_floating_point:
        raise InputError(f"dtype={dtype} cannot hold a window; use torch.float32 or torch.float64")
    precise = torch.promote_types(dtype, torch.float32)  # half precision is rounded to only at the end
    distance = (torch.arange(size, dtype=precise, device=device) - (size - 1) / 2).abs() / reach
    if radial:
        radius = (distance[:, None].square() + distance.square()).sqrt()
        return (profile(radius.clamp_max(1)) * (radius < 1)).to(dtype)
    line = profile(distance)
    return (line[:, None] * line).to(dtype)


def _check_positive(name: str, value: float | Tensor) -> None:
    if not value > 0:
        raise InputError(f"{name}={value} makes no window; use a number above 0")
