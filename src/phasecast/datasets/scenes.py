"""Layered scenes with true motion: a backdrop, objects that hide one another, and a camera."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from phasecast.datasets.degradations import add_bars, as_bytes, compress_clip, photograph, relight
from phasecast.datasets.layouts import LAYOUTS
from phasecast.datasets.microscopy import beads
from phasecast.datasets.rendering import motion_blur, render, ripple
from phasecast.datasets.sprites import overlay
from phasecast.datasets.trajectories import clock

SHARES = {
    "traffic": 0.38,
    "walkers": 0.06,
    "rigid": 0.08,
    "gliding": 0.08,
    "shake": 0.06,
    "jolt": 0.05,
    "drift": 0.03,
    "pan": 0.03,
    "parallax": 0.06,
    "tracking": 0.05,
    "forward": 0.08,
    "beads": 0.04,
}
"""How often each kind of scene is drawn for training."""


class Scene(NamedTuple):
    frames: np.ndarray
    """`(time, height, width)`, grey uint8."""
    shifts: np.ndarray
    """`(time, height, width, 2)`, float32: how far each pixel has come since the frame before."""

    def _repr_html_(self) -> str:
        from phasecast.viz.notebook import scene_html

        return scene_html(self.frames, self.shifts)


def generate_scene(
    seed: int,
    index: int,
    *,
    size: int = 128,
    frames: int = 20,
    photos: Sequence[np.ndarray] = (),
    held_out: bool = False,
) -> Scene:
    """Draw a square scene with an even `size`. Half of its textures come from the grey `photos`, if any.

    A `held_out` scene is for validation: no other has its marbled backdrop or its looping camera.
    """
    rng = np.random.default_rng([seed, index, held_out])
    kind = "held_out" if held_out else str(rng.choice(list(SHARES), p=list(SHARES.values())))
    return draw_scene(rng, kind, size, frames, photos)


def draw_scene(rng: Generator, kind: str, size: int, frames: int, photos: Sequence[np.ndarray]) -> Scene:
    """Lay out a scene of one kind, render it, and degrade it as a camera would."""
    rigid = kind == "rigid"
    times = np.arange(frames + 1.0) - frames // 3 if rigid or kind == "beads" else clock(rng, frames + 1)
    if kind == "beads":
        return Scene(*beads(rng, times, size))
    layout = LAYOUTS[kind](rng, times, size, photos)
    captions = rng.choice(4, p=[0.7, 0.18, 0.07, 0.05])
    layout.sprites.extend(overlay(rng, frames + 1, size, photos) for _ in range(captions))
    pictures, shifts = render(layout, size)
    if not rigid and rng.random() < 0.07:
        ripple(rng, pictures, shifts)
    if kind not in ("rigid", "traffic") and rng.random() < 0.4:
        motion_blur(pictures, shifts, rng.uniform(0.15, 0.5))
    if rng.random() < (0.8 if rigid else 0.02):
        clip = as_bytes(pictures)
    else:
        relight(rng, pictures)
        clip = photograph(rng, pictures)
        clip = compress_clip(rng, clip) if rng.random() < 0.8 else clip
    if rng.random() < (0.03 if kind == "traffic" else 0.12):
        add_bars(rng, clip, shifts)
    return Scene(clip, shifts)
