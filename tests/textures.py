"""Textures that pan by exact fractions of a pixel, cut from a larger picture so that nothing wraps."""

import numpy as np

SIDE = 512


def panning(times, velocity, *, blur=1.5, size=(120, 160), seed=0):
    """Return float32 frames of Gaussian-blurred noise round 0.5 that moves by `velocity` (dx, dy) a step."""
    fy, fx = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=(SIDE, SIDE)))
    spectrum *= np.exp(-2 * (np.pi * blur) ** 2 * (fx**2 + fy**2))
    spectrum *= 0.12 / np.fft.irfft2(spectrum).std()
    ramp = -2j * np.pi * (fx * velocity[0] + fy * velocity[1])
    frames = [np.fft.irfft2(spectrum * np.exp(ramp * t))[: size[0], : size[1]] for t in times]
    return (0.5 + np.stack(frames)).astype(np.float32)


def as_bytes(frames):
    return np.rint(255 * frames.clip(0, 1)).astype(np.uint8)


def psnr(a, b):
    return -10 * np.log10(np.mean((a - b) ** 2) + 1e-12)
