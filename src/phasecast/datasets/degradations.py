"""What light, lenses, sensors and codecs do to a grey clip."""

from fractions import Fraction
from statistics import NormalDist

import av
import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets.textures import log_uniform, smooth_noise

_NORMAL = np.array([NormalDist().inv_cdf((rank + 0.5) / 256) for rank in range(256)], np.float32)
"""Quantiles that turn random bytes into Gaussian noise, several times as quickly as drawing it."""


def relight(rng: Generator, frames: np.ndarray) -> None:
    """At times, change the gain and offset of float frames, or pass soft shadows over them."""
    count, size = len(frames), frames.shape[1]
    t = np.arange(count)
    trends: list[np.ndarray] = [
        0.0 * t,
        np.cumsum(rng.normal(0, log_uniform(rng, 1e-3, 1e-2), count)),  # drift
        (t >= rng.integers(count)) * rng.choice([-1, 1]) * log_uniform(rng, 0.04, 0.5),  # a step
        np.sin(t * rng.uniform(0.5, 3.1) + rng.uniform(0, 7)) * log_uniform(rng, 0.01, 0.1),  # mains flicker
        rng.standard_normal(count) * log_uniform(rng, 0.005, 0.05),  # random flicker
        (t - count / 3) * rng.choice([-1, -1, 1]) * log_uniform(rng, 0.003, 0.04),  # a fade
    ]
    trend = trends[rng.choice(6, p=[0.7, 0.11, 0.07, 0.03, 0.02, 0.07])]
    if rng.random() < 0.07:
        cloud = smooth_noise(rng, 2 * size, 2 * size, size * rng.uniform(0.2, 0.8))
        light = 1 - (cloud * rng.uniform(0.5, 2)).clip(0, 1) * rng.uniform(0.15, 0.5)
        velocity = rng.normal(0, log_uniform(rng, 0.002, 0.015) * size, 2)
        for moment, frame in enumerate(frames):
            x, y = size + velocity * (moment - count / 2)
            frame *= cv2.getRectSubPix(light, (size, size), (x, y))
    if trend.any():
        pivot = float(rng.choice([0, 1]) * rng.uniform(-100, 255))  # the level that stays as it is
        gains = np.exp(trend).astype(np.float32)[:, None, None]
        frames *= gains
        frames += pivot * (1 - gains)


def photograph(rng: Generator, frames: np.ndarray) -> np.ndarray:
    """Blur or sharpen float frames, add noise, and return them as bytes."""
    sigma, amount = rng.uniform(0.5, 1.3), float(rng.choice([0, 0, 1, 1, -0.8]))
    noise = _NORMAL * (log_uniform(rng, 0.2, 4) if rng.random() < 0.92 else log_uniform(rng, 5, 25))
    for frame in frames:
        if amount:
            cv2.addWeighted(frame, 1 - amount, cv2.GaussianBlur(frame, (7, 7), sigma), amount, 0, frame)
        frame += cv2.LUT(np.frombuffer(rng.bytes(frame.size), np.uint8).reshape(frame.shape), noise)
    return as_bytes(frames)


def add_bars(rng: Generator, frames: np.ndarray, shifts: np.ndarray) -> None:
    """Cover one side, or two opposite ones, with a flat letterbox or pillarbox bar that stays put."""
    width = min(int(rng.integers(4, 41)), frames.shape[1] // 4)
    level, upright = rng.choice([0, 0, 16, int(rng.integers(256))]), rng.random() < 0.4
    for side in [slice(width), slice(frames.shape[1] - width, None)][:: rng.choice([1, 1, 2, -2])]:
        bar = np.s_[:, :, side] if upright else np.s_[:, side]
        frames[bar], shifts[bar] = level, 0


def as_bytes(frames: np.ndarray) -> np.ndarray:
    return np.rint(frames.clip(0, 255)).astype(np.uint8)


def compress_clip(rng: Generator, frames: np.ndarray) -> np.ndarray:
    """Pass grey frames with even sides through H.264 or MPEG-4 at a random quality."""
    if rng.random() < 0.75:
        name, options = "libx264", {"crf": str(rng.integers(17, 34)), "preset": "veryfast"}
        options["x264-params"] = "cpu-independent=1"  # or its output varies from run to run
    else:
        step = str(rng.integers(2, 10))
        name, options = "mpeg4", {"qmin": step, "qmax": step}
    options |= {"g": str(rng.choice([12, 250, 250])), "bf": str(rng.choice([0, 2])), "threads": "1"}
    encoder = av.CodecContext.create(name, "w")
    decoder = av.CodecContext.create("h264" if name == "libx264" else name, "r")
    assert isinstance(encoder, av.VideoCodecContext)
    assert isinstance(decoder, av.VideoCodecContext)
    height, width = frames.shape[1:]
    encoder.height, encoder.width, encoder.pix_fmt = height, width, "yuv420p"
    encoder.time_base, encoder.options, decoder.thread_count = Fraction(1, 25), dict(options), 1
    packets = []
    for index, frame in enumerate(frames):
        planes = np.vstack([frame, np.full((height // 2, width), 128, np.uint8)])
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        picture.pts = index
        packets += encoder.encode(picture)
    decoded = [
        picture for packet in [*packets, *encoder.encode(None), None] for picture in decoder.decode(packet)
    ]
    return np.stack([picture.to_ndarray()[:height] for picture in decoded])
