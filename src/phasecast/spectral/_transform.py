"""The local Fourier transform and its inverse (Nogga 2020, algorithms 1 and 4)."""

from typing import TypeAlias

import torch
from jaxtyping import Complex, Float
from torch import Tensor
from torch.nn import functional

from phasecast.errors import InputError
from phasecast.spectral._cells import Frames, extract_cells, grid_shape, overlap_add
from phasecast.spectral._linear import map_cells
from phasecast.spectral._phase import phase_add
from phasecast.spectral._spectra import cell_size, checked_real
from phasecast.spectral._windows import Window

LocalSpectra: TypeAlias = Complex[Tensor, "*batch rows columns fy fx"]

_STAYS = 1e-3  # of a window's peak weight, given to what was there before; it fills where no cell lands


def lft(frames: Frames, window: Window, *, hop: int, padding: int = 0) -> LocalSpectra:
    """Return the spectrum of each windowed cell of `frames` (eq. 2.11), with cells `hop` pixels apart.

    `padding` zeros on each side of a cell give its content room to move without wrapping round. Frames are
    real, so only half of each spectrum is kept: `(n, n // 2 + 1)` bins for `n = size + 2 * padding`.
    """
    frames = checked_real("frames", frames)
    if frames.ndim < 2:
        raise InputError(
            f"frames have shape {tuple(frames.shape)}; expected (*batch, H, W), so add the missing axes"
        )
    if not isinstance(padding, int) or padding < 0:
        raise InputError(f"padding={padding!r} is no width; use a whole number of pixels, at least 0")
    window = _checked_window(window).to(frames)

    def analyse(cells: Tensor) -> Tensor:
        return torch.view_as_real(torch.fft.rfft2(functional.pad(cells * window, [padding] * 4)))

    return torch.view_as_complex(map_cells(analyse, extract_cells(frames, len(window), hop), cell_ndim=2))


def ilft(spectra: LocalSpectra, window: Window, *, hop: int, shape: tuple[int, int]) -> Frames:
    """Return frames of `shape`, `(height, width)`, from local spectra by weighted overlap-add (eq. 3.7).

    `window` and `hop` are those given to `lft`; the padding follows from the spectra's size. Raises
    `InputError` if the windows leave a pixel uncovered, that is, where NOLA fails (eq. 3.10).
    """
    size = len(_checked_window(window))
    padding = _padding(spectra, size)
    _check_grid(spectra, hop, shape)
    window = window.to(spectra.real)
    coverage = _coverage(window, hop, shape)

    def synthesise(parts: Tensor) -> Tensor:
        cells = torch.fft.irfft2(torch.view_as_complex(parts), s=(size + 2 * padding,) * 2)
        return functional.pad(cells, [-padding] * 4) * window

    cells = map_cells(synthesise, torch.view_as_real(spectra.resolve_conj()), cell_ndim=3)
    return overlap_add(cells, hop, shape) / coverage


def ilft_moving(
    spectra: LocalSpectra, difference: LocalSpectra, window: Window, *, hop: int, behind: Frames
) -> Frames:
    """Return the frames after each cell has moved by its phase `difference`, and its window with it.

    `ilft` divides by windows that stayed behind, which drains whatever moves. Here a cell
    keeps its padding and lands with its own weights, so a `difference` of larger magnitude wins where cells
    meet. Where none lands, the frames `behind` show; they also give the shape.
    """
    window, behind = _checked_window(window), checked_real("behind", behind)
    padding, shape = _padding(spectra, len(window)), (behind.shape[-2], behind.shape[-1])
    _check_grid(spectra, hop, shape)

    def invert(parts: Tensor) -> Tensor:
        return torch.fft.irfft2(torch.view_as_complex(parts), s=(cell_size(spectra),) * 2)

    windows = lft(behind.new_ones(shape), window, hop=hop, padding=padding)
    cells, weights = (
        map_cells(invert, torch.view_as_real(phase_add(own, difference)), cell_ndim=3)
        for own in (spectra, windows)
    )
    stays = _STAYS * window.detach().square().max()
    landed = overlap_add(cells * weights, hop, shape) + stays * behind
    return landed / (overlap_add(weights.square(), hop, shape) + stays)


def _coverage(window: Window, hop: int, shape: tuple[int, int]) -> Float[Tensor, "height width"]:
    """Return the sum of the squared windows over each pixel, which must stand clear of rounding error."""
    size = len(window)
    if hop > size:
        raise InputError(
            f"hop={hop} leaves gaps between windows of size {size} (NOLA fails); use a hop of at most {size}"
        )
    coverage = overlap_add(window.square().expand(*grid_shape(shape, hop=hop), size, size), hop, shape)
    uncovered = ~(coverage > torch.finfo(window.dtype).eps * coverage.max())
    if uncovered.any():
        y, x = uncovered.nonzero()[0].tolist()
        raise InputError(
            f"hop={hop} leaves pixel (x={x}, y={y}) without weight under this window of size {size} "
            "(NOLA fails); use a smaller hop or a window that tapers less"
        )
    return coverage


def _checked_window(window: Window) -> Window:
    window = checked_real("window", window)
    if window.ndim != 2 or window.shape[0] != window.shape[1] or len(window) == 0:
        raise InputError(f"window has shape {tuple(window.shape)}; expected (size, size), as from hann(9)")
    return window


def _padding(spectra: LocalSpectra, size: int) -> int:
    padding, odd = divmod(cell_size(spectra) - size, 2)
    if padding < 0 or odd:
        raise InputError(
            f"spectra of {cell_size(spectra)}-pixel cells cannot come from a window of size {size}; "
            "pass the window that lft was given"
        )
    return padding


def _check_grid(spectra: LocalSpectra, hop: int, shape: tuple[int, int]) -> None:
    expected = grid_shape(shape, hop=hop)
    if spectra.shape[-4:-2] != expected:
        raise InputError(
            f"spectra have a grid of {tuple(spectra.shape[-4:-2])} cells; shape={tuple(shape)} at hop={hop} "
            f"needs {expected}, so pass the frame shape and hop that lft was given"
        )
