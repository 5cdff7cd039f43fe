"""The solar system (Mosbach and Behnke 2021, section 4.1): bodies that circle others, one to a channel."""

import math

import numpy as np
from numpy.random import Generator

SIDE = 64
HORIZON = 10
_MARGIN = 6  # pixels between any centre and the border, at the least
_ROOM = SIDE - 1 - 2 * _MARGIN
_ONE_ROOT = 0.75  # the share of scenes; the others have from two roots to nothing but roots
_MOON_RADIUS, _MOON_RATE = 0.55, 1.8  # of a planet's, for each level further down


class SolarSet:
    """The paper's 10,000 sequences, split 70/10/20 by index. Each is drawn when it is asked for."""

    training, validation, test = range(7000), range(7000, 8000), range(8000, 10_000)

    def __init__(self, bodies: int, *, seed: int = 0) -> None:
        self.context, self.fingerprint = context_frames(bodies), f"solar_{bodies}"
        self._bodies, self._seed = bodies, seed

    def __len__(self) -> int:
        return self.test.stop

    def __getitem__(self, index: int) -> dict[str, np.ndarray]:
        index = range(len(self))[index]
        test = index in self.test
        rng = np.random.default_rng([self._seed, test, index - test * self.test.start])
        return draw_solar(rng, self._bodies, self.context + HORIZON)

    def frames(self, index: int) -> np.ndarray:
        return self[index]["frames"]


def context_frames(bodies: int) -> int:
    return 5 if bodies <= 3 else 10


def draw_solar(rng: Generator, bodies: int, frames: int) -> dict[str, np.ndarray]:
    """Draw `frames` (T, H, W, K), each body's `parents` or -1, and its `tracks` (T, K, 2) in `(x, y)`."""
    parents, tracks = _system(rng, bodies, frames)
    order = rng.permutation(bodies)
    parents, tracks = np.append(order.argsort(), -1)[parents[order]], tracks[:, order]
    profiles = np.exp(-0.5 * ((np.arange(SIDE) - tracks[..., None]) / rng.uniform(1, 2, (bodies, 1, 1))) ** 2)
    across, down = np.where(profiles > 1e-12, profiles, 0).astype(np.float32).transpose(2, 0, 3, 1)
    return {"frames": down[:, :, None] * across[:, None], "parents": parents, "tracks": tracks}


def _system(rng: Generator, bodies: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Grow each root's family a body at a time, as long as it fits the frame, and only then place it.

    Drawing whole scenes until one fits would take a time that is exponential in the number of bodies.
    """
    roots = 1 if bodies == 1 or rng.random() < _ONE_ROOT else int(rng.integers(2, bodies + 1))
    time, parents, depths = np.arange(frames)[:, None], np.full(bodies, -1), np.zeros(bodies)
    families = np.where(np.arange(bodies) < roots, np.arange(bodies), -1)
    tracks = time[..., None] * rng.uniform(-1, 1, (bodies, 2)) * min(1, 20 / frames)
    for body in range(roots, bodies):
        while families[body] < 0 or np.ptp(tracks[:, families == families[body]], (0, 1)).max() > _ROOM:
            parents[body] = parent = rng.integers(body)
            depths[body], families[body] = depths[parent] + 1, families[parent]
            tracks[:, body] = tracks[:, parent] + _orbit(rng, depths[parent], time)
    for root in range(roots):
        family = tracks[:, families == root]
        shift = rng.uniform(_MARGIN - family.min((0, 1)), _MARGIN + _ROOM - family.max((0, 1)))
        tracks[:, families == root] += shift
    return parents, tracks


def _orbit(rng: Generator, depth: float, time: np.ndarray) -> np.ndarray:
    radius = rng.uniform(9, 14) * _MOON_RADIUS**depth
    rate = rng.choice([-1, 1]) * rng.uniform(0.15, 0.35) * _MOON_RATE**depth
    angle = rng.uniform(0, math.tau) + rate * time
    return radius * np.hstack([np.cos(angle), np.sin(angle)])
