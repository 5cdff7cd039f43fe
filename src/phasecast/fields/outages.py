"""Tell a radar that has dropped out, and left dry ground behind, from rain that has ended."""

from phasecast.fields.field import Field
from phasecast.fields.flow import carried
from phasecast.ops import CELL, dilate, inside, shrink, smooth
from phasecast.ops.arrays import Planes, Vectors, floats, repeat

_SUDDEN = (
    200.0  # pixels' worth of compressed rain that cannot vanish in a step; lower holds on to dying cells
)
_TRACE = 0.02  # of that rain, which may be left as clutter
_BLOCKS = (2, 4, 8, 16)  # cells a side; the wide ones find an outage among sparse showers


def outage(whole: Field, other: Field, shift: Vectors, cell: int) -> tuple[Planes, Planes]:
    """Return the rain that one scan leads to expect in another, and 1 in the cells where all of it is gone.

    `shift` leads from the one to the other, in pixels of a picture whose cells are `CELL` apart.
    """
    covered = shrink(whole.seen, cell)
    expected, found = (shrink(whole.compressed(scan) * scan.seen, cell) for scan in (whole, other))
    expected, near = (
        carried(expected, shift, CELL) * covered * inside(shift / CELL, 1, covered.shape),
        0 * found,
    )
    for block in _BLOCKS:
        much, left = (smooth(shrink(rain, block)) * (2 * block * cell) ** 2 for rain in (expected, found))
        gone = floats((much > _SUDDEN * block**0.5) & (left < _TRACE * much))
        near = near + blocks(dilate(dilate(gone)), block, found)
    return expected, floats((near > 0) & (found <= _TRACE * expected))


def clear_of(marked: Planes) -> Planes:
    """Return 1 in the cells that neither an outage's edge touches, nor the rain that has crossed it."""
    return 1 - dilate(dilate(marked))


def blocks(cells: Planes, side: int, like: Planes) -> Planes:
    """Give each pixel of `like` its cell's value."""
    return repeat(cells, side)[..., : like.shape[-2], : like.shape[-1]]
