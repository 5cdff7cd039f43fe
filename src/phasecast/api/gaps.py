"""No data: NaN and infinity are found and filled here, so that models see only finite values."""

from phasecast.ops import filled, to_planes
from phasecast.ops.arrays import Planes, floats, namespace, on_host


def find_gaps(frame: Planes) -> Planes | None:
    """Return where a frame has no data, or None if it is known to be whole.

    Only the CPU takes that shortcut: on another device, asking would stall the queue.
    """
    xp = namespace(frame)
    return (
        None
        if on_host(frame) and xp.isfinite(frame.min()) & xp.isfinite(frame.max())
        else ~xp.isfinite(frame)
    )


def fill_gaps(frame: Planes, gaps: Planes) -> Planes:
    """Continue a frame smoothly into its gaps, so that their rims make no edges. No data at all gives 0."""
    return filled(to_planes(namespace(frame).where(gaps, 0, frame)), to_planes(floats(~gaps)))
