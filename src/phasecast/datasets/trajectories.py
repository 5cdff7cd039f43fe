"""Random paths for cameras and objects, as a 3 x 3 matrix for each moment."""

import numpy as np
from numpy.random import Generator

from phasecast.datasets.textures import log_uniform


def clock(rng: Generator, frames: int) -> np.ndarray:
    """Return the moments of the frames, with 0 a third of the way in. Some clips have uneven steps."""
    steps, kind = np.ones(frames), rng.random()
    if kind < 0.05:
        steps += rng.normal(0, rng.uniform(0.02, 0.2), frames)
    elif kind < 0.09:
        steps[rng.random(frames) < 0.12] = 2
    elif kind < 0.22:  # a frame rate that was lowered by dropping frames
        ratio = rng.choice([6 / 5, 5 / 4, 4 / 3, 3 / 2, 5 / 3, 7 / 3, 12 / 5, 5 / 2, 8 / 3, 10 / 3])
        steps = np.diff(np.floor(np.arange(frames + 1) * ratio + rng.random())) / ratio
    times = steps.cumsum()
    return times - times[frames // 3]


def similarity(position: np.ndarray, angle: np.ndarray, zoom: np.ndarray) -> np.ndarray:
    """Return the matrices that scale and turn about the origin, and then move it to `position`."""
    cos, sin, zero = zoom * np.cos(angle), zoom * np.sin(angle), np.zeros(len(position))
    entries = [cos, -sin, position[:, 0], sin, cos, position[:, 1], zero, zero, zero + 1]
    return np.stack(entries, 1).reshape(-1, 3, 3)


def wander(rng: Generator, frames: int, memory: float, axes: int = 2) -> np.ndarray:
    """Return noise of unit variance that keeps `memory` of itself from frame to frame."""
    noise = rng.standard_normal((frames, axes))
    for t in range(1, frames):
        noise[t] = memory * noise[t - 1] + np.sqrt(1 - memory**2) * noise[t]
    return noise


def sway(rng: Generator, frames: int) -> np.ndarray:
    """Return noise of unit variance on two axes that mostly has momentum, as a hand or a vehicle does."""
    if rng.random() < 0.15:
        return wander(rng, frames, rng.uniform(0.3, 0.97))
    keep, turn = rng.uniform(0.65, 0.97), log_uniform(rng, 0.08, 1.3)
    noise = rng.standard_normal((frames + 30, 2))
    for t in range(2, len(noise)):
        noise[t] += 2 * keep * np.cos(turn) * noise[t - 1] - keep**2 * noise[t - 2]
    return noise[30:] / np.sqrt(np.mean(noise[10:] ** 2))


def heading(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def translation(position: np.ndarray) -> np.ndarray:
    return similarity(position, np.zeros(len(position)), np.ones(len(position)))


def steady_path(rng: Generator, times: np.ndarray, unit: float) -> np.ndarray:
    """Return a camera at one velocity, at times of whole pixels. `unit` scales its speed."""
    velocity = heading(rng.uniform(0, 7)) * log_uniform(rng, 0.2, 14) * unit
    velocity = velocity.round() if rng.random() < 0.3 else velocity
    return translation(times[:, None] * velocity * rng.choice([1, 1, 2]))


def gliding_path(rng: Generator, times: np.ndarray, unit: float) -> np.ndarray:
    """Return a camera that pans, sways, turns and zooms. `unit` scales its speeds."""
    velocity = heading(rng.uniform(0, 7)) * log_uniform(rng, 0.2, 14) * unit
    shake = log_uniform(rng, 0.005, 0.5) * float(np.hypot(*velocity) + 1)
    steps = shake * sway(rng, len(times)) * np.gradient(times)[:, None]
    spin, zoom = rng.normal(0, log_uniform(rng, 3e-4, 6e-3), 2)
    return similarity(times[:, None] * velocity * 0.6 + steps.cumsum(0), spin * times, np.exp(zoom * times))


def hand_shake(rng: Generator, frames: int, pixels: float) -> np.ndarray:
    """Return a camera that sways by about `pixels`, and rolls, around one aim."""
    roll, zoom = sway(rng, frames).T * pixels * log_uniform(rng, 5e-4, 4e-3)
    return similarity(sway(rng, frames) * pixels, roll, np.exp(0.3 * zoom))


def jolt_path(rng: Generator, times: np.ndarray, unit: float) -> np.ndarray:
    """Return a camera, at rest or panning, that is knocked once and stays put or springs back."""
    since = np.arange(len(times)) - rng.integers(1, len(times))
    keep = rng.choice([1, 0, rng.uniform(0.3, 0.8)], p=[0.5, 0.2, 0.3])
    ring = np.cos(since * rng.uniform(0, 2)) if keep < 1 else 1
    knock = (since >= 0) * keep ** np.abs(since) * ring * log_uniform(rng, 1, 12)
    pan = heading(rng.uniform(0, 7)) * log_uniform(rng, 0.3, 5) * unit * rng.choice([0, 1])
    position = times[:, None] * pan + knock[:, None] * heading(rng.uniform(0, 7))
    return similarity(position, knock * rng.normal(0, 5e-4), np.ones(len(times)))


def looping_path(rng: Generator, times: np.ndarray, unit: float) -> np.ndarray:
    """Return a camera on a Lissajous figure. It is held out of training."""
    rates = rng.uniform(0.08, 0.3, 2)
    radius = log_uniform(rng, 0.7, 7) * unit / rates
    return translation(radius * np.sin(times[:, None] * rates + rng.uniform(0, 7, 2)))


def object_path(
    rng: Generator, times: np.ndarray, velocity: np.ndarray, approach: float, unrest: float
) -> np.ndarray:
    """Return a path through the origin that may turn, speed up and stray.

    `approach` is the share of its distance to the camera that the object covers in a step.
    """
    zoom = 1 / np.maximum(1 - approach * times, 0.35)
    turn, gain = rng.normal(0, 0.1 * unrest, 2)
    angle = turn * times
    steps = (velocity[0] + 1j * velocity[1]) * np.exp(1j * angle) * np.maximum(1 + gain * times, 0)
    steps *= 1 + unrest * sway(rng, len(times)) @ np.array([1, 0.6j])
    position = (steps * np.gradient(times)).cumsum()
    position = (position - position[np.abs(times).argmin()]) * zoom
    return similarity(np.stack([position.real, position.imag], 1), angle, zoom)
