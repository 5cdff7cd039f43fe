"""A video's frames as a player shows them."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from phasecast.errors import InputError
from phasecast.io.clip import Colour, Source
from phasecast.io.orientation import Orientation
from phasecast.io.pixels import pixel_format
from phasecast.io.video.index import Index, build_index
from phasecast.io.video.seeking import decode_run
from phasecast.io.video.stream import open_stream
from phasecast.io.video.truncation import check_complete


def read_video(path: Path) -> Source:
    """Open a video. Its first frame settles the size, depth, orientation and colour of all."""
    check_complete(path)
    index, timing = build_index(path)
    (first,) = decode_run(path, index, 0, 1)
    orientation, pixels = _orientation(first), _pixel_format(first.format)
    picture = orientation.apply(first.to_ndarray(format=pixels))
    return Source(
        path,
        shape=(len(index), *picture.shape),
        dtype=picture.dtype,
        decode=partial(_decode, path, index, (first.width, first.height), pixels, orientation),
        timing=timing,
        pixel_aspect=_pixel_aspect(path, orientation),
        colour=_colour(first),
    )


def _decode(
    path: Path,
    index: Index,
    size: tuple[int, int],
    pixels: str,
    orientation: Orientation,
    start: int,
    stop: int,
) -> Iterator[np.ndarray]:
    reformatter = VideoReformatter()  # takes the matrix and range from each frame's tags
    for number, frame in enumerate(decode_run(path, index, start, stop), start):
        if (frame.width, frame.height) != size:
            raise InputError(
                f"{path} changes size from {size[0]}x{size[1]} to {frame.width}x{frame.height} by frame "
                f"{number}; cut it into parts of one size"
            )
        picture = reformatter.reformat(frame, format=pixels)
        picture.make_writable()  # if nothing had to be converted, the decoder still uses this memory
        yield orientation.apply(picture.to_ndarray())


def _pixel_format(stored: av.VideoFormat) -> str:
    colours = [component for component in stored.components if not component.is_alpha]
    return pixel_format(grey=len(colours) == 1 and not stored.has_palette, deep=colours[0].bits > 8)


def _orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    return Orientation.from_display_matrix(np.frombuffer(matrix, np.int32))


def _pixel_aspect(path: Path, orientation: Orientation) -> Fraction:
    with open_stream(path) as stream:
        aspect = stream.sample_aspect_ratio or Fraction(1)
    return 1 / aspect if orientation.transpose else aspect


def _colour(frame: av.VideoFrame) -> Colour | None:
    if frame.format.is_rgb or len(frame.format.components) < 3:
        return None
    full_range = frame.color_range == ColorRange.JPEG
    return Colour(frame.colorspace, frame.color_primaries, frame.color_trc, full_range)
