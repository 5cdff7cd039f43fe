"""The pyramid's flow and its memory of the background, as the tracker reads them.

The pyramid decides how much of each frame to remember. A tracker needs three things more: a start with no
objects in it, a memory that moves with the camera, and one that does not take in an object that pauses.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from phasecast.objects.levels import Range, level_and_noise
from phasecast.objects.video import FOOTAGE, Film, distance, grey, grown, number_blobs, solid
from phasecast.ops import enlarge, filled, inside, to_planes, warp
from phasecast.pyramid import Pyramid
from phasecast.pyramid.camera import camera_shift
from phasecast.pyramid.light import Light

_FLOW_PIXELS = 24_000  # that flow is measured on, at the most; more follow smaller things, and take longer
_SAMPLED = 18  # frames that the first background is made from
_EXACT = 0.02  # of the range: what drawn frames must differ by, which are exactly still between objects
_CHANGING = 0.3  # of what stands on a plain ground that must change, or it is a scene with a plain part
_AGREED = 0.8  # of the frames, that must agree on a pixel's median
_LOYALTY = 0.05  # the difference from the surroundings that the median is forgiven
_COVERED = 0.3  # the difference from them at which every frame is taken to show an object
_TREMOR = 0.1  # pixels a frame, under which a camera is fixed
_REGISTERED = 0.9  # of the difference, which moving the background with the camera must get below
_CREEP = 0.05  # the most of a frame, where nothing differs; more lets in the faint parts of slow objects
_PANNED_SHARE = 0.5  # the least share of a frame while the camera moves, since each warp blurs the memory


class Measured(NamedTuple):
    """A frame `(y, x, channel)`, and what the pyramid found on its cells. Shifts are `dx + i dy`."""

    frame: np.ndarray
    elapsed: float
    flow: np.ndarray
    camera: np.ndarray
    share: np.ndarray
    light: Light
    cell: int

    def enlarged(self, cells: np.ndarray) -> np.ndarray:
        return enlarge(cells[None, None], self.cell, self.frame.shape[:2])[0, 0]

    def at(self, cells: np.ndarray, places: np.ndarray) -> np.ndarray:
        rows, columns = (np.asarray(each // self.cell, int) for each in (places.imag, places.real))
        return cells[rows.clip(0, len(cells) - 1), columns.clip(0, cells.shape[1] - 1)]


def measured(pyramid: Pyramid, frames: Iterable[tuple[np.ndarray, float]]) -> Iterator[Measured]:
    """Run the pyramid along frames, each with its steps since the one before."""
    stream = None
    for frame, elapsed in frames:
        planes = frame.transpose(2, 0, 1)[None]
        if stream is None:
            stream = pyramid.begin(planes, None, math.ceil((planes[0, 0].size / _FLOW_PIXELS) ** 0.5))
        else:
            stream = pyramid.observe(stream, planes, elapsed)
        state = stream.state
        shifts = state.shift, camera_shift(state.history.cameras[:, 0], state.shift.shape) * elapsed
        scale = np.float32(state.picture.scale * (not state.cuts.repeated.any()))
        flow, camera = (scale * (each[0, 0] + 1j * each[0, 1]) for each in shifts)
        yield Measured(frame, elapsed, flow, camera, state.background.share[0, 0], state.light, stream.cell)


class Background:
    """The `image` behind the objects, and the `threshold` by which a pixel must differ from it."""

    def __init__(self, opening: Sequence[Measured]) -> None:
        """Start from the opening frames of a shot."""
        film = Film(np.stack([now.frame for now in opening]), np.arange(len(opening)), Range(0, 1))
        plain = plain_ground(film)
        self.plain, self.footage, self.panning = plain is not None, plain is None and film.is_footage, False
        self.threshold = max(film.threshold, 0 if self.plain else FOOTAGE if self.footage else _EXACT)
        drift = np.abs(np.cumsum([each.camera.mean() for each in opening]))
        fixed = int(np.append(drift > 1, True).argmax())
        self.image = _uncovered(film, fixed, self.threshold) if plain is None else plain

    def align(self, now: Measured) -> None:
        """Bring the image to a frame's light, and to where the camera then points."""
        if self.plain:
            return
        relit = now.light.applied(self.image.transpose(2, 0, 1)[None])
        self.image, self.panning = relit[0].transpose(1, 2, 0), False
        if np.abs(now.camera).max() > _TREMOR:
            shift = np.stack([now.camera.real, now.camera.imag])[None]
            moved = warp(self.image.transpose(2, 0, 1)[None], shift, now.cell)[0].transpose(1, 2, 0)
            known = now.enlarged(inside(shift, now.cell, now.frame.shape[:2])[0, 0]) > 0.999
            before, after = (
                distance(each[::3, ::3], now.frame[::3, ::3]).clip(max=self.threshold).mean()
                for each in (self.image, moved)
            )
            if after < _REGISTERED * before:
                self.image, self.panning = np.where(known[..., None], moved, now.frame), True

    def update(self, now: Measured, held: np.ndarray, stale: np.ndarray) -> None:
        """Take in the pyramid's share of a frame where `stale`, none where `held`, and little elsewhere."""
        if not self.plain:
            share = now.enlarged(now.share)
            share = (
                share.clip(_PANNED_SHARE) if self.panning else np.where(stale, share, share.clip(0, _CREEP))
            )
            shares = np.stack([share * ~held] * self.image.shape[2], -1)  # quicker than broadcasting
            self.image = self.image + (now.frame - self.image) * shares


def inpainted(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Continue a picture smoothly over the pixels that are not `known`."""
    weight = known.astype(np.float32)[None, None]
    return filled(to_planes(image.transpose(2, 0, 1)[None]) * weight, weight)[0].transpose(1, 2, 0)


def gap_of(size: Sequence[int]) -> int:
    """Return half the widest gap that is bridged within an object."""
    return max(2, round((size[0] * size[1]) ** 0.5 / 160))


def plain_ground(film: Film) -> np.ndarray | None:
    """Return the one colour that most of the picture has, with whatever stands still on it; or None."""
    level, spread = np.array([level_and_noise(each) for each in np.moveaxis(film[-1], -1, 0)], np.float32).T
    if spread.max() > film.threshold / 3:
        return None
    frames = film[film.spread(_SAMPLED)]
    shown = distance(frames, level).max(0) > film.threshold
    changing = distance(frames, frames[-1]).max(0) > film.threshold
    shapes = number_blobs(grown(shown, 1))
    moving = (np.bincount(shapes[changing], minlength=shapes.max() + 1) > 0)[shapes]
    if changing.sum() < _CHANGING * (shown & moving).sum():
        return None
    return np.where((shown & ~moving)[..., None], frames[-1], level)


def _uncovered(film: Film, count: int, threshold: float) -> np.ndarray:
    """Return the background of the first `count` frames.

    It is each pixel's median, where nearly all frames agree on that. Elsewhere something has lingered, and
    the frame that best continues the surroundings is believed.
    """
    if count < 2:
        return film[0]
    frames = film[np.unique(np.linspace(0, count - 1, _SAMPLED).round().astype(int))]
    median = np.take_along_axis(frames, grey(frames).argsort(0)[len(frames) // 2, None, ..., None], 0)[0]
    agreeing = np.stack([distance(frame, median) < threshold for frame in frames])
    doubted = grown(solid(agreeing.mean(0) < _AGREED, gap_of(film.shape)), 1)
    guess = inpainted(median, ~doubted)
    costs = np.stack([cv2.blur(distance(frame, guess), (3, 3)) for frame in frames]) - _LOYALTY * agreeing
    chosen = np.take_along_axis(frames, costs.argmin(0)[None, ..., None], 0)[0]
    chosen = np.where(costs.min(0)[..., None] > _COVERED, guess, chosen)
    return np.where(doubted[..., None], chosen, median)
