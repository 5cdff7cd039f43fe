"""Grey textures for generated scenes, as float32 from 0 to 255."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def texture(rng: Generator, height: int, width: int, photos: Sequence[np.ndarray]) -> np.ndarray:
    """Return a piece of one of the `photos`, or a drawn pattern."""
    if photos and rng.random() < 0.5:
        return _piece(rng, height, width, photos[int(rng.integers(len(photos)))])
    draw = (clouds, clouds, patches, patches, _grating)[rng.integers(5)]
    return draw(rng, height, width)


def clouds(rng: Generator, height: int, width: int) -> np.ndarray:
    """Noise with a power-law spectrum, from grainy to very smooth."""
    finest, growth = int(rng.choice([2, 2, 3, 3, 4, 6, 8, 16, 40])), rng.uniform(0.7, 1.6)
    field = np.zeros((height, width), np.float32)
    for octave in range(rng.choice([1, 1, 2, 3, 4, 5])):
        field += growth**octave * smooth_noise(rng, height, width, finest << octave)
    return (field * (rng.uniform(15, 55) / (field.std() + 1e-6)) + rng.uniform(70, 180)).clip(0, 255)


def smooth_noise(rng: Generator, height: int, width: int, grain: float) -> np.ndarray:
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def patches(rng: Generator, height: int, width: int) -> np.ndarray:
    """Flat boxes and discs of all sizes on top of each other, like vehicles' panels or a townscape."""
    picture = np.full((height, width), rng.uniform(0, 255), np.float32)
    side = max(height, width)
    count = int(log_uniform(rng, 0.05, 1) * side) + 2
    for radius in np.sort(side * np.exp(rng.uniform(np.log(2 / side), -1.2, count)))[::-1]:
        x, y, shade = int(rng.integers(width)), int(rng.integers(height)), rng.uniform(0, 255)
        a, b = (int(radius * rng.uniform(0.3, 1)) + 1 for _ in range(2))
        if rng.random() < 0.6:
            cv2.rectangle(picture, (x - a, y - b), (x + a, y + b), shade, -1)
        else:
            cv2.ellipse(picture, (x, y), (a, b), rng.uniform(0, 180), 0, 360, shade, -1)
    return picture + rng.uniform(0, 0.3) * (clouds(rng, height, width) - 128)


def ground(rng: Generator, height: int, width: int, photos: Sequence[np.ndarray]) -> np.ndarray:
    """A plain surface with painted lines, like a road."""
    picture = (texture(rng, height, width, photos) - 128) * rng.uniform(0.05, 0.4) + rng.uniform(50, 190)
    for _ in range(rng.integers(0, 14)):
        start, step = rng.uniform(0, 1, 2) * (width, height), rng.normal(0, width / 14, 2)
        shade, thickness, fill = rng.uniform(0, 255), int(log_uniform(rng, 2, 16)), rng.choice([0.5, 1])
        for dash in range(-6, 6):
            ends = [(start + (dash + part) * step).astype(int).tolist() for part in (0, fill)]
            cv2.line(picture, ends[0], ends[1], shade, thickness)
    return picture


def road(rng: Generator, side: int, photos: Sequence[np.ndarray]) -> np.ndarray:
    """A nearly blank square with lane marks down its length, which repeats from top to bottom."""
    half = (texture(rng, side // 2, side, photos) - 128) * log_uniform(rng, 0.02, 0.5) + rng.uniform(50, 150)
    picture = np.vstack([half, half[::-1]]).astype(np.float32)
    lanes, shade = int(rng.integers(2, 6)), rng.uniform(170, 255)
    thickness = 2 + int(side * rng.uniform(0.005, 0.02))
    cycle = np.arange(len(picture)) * rng.integers(1, 5) / len(picture)
    for lane in range(lanes):
        painted = (cycle + rng.random()) % 1 < rng.choice([0.25, 0.35, 0.5, 1])
        left = int((lane + 0.5) * side / lanes)
        picture[painted, left : left + thickness] = shade
    return cv2.blur(picture, (2, 7))  # or the distance aliases


def marble(rng: Generator, height: int, width: int) -> np.ndarray:
    """Winding veins. They are held out of training."""
    grain = log_uniform(rng, 30, 120)
    field = smooth_noise(rng, height, width, grain) + 0.15 * smooth_noise(rng, height, width, grain / 5)
    return np.abs(np.sin(field * rng.uniform(1.5, 4))) * rng.uniform(60, 160) + rng.uniform(20, 90)


def _grating(rng: Generator, height: int, width: int) -> np.ndarray:
    """Stripes or rows of windows, whose period tempts a matcher to the wrong shift."""
    y, x = np.indices((height, width), np.float32)
    angle, period = rng.uniform(0, np.pi), log_uniform(rng, 7, 110)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    bend = rng.uniform(0, 0.5) * smooth_noise(rng, height, width, 8 * period)
    pattern = np.sin((x * cos + y * sin) * (2 * np.pi / period) + bend) > rng.uniform(-0.5, 0.5)
    if rng.random() < 0.6:
        pattern &= np.sin((y * cos - x * sin) * (rng.uniform(3, 9) / period)) > -0.4
        pattern &= smooth_noise(rng, height, width, period) > -0.6
    return clouds(rng, height, width) * rng.uniform(0.15, 0.6) + pattern * np.float32(rng.uniform(40, 160))


def _piece(rng: Generator, height: int, width: int, photo: np.ndarray) -> np.ndarray:
    zoom = log_uniform(rng, 0.6, 2.5)
    rows, columns = min(len(photo), int(height / zoom) + 1), min(photo.shape[1], int(width / zoom) + 1)
    top, left = rng.integers(len(photo) - rows + 1), rng.integers(photo.shape[1] - columns + 1)
    cut = photo[top : top + rows, left : left + columns].astype(np.float32)
    piece = cv2.resize(cut, (width, height), interpolation=cv2.INTER_CUBIC)
    gain = min(4, rng.uniform(25, 65) / (piece.std() + 1e-6))
    return ((piece - piece.mean()) * float(gain) + rng.uniform(60, 190)).clip(0, 255)
