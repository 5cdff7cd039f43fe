"""Draw layers into frames, and record the true shift of each pixel."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets.sprites import FINE, Sprite
from phasecast.datasets.textures import log_uniform, smooth_noise
from phasecast.datasets.trajectories import wander


class Layout(NamedTuple):
    backdrop: np.ndarray
    poses: np.ndarray
    """The backdrop's, as for a sprite, but they may be homographies."""
    sprites: list[Sprite]
    """Back to front."""
    border: int = cv2.BORDER_REFLECT
    """How the backdrop goes on past its edges."""


def render(layout: Layout, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return float frames and backward shifts for every pose but the first."""
    frames = len(layout.poses) - 1
    pictures = np.empty((frames, size, size), np.float32)
    shifts = np.empty((frames, size, size, 2), np.float32)
    offsets = pixel_grid(size) - (size - 1) / 2
    backdrop = layout.backdrop.astype(np.float32)
    views, steps = _to_canvas(layout.poses[1:], backdrop, size), _steps_back(layout.poses)
    placings = [_place(sprite, size) for sprite in layout.sprites]
    flat, shape = not layout.poses[:, 2, :2].any(), (size * FINE, size * FINE)
    for t, (view, step) in enumerate(zip(views, steps, strict=True)):
        if not flat:
            behind = cv2.warpPerspective(backdrop, view, shape, borderMode=layout.border)
        elif t == 0 or not np.array_equal(view, views[t - 1]):
            behind = cv2.warpAffine(backdrop, view[:2], shape, borderMode=layout.border)
        if flat:
            cv2.transform(offsets, (np.eye(3) - step)[:2], shifts[t])
        else:
            shifts[t] = offsets - cv2.perspectiveTransform(offsets, step)
        canvas = behind.copy()
        for sprite, placing in zip(layout.sprites, placings, strict=True):
            _paint(canvas, shifts[t], offsets, sprite, placing, t)
        cv2.resize(canvas, (size, size), pictures[t], interpolation=cv2.INTER_AREA)
    return pictures, shifts


def pixel_grid(size: int) -> np.ndarray:
    return np.dstack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2))


class _Placing(NamedTuple):
    """For each frame: a sprite's box, the matrix into that box, and the one from offsets to shifts."""

    boxes: list[list[int]]
    views: np.ndarray
    motions: np.ndarray


def _place(sprite: Sprite, size: int) -> _Placing:
    views = _to_canvas(sprite.poses[1:], sprite.picture, size)[:, :2]
    height, width = sprite.picture.shape[:2]
    corners = views @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]) / FINE
    boxes = np.hstack([np.floor(corners.min(2)), np.ceil(corners.max(2))]).clip(0, size).astype(int)
    views[:, :, 2] -= boxes[:, :2] * FINE
    return _Placing(boxes.tolist(), views, (np.eye(3) - _steps_back(sprite.poses))[:, :2])


def _to_canvas(poses: np.ndarray, picture: np.ndarray, size: int) -> np.ndarray:
    """Return the matrices from a picture's pixels to the canvas's."""
    (height, width), middle = picture.shape[:2], (size * FINE - 1) / 2
    centred = np.array([[1, 0, (1 - width) / 2], [0, 1, (1 - height) / 2], [0, 0, FINE]]) / FINE
    return np.array([[FINE, 0, middle], [0, FINE, middle], [0, 0, 1]]) @ poses @ centred


def _steps_back(poses: np.ndarray) -> np.ndarray:
    earlier, later = poses[:-1], poses[1:]
    return earlier @ np.linalg.inv(later)


def _paint(
    canvas: np.ndarray, shift: np.ndarray, offsets: np.ndarray, sprite: Sprite, placing: _Placing, t: int
) -> None:
    """Draw a sprite, and its motion where it is opaque."""
    left, top, right, bottom = placing.boxes[t]
    if left == right or top == bottom:
        return
    region = canvas[top * FINE : bottom * FINE, left * FINE : right * FINE]
    shade, alpha = (cv2.warpAffine(plane, placing.views[t], region.shape[::-1]) for plane in sprite.at(t))
    cv2.subtract(region, cv2.multiply(alpha, region), region)
    cv2.add(region, shade, region)
    place, opaque = np.s_[top:bottom, left:right], alpha[::FINE, ::FINE] > 0.45
    cv2.copyTo(cv2.transform(offsets[place], placing.motions[t]), opaque.view(np.uint8), shift[place])


def motion_blur(pictures: np.ndarray, shifts: np.ndarray, shutter: float) -> None:
    """Smear each pixel along its shift, for `shutter` of a frame around the frame's own moment."""
    grid = pixel_grid(pictures.shape[1])
    for picture, shift in zip(pictures, shifts, strict=True):
        length = shutter * float(np.abs(shift[::8, ::8]).max())
        for halving in range(int(np.log2(np.clip(length, 1, 8)))):  # each pass doubles the taps
            reach = shutter / (4 << halving)
            maps = (cv2.scaleAdd(shift, side * reach, grid) for side in (-1, 1))
            early, late = (
                cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                for x, y in map(cv2.split, maps)
            )
            cv2.addWeighted(early, 0.5, late, 0.5, 0, picture)


def ripple(rng: Generator, pictures: np.ndarray, shifts: np.ndarray) -> None:
    """Bend part of each frame by a restless field, like water or foliage. Its motion is nearly true."""
    frames, size = pictures.shape[:2]
    grain = log_uniform(rng, 8, 60)
    extent = (smooth_noise(rng, size, size, size) * 2 + 1).clip(0, 1) * rng.uniform(0.03, 0.15) * grain
    modes = np.stack([smooth_noise(rng, size, size, grain) * extent for _ in range(8)], -1).reshape(-1, 4)
    mixes = wander(rng, frames + 1, rng.uniform(0.7, 0.98), 4).astype(np.float32) / 2
    bends = (cv2.GaussianBlur(mixes, (1, 5), 1) @ modes.T).reshape(-1, size, size, 2)
    grid = pixel_grid(size)
    for t in range(frames):
        x, y = cv2.split(grid - bends[t + 1])
        pictures[t] = cv2.remap(pictures[t], x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        shifts[t] = cv2.remap(shifts[t], x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        shifts[t] += bends[t + 1] - bends[t]
