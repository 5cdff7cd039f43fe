"""Pictures as strips of rows. A strip stays in the CPU's cache through a chain of steps; a frame does not."""

from phasecast.ops.arrays import Planes, on_host
from phasecast.ops.scaling import enlarge

_STRIP_PIXELS = 80_000  # fewer fit a smaller cache, and take more calls


def strips(frame: Planes, multiple: int) -> list[slice]:
    """Return ranges of rows that start at multiples of `multiple`. Off the host, there is one."""
    height, width = frame.shape[-2:]
    count = -(-height * width // _STRIP_PIXELS) if on_host(frame) else 1
    rows = -(-height // (count * multiple)) * multiple
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def enlarge_strip(planes: Planes, factor: int, rows: slice, width: int) -> Planes:
    """Return those rows of what `enlarge` does."""
    first = max(0, rows.start // factor - 1)
    part = planes[..., first : rows.stop // factor + 2, :]
    return enlarge(part, factor, (rows.stop - first * factor, width))[..., rows.start - first * factor :, :]
