"""Moving MNIST (Srivastava, Mansimov and Salakhutdinov 2015): two digits that bounce in a box."""

import math
from collections.abc import Collection

import numpy as np
from numpy.random import Generator

SIDE, FRAMES = 64, 20
_DIGITS = 2
_STEP = 0.1  # of the room that a digit has, each frame
_FAMILY_STEPS = 0.04, 0.16  # about 1.4 to 5.8 pixels


def draw_bouncing(rng: Generator, digits: np.ndarray) -> dict[str, np.ndarray]:
    """Draw the standard protocol: one speed, and walls that cut a step short."""
    return draw_by_rule(rng, digits, [_STEP] * _DIGITS, mirrored=False)


def draw_family(rng: Generator, digits: np.ndarray) -> dict[str, np.ndarray]:
    """Give each digit a speed of its own, and half of the sequences walls that reflect like a mirror."""
    return draw_by_rule(rng, digits, rng.uniform(*_FAMILY_STEPS, _DIGITS), mirrored=rng.random() < 0.5)


def draw_by_rule(
    rng: Generator, digits: np.ndarray, steps: Collection[float], *, mirrored: bool
) -> dict[str, np.ndarray]:
    """Draw a digit for each of `steps`, at whole pixels. The brighter one wins where they overlap."""
    frames, size = np.zeros((FRAMES, SIDE, SIDE), np.uint8), digits.shape[-1]
    for digit, step in zip(digits[rng.integers(len(digits), size=len(steps))], steps, strict=True):
        corners = (_path(rng, step, mirrored) * (SIDE - size)).astype(int)
        for frame, (x, y) in zip(frames, corners, strict=True):
            place = frame[y : y + size, x : x + size]
            np.maximum(place, digit, out=place)
    return {"frames": frames / np.float32(255)}


def _path(rng: Generator, step: float, mirrored: bool) -> np.ndarray:
    """Return positions from 0 to 1. A step past a wall is reflected or ends there, and turns the velocity."""
    position, heading = rng.random(2), rng.uniform(0, math.tau)
    velocity, path = step * np.array([math.cos(heading), math.sin(heading)]), []
    for _ in range(FRAMES):
        free = position + velocity
        stopped = free.clip(0, 1)
        position = 2 * stopped - free if mirrored else stopped
        velocity = np.where(stopped != free, -velocity, velocity)
        path.append(position)
    return np.array(path)
