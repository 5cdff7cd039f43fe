"""Moving MNIST (Srivastava, Mansimov and Salakhutdinov 2015): two digits that bounce in a box."""

import math

import numpy as np
from numpy.random import Generator

SIDE, FRAMES = 64, 20
_DIGITS = 2
_STEP = 0.1  # of the room that a digit has, each frame


def draw_bouncing(rng: Generator, digits: np.ndarray) -> dict[str, np.ndarray]:
    """Draw the digits at whole pixels, the brighter one winning where they overlap."""
    frames, size = np.zeros((FRAMES, SIDE, SIDE), np.uint8), digits.shape[-1]
    for digit in digits[rng.integers(len(digits), size=_DIGITS)]:
        for frame, (x, y) in zip(frames, (_path(rng) * (SIDE - size)).astype(int), strict=True):
            place = frame[y : y + size, x : x + size]
            np.maximum(place, digit, out=place)
    return {"frames": frames / np.float32(255)}


def _path(rng: Generator) -> np.ndarray:
    """Return positions from 0 to 1. A step past a wall ends on the wall, and turns the velocity round."""
    position, heading = rng.random(2), rng.uniform(0, math.tau)
    velocity, path = _STEP * np.array([math.cos(heading), math.sin(heading)]), []
    for _ in range(FRAMES):
        position = (position + velocity).clip(0, 1)
        velocity = np.where((position == 0) | (position == 1), -velocity, velocity)
        path.append(position)
    return np.array(path)
