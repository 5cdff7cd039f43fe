from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture(scope="session")
def panning():
    """Return a function that makes `count` different RGB frames of a smooth texture sliding left."""

    def frames(count, height=32, width=48):
        y, x = np.mgrid[:height, : width + count]
        planes = [np.sin(x / 5 + y / 7), np.sin(x / 9 - y / 4), np.cos(x / 13 + y / 11)]
        texture = (128 + 90 * np.stack(planes, axis=-1)).astype(np.uint8)
        return np.stack([texture[:, start : start + width] for start in range(count)])

    return frames


@pytest.fixture(scope="session")
def encode():
    """Return a function that writes a video with PyAV alone. `setup` gets the stream before it opens."""

    def video(
        path, frames, codec="libx264", *, rate=25, pts=None, options=None, muxing=None, setup=None, **settings
    ):
        if isinstance(frames, np.ndarray):
            frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(frame)) for frame in frames]
        with av.open(str(path), "w", container_options=muxing or {}) as container:
            stream = container.add_stream(codec, rate=rate, options=options or {})
            stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
            for name, value in ({"pix_fmt": "yuv420p", "time_base": 1 / Fraction(rate)} | settings).items():
                setattr(stream.codec_context, name, value)
            if setup:
                setup(stream)
            for stamp, frame in zip(pts or range(len(frames)), frames, strict=True):
                frame.pts = stamp
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return video
