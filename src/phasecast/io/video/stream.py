"""Open a file's video stream, and decode packets so that each frame tells which one it came from."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from phasecast.errors import InputError
from phasecast.io.foreign import READ, not_read
from phasecast.io.limits import MAX_PIXELS, check_frame_size

# FFmpeg would also follow playlists to other files, draw text files, and take one page of an image stack.
DEMUXERS = (
    "asf,avi,dhav,dv,flv,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,"
    "nut,obu,ogg,rm,wtv,yuv4mpegpipe"
)
# How a raw stream starts. FFmpeg also finds one inside any other format, and then loses some of its frames.
RAW_STARTS = dict.fromkeys(("mjpeg", "jpeg_pipe"), rb"\xff\xd8") | dict.fromkeys(
    ("h264", "hevc", "m4v", "mpegvideo"), rb"\0\0+\x01"
)
# Of video files, besides those that FFmpeg lists for the demuxers.
OTHER_EXTENSIONS = {"m1v", "m2v", "mpv", "vob", "ogv", "qt", "rmvb"}
STREAMS = "a stream such as NUT, Matroska or MPEG-TS, or raw frames with --raw"
# Of a live stream, looked at before the first frame: more delays the start, less may miss the frame rate.
LIVE_PROBE_MICROSECONDS = 200_000
ARTWORK = Disposition.attached_pic | Disposition.timed_thumbnails


def file_url(path: Path) -> str:
    """Return a name that FFmpeg cannot take for another protocol."""
    return f"file:{path.absolute()}"


def as_fraction(ratio: av.AVRational) -> Fraction:
    """Return a ratio of FFmpeg's as Python's own, or 0 if it is not set."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


@contextmanager
def open_stream(path: Path, pipe: Any = None) -> Iterator[av.VideoStream]:
    """Open the video stream that a player would show, and turn FFmpeg's errors into one line.

    With a `pipe`, anything that has `read`, `path` only names it, and frames come with the least delay.
    """
    with _open_container(path, pipe) as container:
        if pipe is None:
            _check_unwrapped(path, container.format.name)
        stream = _main_stream(path, container)
        check_frame_size(path, height=stream.codec_context.height, width=stream.codec_context.width)
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
        stream.codec_context.thread_type = "AUTO" if pipe is None else "SLICE"
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        try:
            yield stream
        except MemoryError:  # FFmpeg's is both kinds
            raise
        except av.FFmpegError as error:
            raise _undecodable(path, stream, error) from error


def container_of(stream: av.VideoStream) -> InputContainer:
    return cast(InputContainer, stream.container)


def packets(stream: av.VideoStream) -> Iterator[av.Packet]:
    """Yield the packets that hold data, from the current position on."""
    return (packet for packet in container_of(stream).demux(stream) if packet.size)


def decode(
    stream: av.VideoStream, numbered: Iterable[tuple[int, av.Packet]]
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield the frames of `numbered` packets in display order, each with its packet's number.

    The number rides through the decoder in place of the timestamp, which may be missing or wrong.
    """
    number = 0
    for number, packet in numbered:
        packet.pts = packet.dts = number
        yield from _numbered_frames(stream.decode(packet), number)
    yield from _numbered_frames(stream.decode(None), number)


def _numbered_frames(frames: list[av.VideoFrame], latest: int) -> list[tuple[int, av.VideoFrame]]:
    return [(latest if frame.pts is None else frame.pts, frame) for frame in frames]


def _undecodable(path: Path, stream: av.VideoStream, error: av.FFmpegError) -> InputError:
    if stream.codec_context.width:
        return InputError(f"{path} is damaged: its video cannot be decoded ({error.strerror})")
    # FFmpeg forgets a size that it has refused.
    return InputError(f"{path} is damaged, or its frames are over the limit of {MAX_PIXELS:,} pixels")


def _open_container(path: Path, pipe: Any) -> InputContainer:
    probing = {} if pipe is None else {"analyzeduration": str(LIVE_PROBE_MICROSECONDS)}
    try:
        return av.open(
            file_url(path) if pipe is None else pipe,
            "r",
            container_options={"format_whitelist": DEMUXERS} | probing,
            options={"max_pixels": str(MAX_PIXELS)},  # opening decodes a frame or two
        )
    except av.FFmpegError as error:
        if pipe is None and not _is_named_as_video(path):
            raise not_read(path) from error
        expected = READ if pipe is None else STREAMS
        raise InputError(f"{path} is not a video, or is damaged; expected {expected}") from error


def _check_unwrapped(path: Path, demuxer: str) -> None:
    """A recording may start mid-stream, but then its name must say that it is video."""
    if demuxer in RAW_STARTS and not _is_named_as_video(path):
        with path.open("rb") as file:
            if not re.match(RAW_STARTS[demuxer], file.read(64)):
                raise not_read(path)


def _is_named_as_video(path: Path) -> bool:
    listed = (av.ContainerFormat(demuxer).extensions for demuxer in DEMUXERS.split(","))
    return path.suffix[1:].lower() in OTHER_EXTENSIONS.union(*listed)


def _main_stream(path: Path, container: InputContainer) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & ARTWORK]
    if not streams:
        raise InputError(f"{path} has no video stream")
    stream = max(streams, key=lambda stream: Disposition.default in stream.disposition)
    if stream.codec_context is None:
        raise InputError(f"{path} uses a codec that cannot be decoded here; convert it to H.264")
    return stream
