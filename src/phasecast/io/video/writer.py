"""Encode frames as a video that browsers play."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from phasecast.errors import InputError
from phasecast.io.clip import Clip, Colour
from phasecast.io.hdr import BT2020
from phasecast.io.pixels import as_picture
from phasecast.io.video.conversion import to_yuv
from phasecast.io.video.stream import as_fraction, file_url

MUXERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".avi": "avi"}
# Close to transparent: a forecast is short, and its faults should be its own.
ENCODER_OPTIONS = {
    "libx264": {"crf": "16", "preset": "fast"},
    "libvpx-vp9": {"crf": "18", "b": "0", "cpu-used": "4", "row-mt": "1"},
}
DEFAULT_COLOUR = Colour(matrix=1, primaries=1, transfer=1, full_range=False)
# An unspecified matrix (2) is read as BT.601. Written so and left unspecified, it looks as the input did
# whatever a player assumes.
MATRICES = {
    1: Colorspace.ITU709,
    2: Colorspace.ITU601,
    4: Colorspace.FCC,
    5: Colorspace.ITU601,
    6: Colorspace.ITU601,
    7: Colorspace.SMPTE240M,
    9: Colorspace.BT2020,
}


def write_video(
    path: Path, frames: Iterator[np.ndarray], *, muxer: str, rate: Fraction, like: Clip | None
) -> None:
    """Encode at least one frame, with the pixel aspect and colour of `like`."""
    pictures = map(as_picture, frames)
    first = next(pictures)
    colour = (like.colour if like is not None else None) or DEFAULT_COLOUR
    if colour.matrix not in MATRICES:  # RGB, say: its primaries and its curve still hold
        colour = colour._replace(matrix=BT2020 if colour.primaries == BT2020 else 1, full_range=False)
    options = {"movflags": "+faststart"} if muxer in ("mp4", "mov") else {}
    with av.open(file_url(path), "w", format=muxer, container_options=options) as container:
        stream = _add_stream(container, first, rate)
        _tag(stream, colour, Fraction(1) if like is None else like.pixel_aspect)
        _start(container, stream)
        reformatter = VideoReformatter()
        for number, picture in enumerate(chain([first], pictures)):
            frame = to_yuv(reformatter, picture, stream.codec_context, MATRICES[colour.matrix])
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def _add_stream(container: OutputContainer, picture: np.ndarray, rate: Fraction) -> av.VideoStream:
    """Use H.264, or VP9 where browsers would not play that: at odd sizes, for which H.264 needs 4:4:4."""
    height, width = picture.shape[:2]
    odd, deep, muxer = bool(height % 2 or width % 2), picture.dtype == np.uint16, container.format.name
    vp9 = muxer == "webm" or (odd and not deep and muxer == "mp4")
    codec = "libvpx-vp9" if vp9 else "libx264"
    stream = container.add_stream(codec, rate=rate, options=dict(ENCODER_OPTIONS[codec]))
    assert isinstance(stream, av.VideoStream)
    encoder = stream.codec_context
    encoder.height, encoder.width = height, width
    # PyAV's VP9 encoder is built for 8 bits only.
    encoder.pix_fmt = "yuv420p" if vp9 else ("yuv444p" if odd else "yuv420p") + ("10le" if deep else "")
    encoder.thread_type = "AUTO"
    return stream


def _tag(stream: av.VideoStream, colour: Colour, pixel_aspect: Fraction) -> None:
    encoder = stream.codec_context
    encoder.colorspace = colour.matrix
    encoder.color_primaries = colour.primaries
    encoder.color_trc = colour.transfer
    encoder.color_range = ColorRange.JPEG if colour.full_range else ColorRange.MPEG
    encoder.sample_aspect_ratio = pixel_aspect


def _start(container: OutputContainer, stream: av.VideoStream) -> None:
    encoder = stream.codec_context
    try:
        encoder.open()
    except av.FFmpegError as error:
        raise InputError(
            f"{container.format.name} video cannot hold frames of {encoder.width}x{encoder.height} at "
            f"{as_fraction(encoder.framerate)} a second ({error.strerror}); write them to .npy or a folder"
        ) from error
    container.start_encoding()
