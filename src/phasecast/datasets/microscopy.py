"""Beads under a microscope: sparse, dim, and slow."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from phasecast.datasets.degradations import as_bytes
from phasecast.datasets.textures import log_uniform
from phasecast.datasets.trajectories import heading


def beads(rng: Generator, times: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return frames with Poisson noise, and shifts: a bead's own near it, and the common drift elsewhere."""
    count = 3 + int(log_uniform(rng, 6, 120) * (size / 256) ** 2)
    sigmas = log_uniform(rng, 0.9, 5) * rng.uniform(0.8, 1.3, count)
    peaks = log_uniform(rng, 50, 230) * rng.uniform(0.4, 1, count)
    drift = times[:, None] * heading(rng.uniform(0, 7)) * log_uniform(rng, 0.03, 1)
    diffusion = rng.choice([0, 1]) * log_uniform(rng, 0.05, 1.5)
    places = rng.uniform(0, size, (count, 2)) + drift[:, None]
    places += rng.normal(0, diffusion, places.shape).cumsum(0)
    fading = np.exp(-rng.choice([0, 1]) * log_uniform(rng, 0.002, 0.04) * (times - times[0]))
    dark, photons = rng.uniform(2, 25), log_uniform(rng, 0.3, 10)

    frames = np.empty((len(times) - 1, size, size), np.uint8)
    shifts = np.empty((*frames.shape, 2), np.float32)
    for t, (before, now) in enumerate(pairwise(places)):
        across, down = np.exp(-0.5 * ((np.arange(size) - now.T[..., None]) / sigmas[:, None]) ** 2)
        light = dark + fading[t] * (down.T * peaks) @ across
        frames[t] = as_bytes(rng.poisson(light * photons) / photons)
        shifts[t] = drift[t + 1] - drift[t]
        if diffusion:
            for bead, reach in enumerate(2.5 * sigmas):
                x, y = (slice(max(0, round(at - reach)), max(0, round(at + reach) + 1)) for at in now[bead])
                shifts[t, y, x] = now[bead] - before[bead]
    return frames, shifts
