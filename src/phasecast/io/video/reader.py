"""A video's frames as a player shows them."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange

from phasecast.errors import InputError
from phasecast.io.clip import Colour, Source
from phasecast.io.orientation import Orientation
from phasecast.io.video.conversion import ToPictures, is_yuv
from phasecast.io.video.index import Index, scan
from phasecast.io.video.seeking import decode_run
from phasecast.io.video.stream import as_fraction
from phasecast.io.video.truncation import check_complete

UNSPECIFIED = (0, 2)  # primaries or a transfer curve, in ITU-T H.273


class Display:
    """Turns decoded frames into pictures. The first settles their size, depth, orientation and colour."""

    def __init__(self, path: Path, first: av.VideoFrame, stored_aspect: av.AVRational) -> None:
        self._path, self._size = path, (first.width, first.height)
        self._orientation, self._format = _orientation(first), first.format.name
        convert = ToPictures(first.format)
        self.shape = self._size[:: 1 if self._orientation.transpose else -1] + (() if convert.grey else (3,))
        self.dtype = np.dtype(np.uint16 if convert.deep else np.uint8)
        aspect = as_fraction(stored_aspect) or Fraction(1)
        self.pixel_aspect = 1 / aspect if self._orientation.transpose else aspect
        self.colour = _colour(first)

    def pictures(self, frames: Iterable[av.VideoFrame], start: int = 0) -> Iterator[np.ndarray]:
        convert = ToPictures(av.VideoFormat(self._format))
        for number, frame in enumerate(frames, start):
            if (frame.width, frame.height) != self._size:
                raise InputError(
                    f"{self._path} changes size from {self._size[0]}x{self._size[1]} to {frame.width}x"
                    f"{frame.height} by frame {number}; cut it into parts of one size"
                )
            yield self._orientation.apply(convert(frame))


def read_video(path: Path) -> Source:
    """Open a video file."""
    check_complete(path)
    index, timing, first, stored_aspect = scan(path)
    display = Display(path, first, stored_aspect)
    shape, decode = (len(index), *display.shape), partial(_decode, path, index, display)
    return Source(path, shape, display.dtype, decode, timing, display.pixel_aspect, display.colour)


def _decode(path: Path, index: Index, display: Display, start: int, stop: int) -> Iterator[np.ndarray]:
    return display.pictures(decode_run(path, index, start, stop), start)


def _orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    return Orientation.from_display_matrix(np.frombuffer(bytes(matrix), np.int32))


def _colour(frame: av.VideoFrame) -> Colour | None:
    if not is_yuv(frame.format) and frame.color_primaries in UNSPECIFIED and frame.color_trc in UNSPECIFIED:
        return None
    full_range = frame.color_range == ColorRange.JPEG
    matrix = frame.colorspace if is_yuv(frame.format) else 0  # the identity
    return Colour(matrix, frame.color_primaries, frame.color_trc, full_range)
