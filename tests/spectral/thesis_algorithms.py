"""Algorithms 1 to 5 of Nogga 2020, line by line with `unfold`, `fft2` and `fold`, beside the toolkit's step.

The transcription is the reference for the tests and the baseline for the benchmark, so it stays literal.
Like the thesis, it needs an odd window and a hop that divides `height - 1` and `width - 1`.
"""

import torch
from torch.nn import functional

from phasecast import spectral

EPSILON = 1e-8


def lft(x, w, hop, padding):
    """Algorithm 1: (B, U, V) -> (B, L, N', N')."""
    n = len(w)
    cells = functional.unfold(x[:, None], n, padding=n // 2, stride=hop).mT.unflatten(-1, (n, n))
    cells = cells * w
    cells = functional.pad(cells, [padding] * 4)
    return torch.fft.fft2(cells)


def get_phase_differences(previous, current):
    """Algorithm 2."""
    cross = current * previous.conj()
    return cross / (cross.abs() + EPSILON)


def phase_add(current, differences):
    """Algorithm 3."""
    return current * differences


def ilft(spectra, w, hop, padding, shape):
    """Algorithm 4: (B, L, N', N') -> (B, U, V)."""
    n = len(w)

    def overlap_add(cells):
        return functional.fold(cells.flatten(-2).mT, [side + n - 1 for side in shape], n, stride=hop)[:, 0]

    def crop(x, margin):
        return x[..., margin : x.shape[-2] - margin, margin : x.shape[-1] - margin]

    cells = torch.fft.ifft2(spectra).real
    cells = crop(cells, padding)
    cells = cells * w
    numerator = overlap_add(cells)
    denominator = overlap_add((w**2).expand(1, *cells.shape[1:]))
    return crop(numerator / denominator, n // 2)


def predict_next_frame(previous, current, w, hop, padding):
    """Algorithm 5."""
    previous_spectra = lft(previous, w, hop, padding)
    current_spectra = lft(current, w, hop, padding)
    differences = get_phase_differences(previous_spectra, current_spectra)
    next_spectra = phase_add(current_spectra, differences)
    return ilft(next_spectra, w, hop, padding, current.shape[-2:])


def predict_with_toolkit(previous, current, window, hop, padding):
    """Algorithm 5 as a user of `phasecast.spectral` writes it."""
    earlier = spectral.lft(previous, window, hop=hop, padding=padding)
    later = spectral.lft(current, window, hop=hop, padding=padding)
    moved = spectral.phase_add(later, spectral.phase_difference(earlier, later, floor=EPSILON))
    return spectral.ilft(moved, window, hop=hop, shape=current.shape[-2:])
