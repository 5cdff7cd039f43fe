"""Letterbox and pillarbox bars: flat margins whose straight edge stays put. Nothing moves into them."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops.arrays import (
    Array,
    Planes,
    concatenate,
    constant,
    detached,
    floats,
    namespace,
    possible,
    stack,
    zeros,
)

Sides = Annotated[Array, "batch 4"]
"""Pixels at the top, the bottom, the left and the right."""

_SAMPLES = 24  # along each row and column
_FLAT = 0.03  # of the frame's range; a codec's ringing stays below it
_BLACK = 0.1  # of that range, above the darkest pixel; video's black level lies within it
_ABRUPT = 0.6  # of the lines just past a bar, which must differ from it: objects on a plain ground cover less


class Letterbox(NamedTuple):
    margins: Sides
    bars: Sides
    """The margins that were as wide a frame before, and so are not a plain ground that is being covered."""

    @classmethod
    def of(cls, frame: Planes, earlier: Self | None) -> Self:
        margins = concatenate([_margins(x) for x in (detached(frame), detached(frame).mT)])
        return cls(margins, margins * (margins == earlier.margins if earlier else 0))

    def kept(self, frame: Planes, future: Planes) -> Planes:
        """Return a forecast with the frame's own bars."""
        if not possible(self.bars > 0):
            return future
        y, x = (constant(np.arange, self.bars, side) for side in frame.shape[2:])
        top, bottom, left, right = (self.bars[:, side, None, None, None] for side in range(4))
        rows, columns = (y < top) | (y >= len(y) - bottom), (x < left) | (x >= len(x) - right)
        return namespace(frame).where(rows.mT | columns, frame, future)


def _margins(frame: Planes) -> Annotated[Array, "batch 2"]:
    """Return how many rows at the top and at the bottom are flat, where they end abruptly.

    They must be black, or face each other: one alone may be a sky or a wall, which things do move into.
    """
    xp, step = namespace(frame), -(-frame.shape[3] // _SAMPLES)
    lines = floats(frame[:, frame.shape[1] // 2, :, (step - 1) // 2 :: step])
    ends = stack([lines, xp.flip(lines, (1,))])[:, :, : 1 + len(lines[0]) // 2]
    away = abs(ends - ends[:, :, :1, :1])
    spread = xp.amax(away, (1, 2, 3), keepdims=True)
    if not possible(xp.amax(away[:, :, :1], 3, keepdims=True) <= _FLAT * spread):
        return zeros(lines, 2)
    differing = floats(away > _FLAT * spread).mean(3)
    past = xp.cumsum(floats(xp.cumsum(differing, 2) > 0), 2)
    abrupt = (differing * (abs(past - 3) < 2)).sum(2) > 3 * _ABRUPT
    rows = floats(past == 0).sum(2) * abrupt
    black = ends[:, :, :1, :1] - xp.amin(ends, (1, 2, 3), keepdims=True) <= _BLACK * spread
    return rows * (black[:, :, 0, 0] | (xp.amin(rows, 1, keepdims=True) > 0))
