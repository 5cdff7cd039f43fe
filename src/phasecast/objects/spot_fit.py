"""Small round bodies, such as beads, stars and lamps, fitted over an unknown still ground.

A spot has no inner detail to match, and a slow one never uncovers its ground. Its round profile makes up for
both: all spots and the ground are solved for together, so spots come apart even where they overlap. The
profile is a super-Gaussian, which runs from a point spread function to a flat disc.
"""

from typing import NamedTuple

import cv2
import numpy as np

from phasecast.objects.algebra import product, solution
from phasecast.objects.levels import FAINT, level_and_noise
from phasecast.objects.video import grown, number_blobs, solid

MOST_SPOTS = 24
"""In a frame. The fit's time grows with the square of their number."""
_MOST_PIXELS = 6000  # that change, for the same reason
_WIDTHS = np.log([0.6, 4.0])  # a spot's standard deviation in pixels; wider ones are followed as sprites
_FLATNESS = 0.0, 2.0  # the log of the exponent: 0 is a Gaussian
_FLAT = 0.15  # the usual flatness from which spots are not Gaussians
_STANDS_OUT = 0.35  # of the way from the ground's brightest to the frames', where a peak counts as a spot
_HOPELESS, _EXPLAINED = 0.5, 2e-4  # shares of the change that a fit leaves: give up, or stop adding spots
_ENOUGH = 0.025  # the share that it may leave in the end
_CLUSTER = 3  # spots to a connected shape, on average; with more, they are pieces of some other shape
_ROUNDS, _STEPS = 4, 12
_SETTLED = 0.02  # the relative gain of a step at which a fit stops


class Spots(NamedTuple):
    """Sightings: the frame of each, and its shape, which is x, y, log width, peak and flatness."""

    times: np.ndarray
    shapes: np.ndarray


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
    unknowns: int = 4
    """Of each shape. The fifth is held at a Gaussian's, unless that leaves too much."""

    def fit(self, spots: Spots, pull: float) -> _Fit:
        """Draw the spots, and solve for the ground, which is drawn to its usual level with weight `pull`."""
        alphas, frame_of = self.profiles(spots)[0], self._frames(spots)
        strengths = alphas * (np.abs(spots.shapes[:, 3:4] - self.level) + 1e-3)
        strongest = np.stack([strengths[own].max(0, initial=0) for own in frame_of > 0])
        alphas *= strengths >= strongest[spots.times]
        clear = 1 - product(frame_of, alphas)
        rest = self.values - product(frame_of, alphas * spots.shapes[:, 3:4])
        ground = ((clear * rest).sum(0) + pull * self.level) / (np.square(clear).sum(0) + pull)
        residual = rest - clear * ground
        cost = np.vdot(residual, residual) + pull * np.square(ground - self.level).sum()
        return _Fit(spots, alphas, clear, ground, residual, float(cost))

    def profiles(self, spots: Spots) -> tuple[np.ndarray, ...]:
        x, y, width = spots.shapes[:, :1], spots.shapes[:, 1:2], np.exp(spots.shapes[:, 2:3])
        across, down = (self.x - x) / width, (self.y - y) / width
        return *profile(across * across + down * down, spots.shapes[:, 4:]), across, down

    def normal_equations(self, fit: _Fit, pull: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the Gauss-Newton system for the shapes, with the ground eliminated."""
        (times, shapes), (_, depth, across, down) = fit.spots, self.profiles(fit.spots)
        rise, power = fit.alphas * (shapes[:, 3:4] - fit.ground) * depth, np.exp(shapes[:, 4:])
        slope = 2 * rise * power * np.exp(-shapes[:, 2:3]) / (across**2 + down**2 + 1e-9)
        columns = slope * across, slope * down, 2 * rise * power, fit.alphas, -rise * np.log(depth)
        jacobian = np.stack(columns[: self.unknowns], 1)
        coupling = fit.clear / np.sqrt(np.square(fit.clear).sum(0) + pull)
        through_ground = (jacobian * coupling[times, None]).reshape(len(times) * self.unknowns, -1)
        matrix = -product(through_ground, through_ground.T).astype(float)
        own = np.arange(len(times))
        matrix.reshape(len(times), self.unknowns, -1, self.unknowns)[own, :, own] += jacobian @ jacobian.mT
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


def profile(squared: np.ndarray, flatness: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Return the alpha at a squared distance in widths, and its negative log."""
    # The limits keep the far tails from turning into denormal numbers, which are slow.
    depth = np.exp((np.log(0.5 * squared + 1e-9) * np.exp(flatness)).clip(-20, 2.8))
    return np.exp(-depth), depth


def find_spots(frames: np.ndarray, noise: float, threshold: float) -> Spots | None:
    """Return the bright spots in a few grey `frames` from 0 to 1, or None if spots do not explain them."""
    changing = solid(grown(np.ptp(frames, axis=0) > max(threshold, 5 * FAINT), 1), 1)
    if not 0 < changing.sum() <= min(_MOST_PIXELS, 0.8 * changing.size):
        return None
    still = frames[-1][~changing]
    level, spread = level_and_noise(still)
    spots, shapes = _peaks(frames, changing, float(np.quantile(still, 0.99)))
    if not 0 < len(spots.times) <= _CLUSTER * shapes or np.bincount(spots.times).max() > MOST_SPOTS:
        return None
    y, x = (places.astype(np.float32) for places in np.nonzero(changing))
    problem = _Problem(frames[:, changing], x, y, level, spread**2 + 1e-9, noise)
    fit = _solved(problem, spots)
    if _EXPLAINED < problem.unexplained(fit) < 3 * _HOPELESS:
        flat = _solved(freer := problem._replace(unknowns=5), fit.spots)
        if np.median(flat.spots.shapes[:, 4]) > _FLAT:
            problem, fit = freer, flat
    for _ in range(_ROUNDS):
        if not _EXPLAINED < problem.unexplained(fit) < _HOPELESS:
            break
        wider = _solved(problem, _with_missed(problem, fit))
        if problem.unexplained(wider) > 0.9 * problem.unexplained(fit):
            break
        fit = wider
    spots = _needed(problem, fit)
    return spots if problem.unexplained(fit) < _ENOUGH and len(spots.times) <= _CLUSTER * shapes + 2 else None


def _peaks(frames: np.ndarray, changing: np.ndarray, brightest_ground: float) -> tuple[Spots, int]:
    """Return where to start from, and how many connected shapes those peaks lie on."""
    top = float(frames[:, changing].max())
    # A difference of Gaussians gives a flat top a highest point, even beside a brighter one.
    domed = np.stack([cv2.GaussianBlur(x, (0, 0), 1.3) - cv2.GaussianBlur(x, (0, 0), 2.6) for x in frames])
    domed += 1e-5 * np.linspace(0, 1, frames[0].size, dtype=np.float32).reshape(frames.shape[1:])
    highest = np.stack([cv2.dilate(frame, np.ones((3, 3), np.uint8)) for frame in domed])
    bar = brightest_ground + _STANDS_OUT * (top - brightest_ground)
    bright = (frames > max(bar, brightest_ground)) & changing
    times, y, x = np.nonzero((domed >= highest) & bright)
    shapes = np.column_stack([x, y, np.full(len(x), _WIDTHS.mean()), frames[times, y, x], 0 * x])
    return Spots(times, shapes.astype(np.float32)), sum(number_blobs(each).max() for each in bright)


def _solved(problem: _Problem, spots: Spots) -> _Fit:
    """Improve the shapes by Levenberg and Marquardt's method. The ground is freed as the misfit falls."""
    fit, damping = problem.fit(spots, 1.0), 1e-2
    for _ in range(_STEPS):
        pull = problem.pull(fit)
        fit = problem.fit(fit.spots, pull)
        matrix, gradient = problem.normal_equations(fit, pull)
        while damping < 1e3:
            step = solution(matrix + damping * np.eye(len(matrix)), gradient)
            shapes = fit.spots.shapes.copy()
            shapes[:, : problem.unknowns] += step.reshape(len(shapes), -1).clip(-1, 1)
            shapes[:, 2:] = shapes[:, 2:].clip(*np.transpose([_WIDTHS, (0, 1.3), _FLATNESS]))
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
    usual = np.tile([0.0, *np.median(fit.spots.shapes[:, 3:], 0)], (len(times), 1))
    shapes = np.column_stack([problem.x[pixels], problem.y[pixels], usual])
    return Spots(np.append(fit.spots.times, times), np.vstack([fit.spots.shapes, shapes], dtype=np.float32))


def _needed(problem: _Problem, fit: _Fit) -> Spots:
    """Drop, one by one, the spots that add next to nothing to the others in their frame."""
    spots = fit.spots
    alphas = problem.profiles(spots)[0] * np.abs(spots.shapes[:, 3:4] - problem.level)
    keep, least = np.ones(len(alphas), bool), max(5 * problem.pull(fit) * problem.variance, 1e-4) * 10
    for spot in np.square(fit.alphas).sum(1).argsort():
        keep[spot] = False
        others = alphas[keep & (spots.times == spots.times[spot])].max(0, initial=0)
        keep[spot] = np.square(np.maximum(alphas[spot] - others, 0)).sum() > least
    return Spots(spots.times[keep], spots.shapes[keep])
