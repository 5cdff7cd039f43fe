"""The eight ways in which a stored picture is turned or mirrored for display."""

from typing import NamedTuple, Self

import numpy as np


class Orientation(NamedTuple):
    """Swap the axes if `transpose`, then mirror."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, tag: object) -> Self:
        """Read EXIF's orientation, 1 to 8. Viewers take any other value as upright."""
        return cls(tag in (5, 6, 7, 8), flip_x=tag in (2, 3, 6, 7), flip_y=tag in (3, 4, 7, 8))

    @classmethod
    def from_display_matrix(cls, matrix: np.ndarray) -> Self:
        """Read FFmpeg's 3x3 matrix, which shows (x, y) at (ax + cy, bx + dy), to the nearest right angle."""
        (a, b), (c, d) = matrix.reshape(3, 3)[:2, :2].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, frame: np.ndarray) -> np.ndarray:
        """Return `frame` as it is displayed, contiguous in memory."""
        if self.transpose:
            frame = frame.swapaxes(0, 1)
        return np.ascontiguousarray(frame[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1])
