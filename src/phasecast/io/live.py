"""Frames from a pipe as they arrive, and into one as they are made."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from io import BufferedIOBase
from itertools import chain, count, tee
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np

from phasecast.errors import InputError
from phasecast.io.clip import Clip, Colour, Source
from phasecast.io.hdr import tone_map
from phasecast.io.limits import check_frame_size
from phasecast.io.pixels import as_picture, as_video_frame
from phasecast.io.timing import Timing
from phasecast.io.video.reader import Display
from phasecast.io.video.stream import as_fraction, open_stream, packets
from phasecast.io.writing import output_rate, video_rate

NAME = Path("standard input")
STANDARD_INPUT = Path("/dev/stdin")  # the file behind a redirection, which no output may replace
# FFmpeg's names for raw pixels, with their dtype and channels.
RAW_PIXELS: dict[str, tuple[str, tuple[int, ...]]] = {
    "rgb24": ("u1", (3,)),
    "bgr24": ("u1", (3,)),
    "gray": ("u1", ()),
    "rgb48le": ("<u2", (3,)),
    "gray16le": ("<u2", ()),
    "grayf32le": ("<f4", ()),
}


class RawFormat(NamedTuple):
    """Frames that are bare pixels, one of `RAW_PIXELS`, row by row from the top."""

    width: int
    height: int
    pixels: str

    def swapped(self, frame: np.ndarray) -> np.ndarray:
        """Return a frame in the pipe's order of channels as RGB, or the other way round."""
        return frame[..., ::-1] if self.pixels.startswith("bgr") else frame


class Feed(NamedTuple):
    """`frames` with their seconds, if they have any; and the first as a clip, for outputs to be `like`."""

    frames: Iterator[tuple[np.ndarray, float | None]]
    like: Clip


@contextmanager
def open_feed(pipe: BufferedIOBase, raw: RawFormat | None = None) -> Iterator[Feed]:
    """Wait for the first frame of a video stream, or of `raw` frames."""
    if raw is not None:
        yield _feed((frame, None) for frame in _raw_frames(pipe, raw))
        return
    with _Reader(pipe) as reader, closing(_decoded(reader)) as decoded:
        if (start := next(decoded, None)) is None:
            raise InputError(f"{NAME} has no frame that can be decoded; an MP4 file must be given by name")
        stream, first = start
        rate = as_fraction(stream.guessed_rate or stream.average_rate)
        display = Display(NAME, first, stream.sample_aspect_ratio)
        shown, timed = tee(chain([first], (frame for _, frame in decoded)))
        frames = zip(display.pictures(shown), _seconds(timed, rate), strict=True)
        yield _feed(frames, rate, display.pixel_aspect, display.colour)


def send_raw(pipe: BinaryIO, frames: Iterable[np.ndarray], raw: RawFormat) -> None:
    for frame in frames:
        pipe.write(raw.swapped(frame).astype(RAW_PIXELS[raw.pixels][0], copy=False).tobytes())
        pipe.flush()


def send_video(pipe: BinaryIO, frames: Iterable[np.ndarray], *, like: Clip) -> None:
    """Send uncompressed frames in a NUT stream, which FFmpeg reads with no option."""
    pictures = (as_video_frame(as_picture(tone_map(frame, like.colour))) for frame in frames)
    if (first := next(pictures, None)) is None:
        return
    muxed = _Muxed()
    with av.open(
        muxed, "w", format="nut", container_options={"flush_packets": "1", "write_index": "0"}
    ) as nut:
        stream = nut.add_stream("rawvideo", rate=video_rate(output_rate(None, like)))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
        encoder.sample_aspect_ratio = like.pixel_aspect
        for number, picture in enumerate(chain([first], pictures)):
            picture.pts = number
            nut.mux(stream.encode(picture))
            muxed.pass_on(pipe)


class _Reader:
    """Gives FFmpeg whatever has arrived. Ctrl-C cannot pass through FFmpeg, so it is raised after."""

    def __init__(self, pipe: BufferedIOBase) -> None:
        self._pipe, self._interrupted = pipe, False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._interrupted else self._pipe.read1(size)
        except KeyboardInterrupt:
            self._interrupted = True
            return b""

    def check(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt

    def __enter__(self) -> "_Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.check()


class _Muxed:
    """Holds FFmpeg's output, so that waiting on a pipe, and its breaking, happen outside FFmpeg."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._chunks.append(data)

    def pass_on(self, pipe: BinaryIO) -> None:
        pipe.writelines(self._chunks)
        pipe.flush()
        self._chunks.clear()


def _feed(
    frames: Iterator[tuple[np.ndarray, float | None]],
    rate: Fraction | None = None,
    pixel_aspect: Fraction = Fraction(1),
    colour: Colour | None = None,
) -> Feed:
    if (first := next(frames, None)) is None:
        raise InputError(f"{NAME} is empty (0 bytes)")
    frame, timing = first[0], Timing(np.zeros(1), rate) if rate else None
    shape, files = (1, *frame.shape), (STANDARD_INPUT,)
    source = Source(NAME, shape, frame.dtype, lambda *_: iter([frame]), timing, pixel_aspect, colour, files)
    return Feed(chain([first], frames), Clip(source))


def _raw_frames(pipe: BufferedIOBase, raw: RawFormat) -> Iterator[np.ndarray]:
    check_frame_size(NAME, height=raw.height, width=raw.width)
    dtype, channels = RAW_PIXELS[raw.pixels]
    for number in count():
        frame = np.empty((raw.height, raw.width, *channels), dtype)
        if not (size := pipe.readinto(frame.data.cast("B"))):
            return
        if size < frame.nbytes:
            raise InputError(
                f"{NAME} ends {size:,} bytes into frame {number}, but {raw.width}x{raw.height} in "
                f"{raw.pixels} takes {frame.nbytes:,}; check --raw and --pixels"
            )
        yield raw.swapped(frame)


def _decoded(reader: _Reader) -> Generator[tuple[av.VideoStream, av.VideoFrame]]:
    """The stream is opened in here, so that its faults, and none of an output's, count as its damage."""
    with open_stream(NAME, reader) as stream:
        for packet in chain(packets(stream), [None]):
            reader.check()
            yield from ((stream, frame) for frame in stream.decode(packet))


def _seconds(frames: Iterator[av.VideoFrame], rate: Fraction | None) -> Iterator[float]:
    """Yield increasing times: a frame whose stamp is missing or goes back comes one step after the last."""
    step, now, last = float(1 / (rate or 1)), 0.0, None
    for frame in frames:
        stamp = frame.time
        now += stamp - last if stamp is not None and last is not None and stamp > last else step
        last = stamp
        yield now
