"""Candidate shifts for each cell, and the block matching that picks among them.

Both look at a pair of frames at half the size of the cells' own level, where a cell is 2 x 2 pixels.
"""

from collections.abc import Sequence

import numpy as np

from phasecast.ops import CELL, pad, shrink, smooth, warps
from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    Vectors,
    concatenate,
    constant,
    floats,
    namespace,
    repeat,
    stack,
)
from phasecast.ops.vectors import Choices, squared_length

WINDOW = 16
"""The side of a correlation window, in cells. It finds shifts of up to about a third of that."""
_HOP = WINDOW // 2
_LAGS = 2 * WINDOW  # places along each axis at which a correlation is read: every half cell
_HALF_CELL = CELL // 2
_WHITENING_FLOOR = 0.03  # lower sharpens the peaks of faint texture, and raises those of noise
_FAR = 4
_REACH = 2  # cells to the neighbours that lend their shifts; far enough to clear a smeared motion edge
_RELATIVE_TOLL, _ABSOLUTE_TOLL = 0.08, 0.001  # on leaving the prior; higher is smoother, and blinder


def correlation_peaks(half: Planes, cells: Sequence[int], *, fine: bool) -> Choices:
    """Return the highest peak of the phase correlation in the wide window round each cell; if `fine`, two.

    Only the sine of each phase difference is kept. What stands still has none, so it leaves no peak to hide
    that of a small object. The spectra are matrix products, which beat an FFT on windows so small. Unless
    `fine`, they are of one value a cell: quicker, surer of large motion, and blind to small things.
    """
    xp, side, hop = (namespace(half), 2 * WINDOW, 2 * _HOP) if fine else (namespace(half), WINDOW, _HOP)
    padded = pad(half if fine else shrink(half, 2), hop // 2, hop)
    batch, rows, columns = len(half), padded.shape[2] // hop - 1, padded.shape[3] // hop - 1
    blocks = padded.reshape(batch, 2, rows + 1, hop, columns + 1, hop).swapaxes(3, 4)
    blocks = concatenate([blocks[:, :, :, :-1], blocks[:, :, :, 1:]], -1)
    windows = concatenate([blocks[:, :, :-1], blocks[:, :, 1:]], -2).reshape(batch, 2, -1, side, side)
    down, real, imaginary, back_across, back_down = (constant(_transforms, half, side, n) for n in range(5))
    halfway = down @ (windows - windows.sum((3, 4), keepdims=True) / side**2)
    halfway = halfway.reshape(*windows.shape[:3], -1, 2 * side)
    re, im = halfway @ real, halfway @ imaginary
    energy = re * re + im * im
    cross = im[:, 1] * re[:, 0] - re[:, 1] * im[:, 0]
    sine = cross / (xp.sqrt(energy[:, 0] * energy[:, 1]) + _WHITENING_FLOOR)
    correlation = back_down @ (sine @ back_across).reshape(batch, rows * columns, -1, _LAGS)
    correlation = correlation.reshape(batch, rows, columns, -1) - constant(_remoteness, half)
    places = [correlation.argmax(-1)]
    if fine:
        beside = constant(_beside, half)
        near = beside[places[0] // _LAGS][..., None] * beside[places[0] % _LAGS][..., None, :]
        places.append((correlation - near.reshape(correlation.shape)).argmax(-1))
    peaks = constant(_lags, half)[stack(places)].swapaxes(2, 4).swapaxes(3, 4)
    return repeat(peaks, _HOP)[..., : cells[-2], : cells[-1]]


def far_peak(half: Planes, cells: tuple[int, ...]) -> Choices:
    """Return the highest peak in windows four times as wide, for what is too fast for the others."""
    coarse = shrink(half, _FAR)
    peak = correlation_peaks(coarse, [-(-side // _FAR) for side in cells], fine=False)
    return repeat(peak * _FAR, _FAR)[..., : cells[-2], : cells[-1]]


def neighbours(shift: Vectors) -> Choices:
    """Return the shifts of the cells to the left, to the right, above and below."""
    padded = pad(shift, _REACH)
    before, level, after = slice(-2 * _REACH), slice(_REACH, -_REACH), slice(2 * _REACH, None)
    views = ((level, before), (level, after), (before, level), (after, level))
    return stack([padded[..., rows, columns] for rows, columns in views])


def best_match(half: Planes, candidates: Choices) -> tuple[Vectors, PerClip]:
    """Give each cell the candidate that carries one frame onto the other best. The first wins a near tie.

    Also return about the mean squared difference that the winners leave.
    """
    xp = namespace(half)
    cost = smooth(shrink(abs(warps(half[:, :1], candidates * 0.5, _HALF_CELL) - half[:, 1:]), _HALF_CELL))
    toll = xp.log(squared_length(candidates - candidates[:, :1])[:, :, 0] + 1)
    cost = cost + toll * (cost * _RELATIVE_TOLL + _ABSOLUTE_TOLL)
    least = xp.amin(cost, 1, keepdims=True)
    wins: Array = floats(cost <= least)[:, :, None]
    return (candidates * wins).sum(1) / wins.sum(1), (least * least).mean((2, 3), keepdims=True)


def _transforms(side: int, part: int) -> np.ndarray:
    """Return the windowed transform down the rows and across them, and its inverse for pure sines."""

    def waves(least: int, points: int) -> np.ndarray:
        return np.exp(2j * np.pi * np.outer(np.arange(least, side // 2), np.arange(points) / points))

    taper = np.sqrt(np.hanning(side + 2)[1:-1])
    y, back_y, x, back_x = (waves(least, points) for least in (0, 1 - side // 2) for points in (side, _LAGS))
    across = np.concatenate([x * taper, 1j * x * taper], 1).conj().T
    back_y = back_y * np.where(np.arange(side // 2), -2, -1)[:, None] / side**2
    return (
        np.stack([y.real * taper, y.imag * taper], 1).reshape(-1, side),
        across.real,
        across.imag,
        np.concatenate([back_x.imag, back_x.real], 1),
        np.stack([back_y.real, back_y.imag], 1).reshape(-1, _LAGS).T,
    )[part]


def _beside() -> np.ndarray:
    """Return, for each lag, a mark on it and on its neighbours that is higher than any correlation."""
    return 2 * ((np.arange(_LAGS) + 1 - np.arange(_LAGS)[:, None]) % _LAGS < 3)


def _remoteness() -> np.ndarray:
    """Return a toll that settles ties, as along a stripe, for the shortest shift."""
    return 1e-6 * np.hypot(*(_lags() + 0.1).T)


def _lags() -> np.ndarray:
    """Return the shift, in the level's own pixels, that each place of a correlation stands for."""
    return 2 * ((np.indices((_LAGS, _LAGS))[::-1].reshape(2, -1).T + WINDOW) % _LAGS - WINDOW)
