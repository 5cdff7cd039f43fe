"""Animated pictures: GIF, APNG and WebP. GIF is written by `gif`."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from PIL import Image

from phasecast.errors import InputError
from phasecast.io.clip import Source
from phasecast.io.images import flatten, flatten_deep, open_image, png_pixels, read_images
from phasecast.io.pixels import as_picture, as_video_frame, in_eight_bits
from phasecast.io.timing import recover_timing
from phasecast.io.video.stream import file_url

# Browsers show a frame whose delay is this short or shorter for the default time instead.
IGNORED_MS, DEFAULT_MS = 10, 100
TICK_MS = {"GIF": 10, "PNG": 1, "WEBP": 1}
FASTEST_RATE, SLOWEST_RATE = Fraction(90), Fraction(1, 600)  # what browsers honour, and what a delay holds
# The muxer, its option to loop for ever, the encoder, what makes that lossless, and its pixel format.
ENCODINGS: dict[str, tuple[str, str, str, dict[str, str], str]] = {
    ".apng": ("apng", "plays", "apng", {}, "rgb24"),
    ".webp": ("webp", "loop", "libwebp_anim", {"lossless": "1"}, "bgra"),
}


def read_animation(path: Path) -> Source:
    """Open a GIF, PNG or WebP file as frames that are timed as a browser plays them, or as a still."""
    with open_image(path) as image:
        if image.format != "GIF" and not getattr(image, "is_animated", False):
            return read_images(path, [path])
        size, tick = image.size, TICK_MS[str(image.format)]
        first = int(image.info.get("default_image", 0))  # an APNG's poster, which is not played
        delays = [_delay_ms(image, index) for index in range(first, getattr(image, "n_frames", 1))]
        grey, deep = png_pixels(path) if image.format == "PNG" else (False, False)
        image.load()
        if image.size != size:
            raise InputError(f"{path} is damaged: a frame lies outside its {size[0]}x{size[1]} canvas")
    seconds, rate = np.cumsum([0, *delays[:-1]]) / 1000, Fraction(1000 / delays[0]).limit_denominator(10**5)
    timing = recover_timing(seconds, tick=tick / 1000, rates=[rate])
    shape = (len(delays), *size[::-1], *(() if grey and deep else (3,)))
    decode = partial(_decode_deep, path, grey) if deep else partial(_decode, path, first)
    return Source(path, shape, np.dtype(np.uint16 if deep else np.uint8), decode, timing)


def write_animation(path: Path, frames: Iterator[np.ndarray], *, suffix: str, rate: Fraction) -> None:
    """Write a looping APNG or WebP, which is lossless in 8 bits."""
    muxer, loop, codec, options, pixels = ENCODINGS[suffix]
    pictures = (as_video_frame(in_eight_bits(as_picture(frame))) for frame in frames)
    first, rate = next(pictures), min(max(rate, SLOWEST_RATE), FASTEST_RATE)
    with av.open(file_url(path), "w", format=muxer, container_options={loop: "0"}) as container:
        stream = container.add_stream(codec, rate=rate, options=dict(options))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, pixels
        for number, picture in enumerate(chain([first], pictures)):
            picture.pts = number
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


def _delay_ms(image: Image.Image, index: int) -> float:
    image.seek(index)
    if image.format == "WEBP":
        image.load()  # only decoding tells the delay
    delay = float(image.info.get("duration", 0))
    return delay if delay > IGNORED_MS else DEFAULT_MS


def _decode(path: Path, first: int, start: int, stop: int) -> Iterator[np.ndarray]:
    with open_image(path) as image:
        for index in range(start, stop):
            image.seek(first + index)
            yield flatten(image)


def _decode_deep(path: Path, grey: bool, start: int, stop: int) -> Iterator[np.ndarray]:
    """Decode an APNG with FFmpeg, because Pillow cuts 16-bit colour to 8 bits."""
    with av.open(file_url(path), format="apng") as container:
        frames = islice(container.decode(video=0), start, None)
        for number in range(start, stop):
            try:
                frame = next(frames)
            except (av.FFmpegError, StopIteration) as error:
                raise InputError(
                    f"{path} is damaged by frame {number}, or blends 16-bit frames by their alpha; "
                    "save whole frames"
                ) from error
            yield flatten_deep(frame, grey=grey)
