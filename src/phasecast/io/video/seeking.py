"""Decode any run of a video's frames, exactly as decoding it all would give them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

import av

from phasecast.errors import InputError
from phasecast.io.video.index import MISSING, Entry, Index, describe
from phasecast.io.video.stream import container_of, decode, open_stream, packets


class _BadEntryError(Exception):
    """A shortcut did not lead where the index said. Raised before any frame is given out."""


def decode_run(path: Path, index: Index, start: int, stop: int) -> Iterator[av.VideoFrame]:
    """Yield frames `start` to `stop`, by the quickest way in that proves sound.

    In turn: seek to a keyframe; pass over the packets before it; decode from the beginning.
    """
    entry = index.entry_before(start)
    if entry.start > index.beginning.start:
        for seek in (True, False):
            with suppress(_BadEntryError), open_stream(path) as stream:
                frames = _from_keyframe(stream, index, entry, seek=seek)
                yield from _take(path, frames, entry.frame, start, stop)
                return
    with open_stream(path) as stream:
        decoded = decode(stream, islice(enumerate(packets(stream)), index.beginning.start, None))
        yield from _take(path, (frame for _, frame in decoded), 0, start, stop)


def _take(
    path: Path, frames: Iterator[av.VideoFrame], first: int, start: int, stop: int
) -> Iterator[av.VideoFrame]:
    wanted = islice(frames, start - first, None)
    for number in range(start, stop):
        frame = next(wanted, None)
        if frame is None or frame.is_corrupt:
            raise InputError(f"{path} is damaged: frame {number} cannot be decoded; use the frames before it")
        yield frame


def _from_keyframe(
    stream: av.VideoStream, index: Index, entry: Entry, *, seek: bool
) -> Iterator[av.VideoFrame]:
    """Return the frames from `entry.frame` on, having checked that decoding starts with a whole picture."""
    remaining = packets(stream)
    # The first keyframe names the encoder, whose known faults the decoder then makes up for.
    list(decode(stream, islice(enumerate(remaining), index.beginning.start, index.beginning.start + 1)))
    stream.codec_context.flush_buffers()
    if seek:
        remaining = _seek(stream, index, entry.start)
    else:
        remaining = islice(remaining, entry.start - index.beginning.start - 1, None)
    decoded = decode(stream, enumerate(remaining, entry.start))
    try:
        # Frames that are shown before the keyframe may come first.
        key = next((pair for pair in decoded if not entry.start < pair[0] < entry.anchor), None)
    except av.FFmpegError as error:
        raise _BadEntryError from error
    if key is None or key[0] != entry.start or not key[1].key_frame:
        raise _BadEntryError
    return (frame for _, frame in dropwhile(lambda pair: pair[0] < entry.anchor, chain([key], decoded)))


def _seek(stream: av.VideoStream, index: Index, number: int) -> Iterator[av.Packet]:
    """Return the packets from `number` on. Seeking is approximate, so that one is told by its place."""
    pts, dts, position, size, *_ = index.packets[number].item()
    if MISSING in (pts, position):
        raise _BadEntryError
    try:
        container_of(stream).seek(pts if dts == MISSING else dts, stream=stream)
    except av.FFmpegError as error:
        raise _BadEntryError from error
    remaining = packets(stream)
    for packet in remaining:
        found_pts, _, found_position, found_size, *_ = describe(packet)
        if (found_pts, found_position, found_size) == (pts, position, size):
            return chain([packet], remaining)
        if found_position > position:
            break
    raise _BadEntryError
