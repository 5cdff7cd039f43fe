"""Sizes beyond which a request is taken for a mistake, and refused before anything is allocated."""

from math import prod

from phasecast.errors import InputError
from phasecast.io.limits import MAX_PIXELS

MAX_HORIZON = 10_000
"""Most frames in a forecast, and the longest lead in steps."""

MAX_MEMBERS = 1000

MAX_RESULT_BYTES = 16 * 2**30


def check_frame_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"a frame of {width}x{height} is over the limit of {MAX_PIXELS:,} pixels; crop or shrink it"
        )


def check_result_size(count: int, frame_shape: tuple[int, ...], itemsize: int) -> None:
    size = count * prod(frame_shape) * itemsize
    if size > MAX_RESULT_BYTES:
        raise InputError(
            f"{count} frames of shape {frame_shape} take {size / 2**30:.1f} GiB, over the limit of "
            f"{MAX_RESULT_BYTES // 2**30} GiB; ask for fewer, or take one at a time from Forecaster.stream"
        )
