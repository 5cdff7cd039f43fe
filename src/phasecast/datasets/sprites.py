"""The objects of a generated scene: vehicles, walkers, blobs and overlays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets.textures import log_uniform, patches, smooth_noise, texture
from phasecast.datasets.trajectories import heading, object_path, similarity

FINE = 2
"""Scenes are drawn this many times as large as their frames, and then shrunk."""


class Sprite(NamedTuple):
    picture: np.ndarray
    """Shade times alpha, and alpha, at `FINE` pixels to a frame's pixel."""
    poses: np.ndarray
    """For each frame, the matrix from an offset to the picture's centre to one to the frame's."""
    sheen: np.ndarray | None = None
    """Two patterns of light that the surface passes through, as on paint, glass or cloth."""
    pace: float = 0.0
    """How quickly it does, in radians a frame."""

    def at(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the picture's two planes as they look in frame `t`."""
        shade, alpha = cv2.split(self.picture)
        if self.sheen is not None:
            light = cv2.transform(self.sheen, np.array([[math.cos(self.pace * t), math.sin(self.pace * t)]]))
            cv2.accumulateProduct(light, alpha, shade)
        return shade, alpha


def crowd(rng: Generator, times: np.ndarray, size: int, photos: Sequence[np.ndarray]) -> list[Sprite]:
    """Return objects of one kind, back to front. In half the scenes they keep to two opposite directions."""
    unit = size / 192
    usual_length, usual_speed = log_uniform(rng, 12, 80) * unit, log_uniform(rng, 0.7, 11) * unit
    walkers, lanes, direction = rng.random() < 0.25, rng.random() < 0.5, rng.uniform(0, 7)
    unrest, depth = log_uniform(rng, 0.005, 0.25), rng.choice([0, 1]) * rng.normal(0, 0.003) / unit
    shutter, shadow = rng.choice([0, 1]) * rng.uniform(0, 0.7), rng.normal(0, 0.15, 2) * rng.choice([0, 1])
    shine, bending = rng.choice([0, 1, 1]) * log_uniform(rng, 4, 30), log_uniform(rng, 0.001, 0.015)
    sprites = []
    for _ in range(int(min(22, 1 + rng.uniform(0.5, 3) * size / usual_length))):
        length, speed = usual_length * log_uniform(rng, 0.5, 1.7), usual_speed * log_uniform(rng, 0.4, 1.6)
        speed = min(speed, 0.6 * length) * rng.choice([1, 0.15, 0], p=[0.85, 0.1, 0.05])
        sign = rng.choice([-1, 1])
        angle = direction + rng.normal(0, 0.1) if lanes else rng.uniform(0, 7)
        poses = object_path(rng, times, sign * speed * heading(angle), depth * sign * speed, unrest)
        poses = placed(rng.uniform(-0.55, 0.55, 2) * size, 0) @ poses @ placed(np.zeros(2), angle)
        poses[:, :2, :2] @= np.eye(2) + np.tanh(times / 12)[:, None, None] * rng.normal(
            0, 12 * bending, (2, 2)
        ).clip(-0.3, 0.3)
        body = blob(rng, length * (0.5 if walkers else 1), length * rng.uniform(0.35, 0.9), photos)
        body = cv2.blur(body, (1 + int(shutter * speed * FINE), 1))
        if shadow.any():
            dark = cv2.blur(body, (5, 5)) * np.array([0, 0.5], np.float32)
            sprites.append(Sprite(dark, placed(shadow * length, 0) @ poses))
        if walkers:
            sprites += _limbs(rng, times, poses, length, speed, photos)
        grain = log_uniform(rng, 3, 16)
        sheen = np.dstack([smooth_noise(rng, len(body), body.shape[1], grain) for _ in range(2)]) * float(
            shine
        )
        sprites.append(
            Sprite(body, poses, sheen if shine else None, min(1.2, log_uniform(rng, 0.02, 0.2) * speed))
        )
    return sprites


def walker(
    rng: Generator, poses: np.ndarray, phase: np.ndarray, height: float, photos: Sequence[np.ndarray]
) -> list[Sprite]:
    """Return a figure seen from the side, with its hip at `poses` and its stride at `phase` radians."""
    ones, swing = np.ones_like(phase), rng.uniform(0.3, 0.65)

    def joint(down: float | np.ndarray, angle: float | np.ndarray = 0.0) -> np.ndarray:
        return similarity(np.stack([0 * ones, down * height * ones], 1), angle * ones, ones)

    parts = (0.1, 0.3), (0.07, 0.36), (0.2, 0.42), (0.13, 0.15)
    leg, arm, trunk, head = (blob(rng, wide * height, tall * height, photos) for wide, tall in parts)
    hip = poses @ joint(-0.012 * np.cos(2 * phase))
    sides = []
    for stride in (phase, phase + np.pi):
        thigh = hip @ joint(0, swing * np.sin(stride))
        shin = thigh @ joint(0.24, swing * (1 + np.cos(stride - 0.8)) * 0.7)
        shoulder = hip @ joint(-0.32, -swing * np.sin(stride))
        limbs = (leg, thigh, 0.12), (leg, shin, 0.12), (arm, shoulder, 0.16)
        sides.append([Sprite(picture, pivot @ joint(down)) for picture, pivot, down in limbs])
    return [*sides[0], Sprite(trunk, hip @ joint(-0.17)), Sprite(head, hip @ joint(-0.43)), *sides[1]]


def overlay(rng: Generator, frames: int, size: int, photos: Sequence[np.ndarray]) -> Sprite:
    """Return a caption, a logo or a pole that stands still in front of everything."""
    kind, angle = rng.integers(3), 0.0
    if kind == 0:
        letters = np.zeros((40, 200), np.uint8)
        text = "".join(map(chr, rng.integers(48, 91, 9)))
        cv2.putText(letters, text, (4, 32), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
        zoom = rng.uniform(0.8, 2) * size / 192
        ink = cv2.resize(letters, None, fx=zoom, fy=zoom).astype(np.float32) / 255
        picture = np.dstack([ink * rng.uniform(150, 255), ink if rng.random() < 0.6 else np.ones_like(ink)])
    elif kind == 1:
        picture = blob(rng, rng.uniform(0.1, 0.4) * size, rng.uniform(0.1, 0.4) * size, photos)
    else:
        picture, angle = blob(rng, size, rng.uniform(2, 9), photos), rng.uniform(0, 7)
    return Sprite(picture, placed(rng.uniform(-0.4, 0.4, 2) * size, angle).repeat(frames, 0))


def blob(rng: Generator, length: float, breadth: float, photos: Sequence[np.ndarray]) -> np.ndarray:
    """Return a sprite's picture with a rough outline, between a box and an ellipse."""
    width, height = int(length * FINE) + 8, int(breadth * FINE) + 8
    shade = patches(rng, height, width) if rng.random() < 0.5 else texture(rng, height, width, photos)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], 1)
    outline = np.sign(outline) * np.abs(outline) ** rng.uniform(0.3, 1.1)
    outline *= 1 - rng.uniform(0, 0.3) * rng.random((24, 1))
    corners = outline * (width / 2 - 4, height / 2 - 4) + (width / 2, height / 2)
    alpha = cv2.fillPoly(np.zeros((height, width), np.float32), [corners.astype(np.int32)], 1.0)
    return np.dstack([shade * alpha, alpha]).astype(np.float32)


def _limbs(
    rng: Generator,
    times: np.ndarray,
    poses: np.ndarray,
    length: float,
    speed: float,
    photos: Sequence[np.ndarray],
) -> list[Sprite]:
    """Return two parts that swing to and fro along a walker's path."""
    limb = blob(rng, length * rng.uniform(0.2, 0.4), length * rng.uniform(0.3, 0.7), photos)
    swing = np.sin(times * min(0.9, speed / (0.3 * length)) + rng.uniform(0, 7))
    limbs = []
    for side in (-1, 1):
        offset = np.stack([side * swing * 0.3 * length, np.full_like(swing, rng.normal(0, 0.3) * length)], 1)
        limbs.append(
            Sprite(limb, poses @ similarity(offset, side * swing * rng.uniform(0, 0.5), np.ones_like(swing)))
        )
    return limbs


def placed(position: np.ndarray, angle: float) -> np.ndarray:
    return similarity(position[None], np.array([angle]), np.ones(1))
