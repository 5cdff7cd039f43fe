"""The kinds of generated scene: what stands where, and how the camera moves past it."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets import trajectories
from phasecast.datasets.rendering import Layout
from phasecast.datasets.sprites import FINE, Sprite, blob, crowd, placed, walker
from phasecast.datasets.textures import ground, log_uniform, marble, road, texture
from phasecast.datasets.trajectories import hand_shake, heading, object_path, similarity, translation

Photos = Sequence[np.ndarray]


def _traffic(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A fixed camera over a crowd."""
    return _flat(rng, times, size, photos, translation(np.zeros((len(times), 2))), busy=0.97)


def _rigid(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    return _flat(rng, times, size, photos, trajectories.steady_path(rng, times, size / 256), busy=0.2)


def _gliding(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    return _flat(rng, times, size, photos, trajectories.gliding_path(rng, times, size / 256), busy=0.8)


def _shake(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """From a trembling mast to an unsteady hand."""
    if rng.random() < 0.3:
        tremor = trajectories.wander(rng, len(times), rng.uniform(0, 0.9)) * log_uniform(rng, 0.05, 0.7)
        return _flat(rng, times, size, photos, translation(tremor), busy=0.8)
    return _flat(rng, times, size, photos, hand_shake(rng, len(times), log_uniform(rng, 0.6, 10)), busy=0.5)


def _jolt(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    return _flat(rng, times, size, photos, trajectories.jolt_path(rng, times, size / 256), busy=0.6)


def _drift(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    velocity = heading(rng.uniform(0, 7)) * log_uniform(rng, 0.03, 0.3)
    return _flat(rng, times, size, photos, translation(times[:, None] * velocity), busy=0.3)


def _pan(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A slanted plane that slides past, as under a drone or a turning lens."""
    slant = np.eye(3)
    slant[2, :2] = heading(rng.uniform(0, 7)) * rng.uniform(0.1, 0.6) / size
    camera = np.linalg.inv(slant) @ trajectories.gliding_path(rng, times, size / 256)
    return Layout(texture(rng, 3 * size, 3 * size, photos), camera, [])


def _parallax(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A camera that travels past a backdrop and one or two nearer layers."""
    angle = rng.choice([0, np.pi]) + rng.normal(0, 0.1) if rng.random() < 0.7 else rng.uniform(0, 7)
    velocity = heading(angle) * log_uniform(rng, 0.004, 0.07) * size
    travel = object_path(rng, times, velocity, 0, log_uniform(rng, 0.005, 0.1))[:, :2, 2]
    shake, sprites = _unsteady(rng, times), []
    for disparity in (rng.uniform(0.4, 0.7), 1.0)[rng.integers(2) :]:
        for moment in rng.integers(len(times), size=rng.integers(2, 6)):
            picture = blob(rng, log_uniform(rng, 0.05, 0.6) * size, log_uniform(rng, 0.2, 0.9) * size, photos)
            place = rng.uniform(-0.5, 0.5, 2) * size + disparity * (travel - travel[moment])
            sprites.append(Sprite(picture, shake @ translation(place)))
    far = shake @ translation(travel * rng.uniform(0, 0.35))
    return Layout(texture(rng, 3 * size, 3 * size, photos), far, sprites)


def _tracking(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A camera that keeps one large subject in view while the ground streams past."""
    shake, speed = _unsteady(rng, times), log_uniform(rng, 0.008, 0.1) * size
    lag = rng.normal(0, 0.12 * size, 2) + times[:, None] * rng.normal(0, 0.04 * speed, 2)
    poses = shake @ translation(lag) @ hand_shake(rng, len(times), log_uniform(rng, 0.3, 4))
    if rng.random() < 0.4:
        angle, height = rng.normal(0, 0.05), rng.uniform(0.6, 1.4) * size
        sprites = walker(rng, poses, times * rng.uniform(0.15, 0.5), height, photos)
    else:
        length, breadth = rng.uniform(0.3, 0.9, 2) * size
        angle, sprites = rng.uniform(0, 7), [Sprite(blob(rng, length, breadth, photos), poses)]
    travel = object_path(rng, times, speed * heading(angle), 0, log_uniform(rng, 0.005, 0.06))[:, :2, 2]
    return Layout(texture(rng, 3 * size, 3 * size, photos), shake @ translation(travel), sprites)


def _walkers(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """Upright figures, the nearer ones larger and lower, mostly before a fixed camera."""
    fixed = translation(np.zeros((len(times), 2)))
    camera = fixed if rng.random() < 0.6 else trajectories.gliding_path(rng, times, size / 512)
    usual, sprites = log_uniform(rng, 0.12, 0.9) * size, []
    for row in np.sort(rng.uniform(-0.35, 0.35, rng.integers(1, 3 + int(0.5 * size / usual)))):
        height, cadence = usual * (1 + row), log_uniform(rng, 0.15, 0.6)
        velocity = 0.2 * height * cadence * heading(rng.normal(0, 0.25))
        route = translation(object_path(rng, times, velocity, 0, log_uniform(rng, 0.005, 0.1))[:, :2, 2])
        facing = np.diag([rng.choice([-1, 1]), 1, 1])
        poses = camera @ placed(np.array([rng.uniform(-0.4, 0.4), row]) * size, 0) @ facing @ route
        sprites += walker(rng, poses, times * cadence + rng.uniform(0, 7), height, photos)
    draw = ground if rng.random() < 0.5 else texture
    return Layout(draw(rng, 3 * size, 3 * size, photos), camera, sprites)


def _forward(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A road that expands from a focus on the horizon, which may lie outside the frame."""
    focus = np.array([rng.normal(0, 0.45), rng.uniform(-1.1, 0.15)]) * size
    drop = size / 2 - focus[1]  # from the horizon to the frame's foot, where the depth is 1
    rate = min(0.1, log_uniform(rng, 0.008, 0.1) * size / np.hypot(drop, abs(focus[0]) + size / 2))
    travel = rate * (times + rng.normal(0, 0.005) * times**2) * rng.choice([1, -1], p=[0.9, 0.1])
    shake = hand_shake(rng, len(times), rng.choice([0, 1]) * log_uniform(rng, 0.1, 1.5))
    view, length = shake @ placed(focus, 0), drop * rng.uniform(0.5, 1.2)
    plane = np.array([[rng.uniform(1.5, 3), 0, 0], [0, 0, drop], [0, 1 / length, 1]])
    across = rng.uniform(-1, 1) * size / 2 + times * rng.normal(0, 0.1 * rate * length)
    poses = view @ plane @ translation(np.stack([across, -travel * length], 1))

    # The sky reaches a little below the horizon, to hide where the road aliases.
    sky = (texture(rng, 2 * size, 3 * size, photos) - 128) * log_uniform(rng, 0.05, 1) + rng.uniform(110, 200)
    above = placed(np.array([0, focus[1] + 0.12 * drop - size / FINE]), 0)
    sprites = [Sprite(np.dstack([sky, np.ones_like(sky)]).astype(np.float32), shake @ above)]
    for start in np.sort(rng.uniform(1.3, 5, rng.integers(6)))[::-1]:
        closing = rng.choice([1, 1, rng.normal(0, 0.3)])  # it stands by the road, or drives along
        zoom = start / np.maximum(start - closing * travel, 0.3)
        width, height = rng.uniform(0.3, 1, 2) * drop / start
        spot = placed(
            np.array([rng.choice([-1, 1]) * rng.uniform(1, 3) * width, drop / start - height / 2]), 0
        )
        growth = similarity(np.zeros((len(times), 2)), 0 * times, zoom)
        sprites.append(Sprite(blob(rng, width, height, photos), view @ growth @ spot))
    if rng.random() < 0.25:
        foot = placed(np.array([0, rng.uniform(0.5, 0.6) * size]), 0).repeat(len(times), 0)
        sprites.append(Sprite(blob(rng, 1.6 * size, 0.5 * size, photos), foot))
    return Layout(road(rng, 3 * size, photos), poses, sprites, cv2.BORDER_WRAP)


def _held_out(rng: Generator, times: np.ndarray, size: int, photos: Photos) -> Layout:
    """A crowd on marble, under a looping or a fixed camera."""
    camera = trajectories.looping_path(rng, times, size / 256 * (rng.random() < 0.6))
    sprites = [sprite._replace(poses=camera @ sprite.poses) for sprite in crowd(rng, times, size, photos)]
    return Layout(marble(rng, 3 * size, 3 * size), camera, sprites)


def _flat(
    rng: Generator, times: np.ndarray, size: int, photos: Photos, camera: np.ndarray, *, busy: float
) -> Layout:
    """A backdrop that faces the camera, with a crowd on it in a share `busy` of the scenes."""
    objects = crowd(rng, times, size, photos) if rng.random() < busy else []
    draw = ground if objects and rng.random() < 0.55 else texture
    backdrop = draw(rng, 3 * size, 3 * size, photos) * float(rng.random() < 0.96 or not objects)
    return Layout(backdrop, camera, [sprite._replace(poses=camera @ sprite.poses) for sprite in objects])


def _unsteady(rng: Generator, times: np.ndarray) -> np.ndarray:
    return hand_shake(rng, len(times), rng.choice([0, 1]) * log_uniform(rng, 0.2, 4))


LAYOUTS: dict[str, Callable[[Generator, np.ndarray, int, Photos], Layout]] = {
    "traffic": _traffic,
    "walkers": _walkers,
    "rigid": _rigid,
    "gliding": _gliding,
    "shake": _shake,
    "jolt": _jolt,
    "drift": _drift,
    "pan": _pan,
    "parallax": _parallax,
    "tracking": _tracking,
    "forward": _forward,
    "held_out": _held_out,
}
