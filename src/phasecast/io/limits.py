"""The largest frame that is read, so that a header cannot claim all memory."""

from pathlib import Path

from phasecast.errors import InputError

MAX_SIDE = 8192
MAX_PIXELS = MAX_SIDE * MAX_SIDE  # twice 8K video; a frame may have any shape within this area


def too_large(path: Path, size: str) -> InputError:
    """Return the refusal for frames of `size` pixels."""
    return InputError(
        f"{path} has frames of {size} pixels, over the limit of {MAX_PIXELS:,} ({MAX_SIDE}x{MAX_SIDE}); "
        "crop or shrink them"
    )


def check_frame_size(path: Path, *, height: int, width: int) -> None:
    """Refuse frames of more than `MAX_PIXELS`."""
    if height * width > MAX_PIXELS:
        raise too_large(path, f"{width}x{height}")
