"""The sizes that set the pyramid's budget."""

import math
from dataclasses import dataclass

from phasecast.ops import CELL
from phasecast.settings import check_settings

KIND = "phase-pyramid"
"""The pyramid's name in a checkpoint."""
SMALL_FRAME = 128_000
"""The most pixels of a small frame, such as 352 x 288."""


@dataclass(frozen=True)
class PyramidSettings:
    """Checkpoints store these names: `carrier` is the trajectory network, `arrival` the occlusion network.

    A setting that a checkpoint does not name has its default here, so the defaults must not change.
    """

    small_scale: int = 1
    """The factor by which a small frame is shrunk to the working size, where flow is measured."""
    medium_scale: int = 2
    large_scale: int = 3
    large_kilopixels: int = 1500
    """The size past which a frame is large."""
    large_zoom: int = 2
    """Of its `Source`. With 1 it is warped bilinearly, which is quicker and blurs the finest detail."""
    most_cells: int = 5_000_000
    """A frame that would have more is shrunk further."""
    fine_leads: int = 10_000
    """The steps up to which cells travel one by one. For later leads they go in blocks of 2 x 2."""
    levels: int = 3
    """Of the search on a first pair of frames."""
    refiner_width: int = 32
    refiner_depth: int = 1
    carrier_width: int = 32
    carrier_wide: int = 32
    """Its width below its finest level."""
    carrier_levels: int = 3
    arrival_width: int = 16
    arrival_depth: int = 1

    def __post_init__(self) -> None:
        few, widths = range(1, 9), range(1, 257)
        check_settings(
            self,
            **dict.fromkeys(["small_scale", "medium_scale", "large_scale", "levels"], few),
            **dict.fromkeys(["refiner_depth", "arrival_depth"], few),
            **dict.fromkeys(["refiner_width", "carrier_width", "carrier_wide", "arrival_width"], widths),
            large_kilopixels=range(1, 100_001),
            large_zoom=range(1, 3),
            most_cells=range(256, 5_000_001),
            fine_leads=range(10_001),
            carrier_levels=range(2, 9),
        )

    def block(self, lead: float) -> int:
        return 1 if lead <= self.fine_leads else 2

    def zoom(self, size: tuple[int, ...]) -> int:
        return self.large_zoom if self._is_large(size) else 2

    def scale(self, size: tuple[int, ...]) -> int:
        """Return the factor by which a frame whose shape ends in `size` is shrunk."""
        pixels = size[-2] * size[-1]
        larger = self.large_scale if self._is_large(size) else self.medium_scale
        capped = math.ceil(math.sqrt(pixels / self.most_cells) / CELL)
        return max(capped, self.small_scale if pixels <= SMALL_FRAME else larger)

    def _is_large(self, size: tuple[int, ...]) -> bool:
        return size[-2] * size[-1] > 1000 * self.large_kilopixels
