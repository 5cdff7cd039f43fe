"""Optical flow from local phase differences: candidates compete for each cell, and a network refines one."""

from itertools import pairwise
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
    zeros,
)
from phasecast.ops.lucas_kanade import cubic_bias
from phasecast.ops.vectors import Choices, combine, compress, describe
from phasecast.pyramid.camera import Camera, camera_shift, fit_camera
from phasecast.pyramid.networks import BINS, Weights, local_spectra, refiner
from phasecast.pyramid.proposals import best_match, correlation_peaks, far_peak, neighbours

_DEAD_ZONE = 0.02  # of the gate toward rest; wider keeps large shifts exact, and lets more noise through
_FOUND = 0.6  # of the mismatch, which a search may leave to replace the prior; higher heeds bursts of noise


class Flow(NamedTuple):
    shift: Vectors
    """How far each cell of the later frame has come."""
    features: Planes
    """The refiner's hidden features."""
    change: Planes
    """The squared difference between the two frames."""
    errors: Planes
    """Its mean in each cell: as it is, once the frames are aligned, and as the prior would have left it."""
    brightening: Planes
    """How much brighter each cell's content has become."""
    camera: Camera


def estimate_flow(
    weights: Weights, pair: Planes, prior: Vectors, camera: Camera, tolerance: PerClip
) -> tuple[Flow, list[Vectors]]:
    """Measure the flow between two standardised frames, starting from what was expected of cells and camera.

    That is a better start than a coarser level would give. Only a clip whose best candidates leave a mismatch
    over its `tolerance` is lost, and searched; what each level found is returned too.
    """
    half, cells = _halved(pair), prior.shape
    others = [camera_shift(camera, cells)[:, None], correlation_peaks(half, cells, fine=False)]
    others.append(far_peak(half, cells))
    start, mismatch = _proposed(half, prior, *others)
    found = _searched(weights, pair, half) if possible(lost := mismatch >= tolerance) else []
    if found:
        searched, left = _proposed(half, found[0], start[:, None])
        start, lost = chosen(lost, searched, start), lost & ((left < _FOUND * mismatch) | (tolerance == 0))
        prior = chosen(lost, detached(found[0]), prior)
    return _refined(weights, pair, start, prior, lost), found


def _searched(weights: Weights, pair: Planes, half: Planes) -> list[Vectors]:
    """Go from coarse to fine. Return each level's flow in its own pixels, finest first."""
    pairs, lost = [pair, half], zeros(pair, 1, 1, 1) == 0
    for _ in range(1, weights.settings.levels):
        pairs.append(_halved(pairs[-1]))
    found: list[Vectors] = []
    for own, halved in reversed(list(pairwise(pairs))):
        cells = [-(-side // CELL) for side in own.shape[2:]]
        guess = enlarge(2 * detached(found[0]), 2, (*cells,)) if found else zeros(pair, 2, *cells)
        start, _ = _proposed(halved, guess, correlation_peaks(halved, cells, fine=True), neighbours(guess))
        found.insert(0, _refined(weights, own, start, guess, lost).shift)
    return found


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


def _proposed(half: Planes, prior: Vectors, *more: Choices) -> tuple[Vectors, PerClip]:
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
    texture = equations[:, :1] + equations[:, 1:2]
    camera = fit_camera(
        shift + fits[:, 0].clip(-1, 1), seen * texture / (texture + 2 * residual + 10 * QUIET)
    )
    toward = [smooth(shift) - shift, camera_shift(camera, shift.shape) - shift, prior - shift, -shift]
    moves = concatenate([fits.clip(-4, 4), stack([cubic_bias(shift), *toward])])

    change = (later - earlier) ** 2
    unmoved = shrink(change, CELL)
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
    miss, brightening = detached(prior - shift - step).clip(-3, 3), shrink(later - aligned, CELL) * seen
    foreseen = residual + (equations[:, :2] * miss * miss).sum(1, keepdims=True)
    errors = concatenate([unmoved, residual, foreseen])
    return Flow(shift + step, features, change, errors, detached(brightening), camera)
