"""The sizes that set the pyramid's budget."""

from dataclasses import asdict, dataclass

SMALL_FRAME, LARGE_FRAME = 128_000, 600_000
"""In pixels: 352 x 288 is small, 960 x 540 is medium and 1280 x 720 is large."""
_WIDEST, _MOST = 256, 8  # keep a damaged checkpoint from asking for a huge network


@dataclass(frozen=True)
class PyramidSettings:
    small_scale: int = 1
    """The factor by which a small frame is shrunk to the working size, where motion is measured."""
    medium_scale: int = 2
    large_scale: int = 2
    levels: int = 3
    """Of the search on a first pair of frames."""
    refiner_width: int = 32
    refiner_depth: int = 2
    carrier_width: int = 32
    carrier_wide: int = 48
    """The carrier's width below its finest level."""
    carrier_levels: int = 3
    arrival_width: int = 16
    arrival_depth: int = 2

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = 2 if name == "carrier_levels" else 1
            most = _WIDEST if name.endswith(("width", "wide")) else _MOST
            if not isinstance(value, int) or not least <= value <= most:
                raise ValueError(f"{name}={value!r} is not a whole number from {least} to {most}")

    def scale(self, size: tuple[int, ...]) -> int:
        """Return the factor by which a frame whose shape ends in `size` is shrunk."""
        pixels = size[-2] * size[-1]
        if pixels <= SMALL_FRAME:
            return self.small_scale
        return self.medium_scale if pixels <= LARGE_FRAME else self.large_scale


BUDGETS = {
    "default": PyramidSettings(),
    "fast": PyramidSettings(
        small_scale=2,
        medium_scale=3,
        large_scale=4,
        refiner_depth=1,
        carrier_wide=32,
        carrier_levels=2,
        arrival_depth=1,
    ),
}
