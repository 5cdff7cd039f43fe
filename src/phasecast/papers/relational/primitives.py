"""Lines and circles, fitted to tracks (Mosbach and Behnke 2021, section 3.2).

A position is the complex number `x + iy`. A track is `(..., time)`, with NaN where nothing was seen. Times
are in steps, with 0 at the newest frame. These arrays hold a few dozen numbers, so NumPy does the sums.
"""

from typing import NamedTuple

import numpy as np

_RATES_A_FRAME = 6  # turning rates tried for each frame of a track; fewer may step over the right one
_MOST_STEPS = 100  # that a track with gaps is searched as finely as; past it, fast turns are missed
_POLISHES = 3  # Gauss-Newton steps on the rate, each of which doubles its digits
_TINY = 1e-12


class Arc(NamedTuple):
    """A path whose velocity turns by a constant `rate`, in radians a step, clockwise on the screen.

    The velocity is a transformation between frames, and the turn a transformation of that. At whole steps it
    gives the paper's residual in its exact form, `-4 sin^2(rate / 2) velocity`. A line has a rate of 0.
    """

    origin: np.ndarray
    velocity: np.ndarray
    rate: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """Return the positions `(..., time)`."""
        return self.origin[..., None] + self.velocity[..., None] * _sweep(self.rate, times)

    def where(self, keep: np.ndarray, other: "Arc") -> "Arc":
        return Arc(*(np.where(keep, mine, theirs) for mine, theirs in zip(self, other, strict=True)))

    def pick(self, *index: np.ndarray) -> "Arc":
        return Arc(*(field[index] for field in self))


def fit_line(tracks: np.ndarray, times: np.ndarray, *, fading: np.ndarray | float = 0.0) -> Arc:
    """Return the least-squares line. A frame's weight falls by the factor `exp(-fading)` a frame of age."""
    age = np.isfinite(tracks)[..., ::-1].cumsum(-1)[..., ::-1]
    points, weights = _weighted(tracks, np.exp(-np.asarray(fading)[..., None] * age))
    return _solve(points, weights, np.zeros(tracks.shape[:-1]), times)


def fit_circle(tracks: np.ndarray, times: np.ndarray) -> Arc:
    """Return the least-squares circle, wherever its centre is."""
    points, weights = _weighted(tracks)
    rate = _rate(_centred(points, weights), weights, times, free=True)
    return _solve(points, weights, rate, times)


def fit_orbit(tracks: np.ndarray, times: np.ndarray) -> Arc:
    """Return the least-squares circle round the origin. For a relative track, that is the parent."""
    points, weights = _weighted(tracks)
    rate = _rate(points, weights, times, free=False)
    origin = _dot(np.exp(1j * rate[..., None] * times), points, weights)
    return Arc(origin, 1j * rate * origin, rate)


def dissimilarity(arc: Arc, tracks: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean square of the observed motion, and the share of it that the arc misses.

    Motion is a track's departure from its mean place. For a least-squares fit the share is `1 - cos^2`, where
    `cos` is the cosine similarity of the predicted and the observed motion over the whole context.
    """
    points, weights = _weighted(tracks)
    motion, error = _centred(points, weights), points - arc.at(times)
    energy = _dot(motion, motion, weights).real + _TINY
    return energy, _dot(error, error, weights).real / energy


def _sweep(rate: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return `(exp(i rate t) - 1) / (i rate)`, in a form that becomes `t` as the rate goes to 0."""
    half = rate[..., None] * times / 2 + 1e-30
    return times * np.sin(half) / half * np.exp(1j * half)


def _weighted(tracks: np.ndarray, emphasis: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    seen = np.isfinite(tracks)
    weights = seen * emphasis
    return np.where(seen, tracks, 0), weights / np.maximum(weights.sum(-1, keepdims=True), _TINY)


def _dot(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.vecdot(first, weights * second)


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values - np.vecdot(weights, values)[..., None]


def _along(basis: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _dot(basis, values, weights) / (_dot(basis, basis, weights).real + _TINY)


def _solve(points: np.ndarray, weights: np.ndarray, rate: np.ndarray, times: np.ndarray) -> Arc:
    sweep = _sweep(rate, times)
    velocity = _along(_centred(sweep, weights), points, weights)
    return Arc(np.vecdot(weights, points - velocity[..., None] * sweep), velocity, rate)


def _rate(points: np.ndarray, weights: np.ndarray, times: np.ndarray, *, free: bool) -> np.ndarray:
    """Return the rate at the peak of the periodogram. If the centre is `free`, `points` must be centred."""
    span, gaps = max(float(np.ptp(times)), _TINY), sorted(np.diff(times).tolist()) or [1.0]
    # A gap in the times calls for more rates, and not for slower ones.
    steps = max(len(gaps), min(round(span / gaps[(len(gaps) - 1) // 2]), _MOST_STEPS))
    count = _RATES_A_FRAME * (steps + 1)
    spacing = 2 * np.pi / count * steps / span
    rates = (np.arange(count) - (count - 1) / 2) * spacing
    waves = np.exp(-1j * times[:, None] * rates)
    power = np.abs((weights * points) @ waves) ** 2 / (1 + _TINY - free * np.abs(weights @ waves) ** 2)
    rate = rates[power.argmax(-1)]
    for _ in range(_POLISHES):
        wave = np.exp(1j * rate[..., None] * times)
        slope = 1j * times * wave
        if free:
            wave, slope = _centred(wave, weights), _centred(slope, weights)
        amplitude = _along(wave, points, weights)[..., None]
        slope = amplitude * (slope - _along(wave, slope, weights)[..., None] * wave)
        rate = rate + _along(slope, points, weights).real.clip(-spacing, spacing)
    return rate
