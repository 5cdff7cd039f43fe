"""What lenses, sensors and codecs do to a grey clip."""

from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.random import Generator

from phasecast.datasets.textures import log_uniform


def photograph(rng: Generator, frames: np.ndarray) -> np.ndarray:
    """Blur or sharpen float frames, let the exposure drift, add noise, and return them as bytes."""
    sigma, amount = rng.uniform(0.5, 1.3), rng.choice([0, 0, 1, 1, -0.8])
    gains = 1 + rng.normal(0, log_uniform(rng, 1e-3, 1e-2), len(frames)).cumsum() * (rng.random() < 0.2)
    noise = log_uniform(rng, 0.2, 4) * rng.choice([1, 4], p=[0.95, 0.05])
    for frame, gain in zip(frames, gains, strict=True):
        frame += float(amount) * (cv2.GaussianBlur(frame, (0, 0), sigma) - frame)
        frame *= float(gain)
        frame += float(noise) * rng.standard_normal(frame.shape, np.float32)
    return as_bytes(frames)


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
