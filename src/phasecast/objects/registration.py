"""Finding a sprite's shift, rotation and scale in a frame.

Phase correlation finds the shift, and over log-polar coordinates the rotation and scale (Reddy and Chatterji
1996). Gauss-Newton steps then polish all four numbers, heeding only the pixels that the sprite accounts for.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import fft, ndimage

from phasecast.objects.layer import Pose, Sprite, grid, overlap
from phasecast.objects.video import grey, nearest

_POINTS = 900  # of a sprite that are matched; more are slower and hardly more exact
_STEPS, _SETTLED = 12, 2e-3  # Gauss-Newton steps at most, and the pixels of a step that end them
_OUTLIER = 3.0  # times the usual error, where a pixel's weight is halved
_STIFFNESS = 0.03  # the twist a step that is expected; it steadies sprites whose own twist cannot be seen
_WHITENING = 0.1  # of the strongest frequency, below which the phase correlation stops whitening
_REACH = 10  # pixels searched round a guess, at the least
_ANGLES, _RINGS = 128, 32


class View(NamedTuple):
    """A grey frame, ready to be matched against."""

    spline: np.ndarray
    contrast: np.ndarray
    """Its difference from the ground, within the foreground."""

    @classmethod
    def of(cls, frame: np.ndarray, ground: np.ndarray, support: np.ndarray) -> Self:
        plane = grey(frame)
        return cls(
            ndimage.spline_filter(plane, output=np.float32, mode="mirror"), (plane - grey(ground)) * support
        )

    def read(self, places: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(
            self.spline, [places.imag, places.real], prefilter=False, mode="mirror"
        )

    def holds(self, places: np.ndarray) -> np.ndarray:
        height, width = self.spline.shape
        x, y = places.real, places.imag
        return (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)


class Template(NamedTuple):
    """Points of an object as one view showed them, with their `offsets` from its centre."""

    offsets: np.ndarray
    values: np.ndarray
    gradient: np.ndarray
    contrast: Sprite

    @classmethod
    def cut(cls, view: View, window: tuple[slice, slice], mask: np.ndarray, centre: complex) -> Self:
        places = grid(window)[mask]
        places = places[:: -(-len(places) // _POINTS)]
        values, right, left, below, above = view.read(places + np.array([0, 0.1, -0.1, 0.1j, -0.1j])[:, None])
        gradient = (right - left + 1j * (below - above)) / 0.2
        corner = complex(window[1].start, window[0].start)
        contrast = Sprite((view.contrast[window] * mask)[..., None], centre - corner)
        return cls(places - centre, values, gradient, contrast)

    def part(self, own: np.ndarray) -> "Template":
        """Return some of the points, with the pixels nearest to them."""
        contrast = self.contrast._replace(image=self.contrast.image * self.pixels_of(own)[..., None])
        return Template(self.offsets[own], self.values[own], self.gradient[own], contrast)

    def pixels_of(self, own: np.ndarray) -> np.ndarray:
        """Return the mask of the pixels whose nearest point is one of `own`."""
        labels = np.zeros(self.contrast.image.shape[:2], int)
        places = np.round(self.offsets + self.contrast.centre)
        labels[places.imag.astype(int), places.real.astype(int)] = 1 + own
        return nearest(labels) == 2

    def errors(self, view: View, pose: Pose) -> np.ndarray:
        places = pose.apply(self.offsets)
        return np.square(view.read(places) - self.values) * view.holds(places)

    @property
    def radius(self) -> float:
        return float(np.abs(self.offsets).mean()) + 1

    def misfit(self, view: View, pose: Pose, weights: np.ndarray | float = 1.0) -> float:
        """Return the error at a pose, as the pixels of displacement that would cause as much."""
        weights = weights * view.holds(pose.apply(self.offsets))
        slope = weights @ np.abs(self.gradient) ** 2 / 2
        return float(np.sqrt(weights @ self.errors(view, pose) / slope)) if slope else np.inf


def refined(template: Template, view: View, guess: Pose, weights: np.ndarray | float = 1.0) -> Pose:
    """Return the best pose near a guess, by inverse compositional steps."""
    pose, turning = guess, template.gradient * template.offsets.conj()
    jacobian = np.stack([template.gradient.real, template.gradient.imag, turning.real, turning.imag])
    for _ in range(_STEPS):
        places = pose.apply(template.offsets)
        error, weight = view.read(places) - template.values, weights * view.holds(places)
        usual = weight @ np.abs(error) / (weight.sum() + 1e-9) + 1e-5
        weighted = jacobian * (weight / (1 + np.square(error / (_OUTLIER * usual))))
        pull, twisted = (2 * usual / _STIFFNESS) ** 2, pose.twist - guess.twist
        matrix = weighted @ jacobian.T + np.diag([usual**2, usual**2, pull, pull])
        step = np.linalg.solve(matrix, weighted @ error + [0, 0, pull * twisted.real, pull * twisted.imag])
        shift, twist = complex(*step[:2].clip(-2, 2)), complex(*step[2:].clip(-0.1, 0.1))
        pose = Pose(pose.position - np.exp(pose.twist - twist) * shift, pose.twist - twist)
        if abs(shift) + abs(twist) * template.radius < _SETTLED:
            break
    return pose


def shifted(template: Template, view: View, guess: Pose) -> Pose:
    """Return the guess, moved to the peak of the phase correlation. Of equal peaks, the nearer wins."""
    reach = max(_REACH, round(template.radius))
    ours, theirs = _tiles(template, view, guess, reach)
    return Pose(guess.position + _peak(ours, theirs, reach), guess.twist)


def turned(template: Template, view: View, guess: Pose) -> Pose:
    """Return the guess, turned and scaled by the phase correlation of the spectra's log-polar magnitudes."""
    tiles = _tiles(template, view, guess, _REACH)
    side = fft.next_fast_len(max(*tiles[0].shape, 2 * _RINGS))
    spacing = np.log(side / 3) / _RINGS
    flags = cv2.WARP_POLAR_LOG | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = []
    for tile in tiles:
        magnitude = np.abs(fft.fftshift(fft.fft2(tile, (side, side))))
        rings = cv2.warpPolar(magnitude, (_RINGS, _ANGLES), (side // 2, side // 2), side / 3, flags)
        rings = rings[: _ANGLES // 2] * np.exp(spacing * np.arange(_RINGS), dtype=np.float32)
        polar.append(rings - rings.mean(0))
    step = _peak(polar[0], polar[1], _ANGLES // 4)
    return Pose(guess.position, guess.twist - step.real * spacing + 2j * np.pi * step.imag / _ANGLES)


def _tiles(template: Template, view: View, guess: Pose, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sprite at the guess and the frame round it, on one grid."""
    height, width = (fft.next_fast_len(side + 2 * reach) for side in template.contrast.image.shape[:2])
    corner = np.round(guess.position - template.contrast.centre - complex(reach, reach))
    ours, theirs = np.zeros((2, height, width), np.float32)
    there, image = template.contrast.placed(Pose(guess.position - corner, guess.twist), ours.shape, order=1)
    ours[there] = image[..., 0]
    there, here = overlap(corner, theirs.shape, view.contrast.shape)
    theirs[here] = view.contrast[there]
    return ours, theirs


def _peak(earlier: np.ndarray, later: np.ndarray, reach: float) -> complex:
    cross = fft.rfft2(later) * fft.rfft2(earlier).conj()
    magnitude = np.abs(cross)
    correlation = fft.irfft2(cross / (magnitude + _WHITENING * magnitude.max() + 1e-20), earlier.shape)
    dy, dx = (fft.fftfreq(side, 1 / side) for side in earlier.shape)
    shifts = dx + 1j * dy[:, None]
    return complex(shifts.flat[(correlation / (1 + np.abs(shifts / (2 * reach)) ** 2)).argmax()])
