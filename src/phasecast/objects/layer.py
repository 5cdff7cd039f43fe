"""Layers, their poses, and the drawing of a frame from them.

A place is the complex number `x + iy`. A pose takes an offset `u` from a layer's centre to
`position + exp(twist) * u`, so a twist is the log of the scale plus `i` times the clockwise angle.
"""

import cmath
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import ndimage

Slices: TypeAlias = tuple[slice, slice]
Places = TypeVar("Places", complex, np.ndarray)

_SHOWS = 0.2  # the alpha from which a pixel is in a mask
_OPAQUE = 0.98  # alphas above this tie, so that ripples from resampling do not decide what is in front


class Pose(NamedTuple):
    position: complex
    twist: complex = 0j

    def apply(self, offsets: Places) -> Places:
        return self.position + cmath.exp(self.twist) * offsets

    def undo(self, places: Places) -> Places:
        return (places - self.position) * cmath.exp(-self.twist)

    def after(self, first: "Pose") -> "Pose":
        return Pose(self.apply(first.position), self.twist + first.twist)

    def inverse(self) -> "Pose":
        return Pose(self.undo(0j), -self.twist)


class Sprite(NamedTuple):
    """A float32 `image` (y, x, channel + 1): colour times alpha, and then alpha."""

    image: np.ndarray
    centre: complex
    """Where in the image a pose's position is."""

    def placed(self, pose: Pose, size: Sequence[int], *, order: int = 3) -> tuple[Slices, np.ndarray]:
        """Return the part of a frame of `size` that the sprite covers, and its image there."""
        height, width = self.image.shape[:2]
        corners = pose.apply(
            np.array([0, width - 1, 1j * height - 1j, width - 1 + 1j * height - 1j]) - self.centre
        )
        corner = complex(np.floor(corners.real.min()), np.floor(corners.imag.min()))
        there, _ = overlap(corner, (int(np.ptp(corners.imag)) + 2, int(np.ptp(corners.real)) + 2), size)
        return there, sample(self.image, pose.undo(grid(there)) + self.centre, order=order)


class Outline(NamedTuple):
    """An object's pixels within a window of one frame, eight to a byte."""

    window: Slices
    bits: np.ndarray

    def unpacked(self) -> tuple[Slices, np.ndarray]:
        height, width = (side.stop - side.start for side in self.window)
        return self.window, np.unpackbits(self.bits, count=height * width).reshape(height, width).view(bool)


class Layer(NamedTuple):
    """One object: how it looks, and its pose in each frame. Poses are NaN where it was not seen."""

    sprite: Sprite
    track: np.ndarray
    twists: np.ndarray
    outlines: Mapping[int, Outline] = {}
    """Its own mask in those frames where one was measured, which fits a changing object better."""

    @property
    def seen(self) -> np.ndarray:
        """The indices of the frames that show it."""
        return np.flatnonzero(np.isfinite(self.track))

    def pose(self, time: int) -> Pose:
        return Pose(self.track[time], self.twists[time])

    def mask(self, time: int, size: Sequence[int]) -> tuple[Slices, np.ndarray]:
        """Return a window of a frame that shows it, and its pixels there."""
        if time in self.outlines:
            return self.outlines[time].unpacked()
        there, alpha = self.sprite._replace(image=self.sprite.image[..., -1:]).placed(
            self.pose(time), size, order=1
        )
        return there, alpha[..., 0] > _SHOWS


class Scene(NamedTuple):
    """`layers`, the nearest first, over a still `ground` (y, x, channel). Values run from 0 to 1."""

    ground: np.ndarray
    layers: list[Layer]

    @staticmethod
    def posed(layers: Iterable[Layer], time: int) -> list[tuple[Sprite, Pose]]:
        return [(layer.sprite, layer.pose(time)) for layer in layers if np.isfinite(layer.track[time])]

    def frame(self, time: int) -> np.ndarray:
        """Redraw an observed frame."""
        return composite(self.ground, self.posed(self.layers, time))


def tracks_of(layers: Sequence[Layer], count: int) -> np.ndarray:
    """Return the positions `(layer, time)` in `count` frames."""
    return np.array([layer.track for layer in layers], complex).reshape(len(layers), count)


def composite(ground: np.ndarray, posed: Iterable[tuple[Sprite, Pose]]) -> np.ndarray:
    """Draw sprites on a ground. Where they meet, the more opaque shows, or else the one that comes first."""
    front = flatten(posed, ground.shape)
    return front[..., :-1] + (1 - front[..., -1:]) * ground


def flatten(posed: Iterable[tuple[Sprite, Pose]], shape: Sequence[int]) -> np.ndarray:
    """Return all the sprites as one image with alpha, for frames of `shape` (y, x, channel)."""
    front = np.zeros((*shape[:2], shape[2] + 1), np.float32)
    for sprite, pose in posed:
        there, image = sprite.placed(pose, shape)
        wins = np.minimum(image[..., -1:], _OPAQUE) > front[there][..., -1:]
        np.copyto(front[there], image, where=wins)
    return front


def overlap(corner: complex, tile: Sequence[int], size: Sequence[int]) -> tuple[Slices, Slices]:
    """Return the slices of a frame, and of a tile with its corner at a whole pixel, where the two meet."""
    left, top = int(corner.real), int(corner.imag)
    x, y = max(left, 0), max(top, 0)
    right, bottom = max(x, min(left + tile[1], size[1])), max(y, min(top + tile[0], size[0]))
    return (slice(y, bottom), slice(x, right)), (slice(y - top, bottom - top), slice(x - left, right - left))


def grid(window: Slices) -> np.ndarray:
    """Return the place of each pixel in a window."""
    rows, columns = window
    return np.arange(columns.start, columns.stop) + 1j * np.arange(rows.start, rows.stop)[:, None]


def sample(image: np.ndarray, places: np.ndarray, *, order: int = 3) -> np.ndarray:
    """Read `image` (y, x, channel) between its pixels by a spline. Outside it is 0."""
    planes = [
        ndimage.map_coordinates(plane, [places.imag, places.real], order=order, mode="constant")
        for plane in np.moveaxis(image, -1, 0)
    ]
    return np.stack(planes, -1)
