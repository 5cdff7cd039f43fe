"""Point-like objects, such as beads, stars and lamps, fitted as Gaussian spots over an unknown still ground.

A spot has no inner detail to match, and a slow one never uncovers its ground. Its known shape makes up for
both: all spots and the ground are solved for together, so spots come apart even where they overlap.
"""

from typing import NamedTuple

import cv2
import numpy as np

from phasecast.objects.algebra import product, solution
from phasecast.objects.levels import FAINT, level_and_noise
from phasecast.objects.video import grown

MOST_SPOTS = 24
"""In a frame. The fit's time grows with the square of their number."""
_MOST_PIXELS = 6000  # that change, for the same reason
_WIDTHS = np.log([0.6, 4.0])  # a spot's standard deviation in pixels; wider ones are followed as sprites
_STANDS_OUT = 0.35  # of the way from the ground's brightest to the frames', where a peak counts as a spot
_HOPELESS, _EXPLAINED = 0.25, 2e-4  # shares of the change that a fit leaves: give up, or stop adding spots
_ROUNDS, _STEPS = 4, 12
_SETTLED = 0.02  # the relative gain of a step at which a fit stops


class Spots(NamedTuple):
    """Sightings: the frame of each, and its shape, which is x, y, the log of its width and its peak."""

    times: np.ndarray
    shapes: np.ndarray

    def keep(self, which: np.ndarray) -> "Spots":
        return Spots(self.times[which], self.shapes[which])


class _Fit(NamedTuple):
    spots: Spots
    alphas: np.ndarray
    """Of each spot `(spot, pixel)`, where it is the strongest in its frame."""
    clear: np.ndarray
    ground: np.ndarray
    residual: np.ndarray
    cost: float


class _Problem(NamedTuple):
    """The pixels that change, `(time, pixel)`, and what is known of the ground."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray
    level: float
    variance: float
    noise: float

    def fit(self, spots: Spots, pull: float) -> _Fit:
        """Draw the spots, and solve for the ground, which is drawn to its usual level with weight `pull`."""
        alphas, frame_of = self.profiles(spots)[0], self._frames(spots)
        strongest = np.stack([alphas[own].max(0, initial=0) for own in frame_of > 0])
        alphas *= alphas >= strongest[spots.times]
        clear = 1 - strongest
        rest = self.values - product(frame_of, alphas * spots.shapes[:, 3:])
        ground = ((clear * rest).sum(0) + pull * self.level) / (np.square(clear).sum(0) + pull)
        residual = rest - clear * ground
        cost = np.vdot(residual, residual) + pull * np.square(ground - self.level).sum()
        return _Fit(spots, alphas, clear, ground, residual, float(cost))

    def profiles(self, spots: Spots) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y, width = spots.shapes[:, :1], spots.shapes[:, 1:2], np.exp(spots.shapes[:, 2:3])
        across, down = (self.x - x) / width, (self.y - y) / width
        # The floor keeps the far tails from turning into denormal numbers, which are slow.
        return np.exp(np.maximum(-0.5 * (across * across + down * down), -16)), across, down

    def normal_equations(self, fit: _Fit, pull: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the Gauss-Newton system for the shapes, with the ground eliminated."""
        (times, shapes), (_, across, down) = fit.spots, self.profiles(fit.spots)
        rise = fit.alphas * (shapes[:, 3:] - fit.ground)
        slope = rise * np.exp(-shapes[:, 2:3])
        jacobian = np.stack([slope * across, slope * down, rise * (across**2 + down**2), fit.alphas], 1)
        coupling = fit.clear / np.sqrt(np.square(fit.clear).sum(0) + pull)
        through_ground = (jacobian * coupling[times, None]).reshape(shapes.size, -1)
        matrix = -product(through_ground, through_ground.T).astype(float)
        own = np.arange(len(times))
        matrix.reshape(len(times), 4, -1, 4)[own, :, own] += jacobian @ jacobian.mT
        return matrix, (jacobian @ fit.residual[times, :, None]).ravel()

    def pull(self, fit: _Fit) -> float:
        return (float(np.square(fit.residual).mean()) + 1e-8) / self.variance

    def unexplained(self, fit: _Fit) -> float:
        """Return the share of the change that neither the spots nor noise account for."""
        noise = 1.1 * self.noise**2 * self.values.size
        change = np.square(self.values - self.values.mean(0)).sum()
        return float((np.square(fit.residual).sum() - noise) / change)

    def _frames(self, spots: Spots) -> np.ndarray:
        return (spots.times == np.arange(len(self.values))[:, None]).astype(np.float32)


def find_spots(frames: np.ndarray, noise: float, threshold: float) -> Spots | None:
    """Return the bright spots in a few grey `frames` from 0 to 1, or None if spots do not explain them."""
    changing = grown(np.ptp(frames, axis=0) > max(threshold, 5 * FAINT), 1)
    if not 0 < changing.sum() <= min(_MOST_PIXELS, 0.8 * changing.size):
        return None
    still = frames[-1][~changing]
    level, spread = level_and_noise(still)
    spots = _peaks(frames, changing, float(np.quantile(still, 0.99)))
    if not len(spots.times) or np.bincount(spots.times).max() > MOST_SPOTS:
        return None
    y, x = np.array(np.nonzero(changing), np.float32)
    problem = _Problem(frames[:, changing], x, y, level, spread**2 + 1e-9, noise)
    fit = _solved(problem, spots)
    for _ in range(_ROUNDS):
        if not _EXPLAINED < problem.unexplained(fit) < _HOPELESS:
            break
        wider = _solved(problem, _with_missed(problem, fit))
        if problem.unexplained(wider) > 0.9 * problem.unexplained(fit):
            break
        fit = wider
    return _needed(problem, fit) if problem.unexplained(fit) < _HOPELESS else None


def _peaks(frames: np.ndarray, changing: np.ndarray, brightest_ground: float) -> Spots:
    top = float(frames[:, changing].max())
    highest = np.stack([cv2.dilate(frame, np.ones((3, 3), np.uint8)) for frame in frames])
    bar = brightest_ground + _STANDS_OUT * (top - brightest_ground)
    times, y, x = np.nonzero((frames >= highest) & (frames > max(bar, brightest_ground)) & changing)
    shapes = np.column_stack([x, y, np.full(len(x), _WIDTHS.mean()), np.full(len(x), top)])
    return Spots(times, shapes.astype(np.float32))


def _solved(problem: _Problem, spots: Spots) -> _Fit:
    """Improve the shapes by Levenberg and Marquardt's method. The ground is freed as the misfit falls."""
    fit, damping = problem.fit(spots, 1.0), 1e-2
    for _ in range(_STEPS):
        pull = problem.pull(fit)
        fit = problem.fit(fit.spots, pull)
        matrix, gradient = problem.normal_equations(fit, pull)
        while damping < 1e3:
            step = solution(matrix + damping * np.eye(len(matrix)), gradient).reshape(-1, 4)
            shapes = fit.spots.shapes + step.clip(-1, 1).astype(np.float32)
            shapes[:, 2], shapes[:, 3] = shapes[:, 2].clip(*_WIDTHS), shapes[:, 3].clip(0, 1.3)
            trial = problem.fit(Spots(spots.times, shapes), pull)
            if trial.cost < fit.cost:
                break
            damping *= 10
        else:
            break
        fit, gain, damping = trial, 1 - trial.cost / fit.cost, damping / 4
        if gain < _SETTLED or problem.unexplained(fit) < _EXPLAINED / 100:
            break
    return fit


def _with_missed(problem: _Problem, fit: _Fit) -> Spots:
    """Add a narrow spot where each of the worst frames is the most too dark."""
    errors = np.square(fit.residual).sum(1)
    times = np.flatnonzero(errors > errors.max() / 3)
    pixels = fit.residual[times].argmax(1)
    usual = np.tile([0.0, np.median(fit.spots.shapes[:, 3])], (len(times), 1))
    shapes = np.column_stack([problem.x[pixels], problem.y[pixels], usual])
    return Spots(np.append(fit.spots.times, times), np.vstack([fit.spots.shapes, shapes], dtype=np.float32))


def _needed(problem: _Problem, fit: _Fit) -> Spots:
    """Drop, one by one, the spots that add next to nothing to the others in their frame."""
    spots = fit.spots
    alphas = problem.profiles(spots)[0] * np.abs(spots.shapes[:, 3:] - problem.level)
    keep, least = np.ones(len(alphas), bool), max(5 * problem.pull(fit) * problem.variance, 1e-4) * 10
    for spot in np.square(fit.alphas).sum(1).argsort():
        keep[spot] = False
        others = alphas[keep & (spots.times == spots.times[spot])].max(0, initial=0)
        keep[spot] = np.square(np.maximum(alphas[spot] - others, 0)).sum() > least
    return spots.keep(keep)
