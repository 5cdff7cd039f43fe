"""Optical flow from local phase differences: candidates compete for each cell, and a network refines one."""

from typing import NamedTuple

from phasecast.ops import (
    CELL,
    QUIET,
    enlarge,
    inside,
    normal_equations,
    pad,
    shrink,
    smooth,
    smooth_widely,
    solve,
    warp,
)
from phasecast.ops.arrays import (
    PerClip,
    Planes,
    Vectors,
    chosen,
    concatenate,
    detached,
    floats,
    namespace,
    possible,
    stack,
)
from phasecast.ops.vectors import Choices, combine, compress, describe, median
from phasecast.pyramid.networks import BINS, Weights, local_spectra, refiner
from phasecast.pyramid.proposals import best_match, correlation_peaks, neighbours

_DEAD_ZONE = 0.02  # of the gate toward rest; wider keeps large shifts exact, and lets more noise through


class Flow(NamedTuple):
    shift: Vectors
    """How far each cell of the later frame has come."""
    features: Planes
    """The refiner's hidden features."""
    change: Planes
    """The squared difference between the two frames."""
    errors: Planes
    """Its mean in each cell, and the same once the frames are aligned by the shift before its correction."""


def estimate_flow(
    weights: Weights, pair: Planes, prior: Vectors, lost: PerClip
) -> tuple[Flow, list[Vectors]]:
    """Measure the flow between two standardised frames, starting from the `prior` that was expected.

    That is a better start than a coarser level would give. Only clips that are `lost` are searched from
    coarse to fine; what each level found is returned too, in its own pixels, finest first.
    """
    pairs = [pair, _halved(pair)]
    found: list[Vectors] = []
    peaks = correlation_peaks(pairs[1], prior.shape, fine=False)
    if possible(lost):
        for _ in range(1, weights.settings.levels):
            pairs.append(_halved(pairs[-1]))
        guess = namespace(pair).zeros_like(shrink(pairs[-1][:, :2], CELL // 2))
        for level in reversed(range(weights.settings.levels)):
            guess = enlarge(2 * guess, 2, shrink(prior, 2**level).shape) if found else guess
            own = correlation_peaks(pairs[level + 1], guess.shape, fine=True)
            start = _proposed(pairs[level + 1], guess, own, neighbours(guess))
            found.insert(0, _refined(weights, pairs[level], start, guess, lost).shift)
            guess = detached(found[0])
        prior = chosen(lost, guess, prior)
    return _refined(weights, pair, _proposed(pairs[1], prior, peaks), prior, lost), found


def phase_statistics(weights: Weights, earlier: Planes, later: Planes) -> list[Planes]:
    """Return each bin's phase difference (Nogga 2020, eq. 2.12), as cosine and sine, and its energy.

    Dividing by the mean energy, not the product of magnitudes, makes a change of amplitude show as well.
    """
    (spectra,) = weights.run(local_spectra, pad(concatenate([earlier, later], 0), CELL // 2, CELL))
    spectra = spectra.reshape(2, len(later), 2, len(BINS), *spectra.shape[2:])
    before, after, energy = spectra[0], spectra[1], (spectra * spectra).sum((0, 2))
    gain = 2 / (energy + QUIET)
    sine = after[:, 1] * before[:, 0] - after[:, 0] * before[:, 1]
    return [(before * after).sum(1) * gain, 2 * sine * gain, compress(energy, QUIET)]


def _halved(pair: Planes) -> Planes:
    return shrink(smooth(pair), 2)


def _proposed(half: Planes, prior: Vectors, *more: Choices) -> Vectors:
    """Pick each cell's starting shift: its prior, none, or one of `more`."""
    prior = detached(prior)[:, None]
    return best_match(detached(half), concatenate([prior, 0 * prior, *more]))


def _refined(weights: Weights, pair: Planes, shift: Vectors, prior: Vectors, lost: PerClip) -> Flow:
    """Correct `shift` by a mix of measured steps. One network serves all levels."""
    xp, earlier, later = namespace(pair), pair[:, :1], pair[:, 1:]
    aligned = warp(earlier, shift, CELL, cubic=True)
    equations, residual = normal_equations(aligned, later, shift)
    seen = inside(shift, CELL, later.shape)
    near = smooth(equations * seen)
    fits = solve(stack([near, smooth_widely(near)]), shift[:, None])
    part = shift - xp.floor(shift)
    bias = part * (1 - part) * (0.5 - part)  # a bicubic warp moves smooth content up to 0.05 px too far
    toward = [smooth(shift) - shift, median(shift + fits[:, 1]) - shift, prior - shift, -shift]
    moves = concatenate([fits.clip(-4, 4), stack([bias, *toward])])

    change = (later - earlier) ** 2
    texture, unmoved = equations[:, :1] + equations[:, 1:2], shrink(change, CELL)
    inputs = [
        *phase_statistics(weights, aligned, later),
        describe(moves),
        equations[:, :3] / (texture + QUIET),
        seen,
        compress(concatenate([texture, residual, unmoved]), QUIET),
        xp.broadcast_to(floats(lost), seen.shape),
    ]
    outputs, features = weights.run(refiner, concatenate(inputs))
    gates, to_rest, nudge = outputs[:, :-2], outputs[:, -3:-2], outputs[:, -2:]
    # The least of a gate toward rest bends a long travel, so a small one counts as none.
    step = combine(gates, moves)[:, 0] + to_rest.clip(-_DEAD_ZONE, _DEAD_ZONE) * shift + 0.2 * nudge
    return Flow(shift + step, features, change, concatenate([unmoved, residual]))
