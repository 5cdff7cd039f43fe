"""The sizes that set the pyramid's budget."""

from dataclasses import asdict, dataclass

SMALL_FRAME = 128_000
"""The most pixels of a small frame, such as 352 x 288."""
# These keep a damaged checkpoint from asking for a huge network.
_LIMITS = {"width": 256, "wide": 256, "kilopixels": 100_000}
_OTHER_LIMIT = 8


@dataclass(frozen=True)
class PyramidSettings:
    small_scale: int = 1
    """The factor by which a small frame is shrunk to the working size, where motion is measured."""
    medium_scale: int = 2
    large_scale: int = 3
    large_kilopixels: int = 1500
    """The size past which a frame is large."""
    levels: int = 3
    """Of the search on a first pair of frames."""
    refiner_width: int = 32
    refiner_depth: int = 1
    carrier_width: int = 32
    carrier_wide: int = 32
    """The carrier's width below its finest level."""
    carrier_levels: int = 3
    arrival_width: int = 16
    arrival_depth: int = 1

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = 2 if name == "carrier_levels" else 1
            most = _LIMITS.get(name.split("_")[-1], _OTHER_LIMIT)
            if not isinstance(value, int) or not least <= value <= most:
                raise ValueError(f"{name}={value!r} is not a whole number from {least} to {most}")

    def scale(self, size: tuple[int, ...]) -> int:
        """Return the factor by which a frame whose shape ends in `size` is shrunk."""
        pixels = size[-2] * size[-1]
        if pixels <= SMALL_FRAME:
            return self.small_scale
        return self.medium_scale if pixels <= 1000 * self.large_kilopixels else self.large_scale


BUDGETS = {
    "default": PyramidSettings(),
    "fast": PyramidSettings(
        small_scale=2,
        medium_scale=3,
        large_scale=4,
        large_kilopixels=600,
        carrier_levels=2,
    ),
}
