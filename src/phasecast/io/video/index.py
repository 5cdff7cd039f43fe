"""Which frames a video holds, when they are shown, and where decoding can start.

Headers omit or misstate the frame count, so the packets are counted, which needs no decoding.
"""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from phasecast.errors import InputError
from phasecast.io.timing import Timing, recover_timing
from phasecast.io.video.stream import as_fraction, decode, open_stream, packets
from phasecast.io.video.truncation import cut_short

MISSING = np.iinfo(np.int64).min
PACKET = np.dtype(
    [(name, np.int64) for name in ("pts", "dts", "position", "size")]
    + [(name, np.bool) for name in ("key", "trimmed", "incomplete")]
)
# Besides intra-only codecs. Others, such as VP8, may have packets that show nothing.
ONE_FRAME_A_PACKET = {"av1", "ffv1", "h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4", "vp9"}
MPEG4_PLACEHOLDER_BYTES = 8  # a packet this small may stand for a frame that was not coded
# Decoded on opening: more costs time. The few do where each gives its frame; the rest get past the frames
# that an open GOP has lost.
FEW_PACKETS, TRIAL_PACKETS = 4, 16
MAX_REORDER = 64  # a frame shown further than this from its packet means that the clock jumped back
COARSEST_TICK = 0.001  # a file made from Matroska keeps its rounding, whatever its own clock


class Entry(NamedTuple):
    """Decoding from packet `start`, the first frame of packet `anchor` or later is frame number `frame`."""

    start: int
    anchor: int
    frame: int


@dataclass(frozen=True, eq=False)
class Index:
    """A video's packets in decoding order, with the number of frames that each one gives."""

    packets: np.ndarray
    counts: np.ndarray
    pts_give_order: bool

    def __len__(self) -> int:
        return int(self.counts.sum())

    @property
    def beginning(self) -> Entry:
        first = _first_key(self.packets)
        return Entry(first, first, 0)

    def entry_before(self, frame: int) -> Entry:
        """Return the latest entry from which `frame` is decoded.

        All packets before a keyframe are shown before all from it on, so counting them numbers the
        frames. In an open GOP the first of those frames need the GOP before, and decoding starts there.
        """
        frames_before = np.cumsum(self.counts) - self.counts
        keys = np.flatnonzero(self.packets["key"] & (self.counts > 0) & (frames_before <= frame)).tolist()
        if len(keys) < 2:
            return self.beginning
        start = keys[-1] if self._is_closed(keys[-1]) else keys[-2]
        return Entry(start, keys[-1], int(frames_before[keys[-1]]))

    def _is_closed(self, key: int) -> bool:
        return self.pts_give_order and self.packets["pts"][key : key + MAX_REORDER].argmin() == 0


def scan(path: Path) -> tuple[Index, Timing | None, av.VideoFrame, av.AVRational]:
    """Return the index of `path`, its timing, its first frame and its stored pixel aspect.

    All packets are decoded only where they cannot be trusted to be its frames.
    """
    with open_stream(path) as stream:
        table = np.fromiter(map(describe, packets(stream)), PACKET)
        if table["incomplete"][-1:].any():
            raise cut_short(path, "inside a frame")
        counts, first = _count_frames(path, table, countable=_is_countable(stream, table))
        if first is None:
            raise InputError(f"{path} is damaged or empty: it has no frame that can be decoded")
        shown = np.repeat(table, counts)
        # AVI stores no display times; FFmpeg's guesses at them are wrong where frames are reordered.
        guessed = stream.container.format.name == "avi"
        stamps = _sorted_stamps(shown["dts" if guessed else "pts"])
        seen_reordering = not guessed and bool((np.diff(shown["pts"]) < 0).any())
        pts_give_order = not stream.codec_context.has_b_frames or (stamps is not None and seen_reordering)
        timing = _timing(stream, stamps, len(shown))
        return Index(table, counts, pts_give_order), timing, first, stream.sample_aspect_ratio


def describe(packet: av.Packet) -> tuple[int, int, int, int, bool, bool, bool]:
    """Return `packet` as a row of `PACKET`."""
    pts, dts, position = packet.pts, packet.dts, packet.pos
    return (
        MISSING if pts is None else pts,
        MISSING if dts is None else dts,
        MISSING if position is None else position,
        packet.size,
        packet.is_keyframe,
        packet.is_discard,
        packet.is_corrupt,
    )


def _first_key(table: np.ndarray) -> int:
    return int(table["key"].argmax())


def _is_countable(stream: av.VideoStream, table: np.ndarray) -> bool:
    codec = stream.codec_context.codec
    if codec.canonical_name == "mpeg4" and (table["size"] <= MPEG4_PLACEHOLDER_BYTES).any():
        return False
    spacing = np.diff(table["pts"])
    if codec.canonical_name == "vp9" and len(spacing) and spacing.min() < np.median(spacing) / 4:
        return False  # a hidden reference frame in a packet of its own gets almost no time
    if codec.canonical_name == "h264" and stream.codec_context.field_order > 1:
        return False  # interlaced: each field may have a packet of its own
    return codec.intra_only or codec.canonical_name in ONE_FRAME_A_PACKET


def _count_frames(
    path: Path, table: np.ndarray, *, countable: bool
) -> tuple[np.ndarray, av.VideoFrame | None]:
    """Return how many frames each packet gives, and the first of them."""
    counts = (~table["trimmed"]).astype(np.int64)  # an edit list trims frames that others still need
    if not counts.any():
        return counts, None
    if countable and table["key"][0] and counts[0] and table["pts"][:MAX_REORDER].argmin() == 0:
        tried, first = _decoded_counts(path, table, FEW_PACKETS)
        if (tried == 1).all():
            return counts, first
    if countable:
        # A recording that starts mid-stream loses frames until just after its first keyframe.
        start = max(_first_key(table), int(counts.argmax()))
        tried, first = _decoded_counts(path, table, start + TRIAL_PACKETS)
        shown = np.flatnonzero(tried)
        if len(shown) > 2 and (tried == counts[: len(tried)])[shown[1] :].all():
            return np.concatenate([tried, counts[len(tried) :]]), first
    return _decoded_counts(path, table, len(table))


def _decoded_counts(path: Path, table: np.ndarray, stop: int) -> tuple[np.ndarray, av.VideoFrame | None]:
    counts, first = np.zeros(min(stop, len(table)), np.int64), None
    with open_stream(path) as stream:
        numbered = islice(enumerate(packets(stream)), _first_key(table), len(counts))
        for number, frame in decode(stream, numbered):
            counts[number] += 1
            first = first or frame
    return counts, first


def _sorted_stamps(stamps: np.ndarray) -> np.ndarray | None:
    """Return `stamps` in display order, or None if they are missing, repeat or jump back."""
    order = np.argsort(stamps, kind="stable")
    usable = (
        (stamps != MISSING).all()
        and np.diff(stamps[order]).all()
        and np.abs(order - np.arange(len(order))).max() <= MAX_REORDER
    )
    return stamps[order] if usable else None


def _timing(stream: av.VideoStream, stamps: np.ndarray | None, length: int) -> Timing | None:
    if stamps is None or not stream.time_base:
        rate = as_fraction(stream.codec_context.framerate)  # the container's is made up without timestamps
        return Timing(np.arange(length) * rate.denominator / rate.numerator, rate) if rate else None
    tick = as_fraction(stream.time_base)
    rates = [as_fraction(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate] or [1 / tick]
    return recover_timing(
        (stamps - stamps[0]) * float(tick), tick=max(float(tick), COARSEST_TICK), rates=rates
    )
