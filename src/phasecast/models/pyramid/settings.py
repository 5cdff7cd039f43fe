"""The sizes that set the pyramid's budget."""

from dataclasses import dataclass, fields

_LARGEST = 256  # keeps a damaged checkpoint from asking for a huge network


@dataclass(frozen=True)
class PyramidSettings:
    small_scale: int = 1
    """Motion is measured on frames shrunk by this factor, up to `SMALL_FRAME` pixels..."""
    large_scale: int = 2
    """...and by this one above it."""
    levels: int = 2
    refiner_width: int = 32
    refiner_depth: int = 2
    carrier_width: int = 32
    carrier_wide: int = 48
    arrival_width: int = 16
    arrival_depth: int = 1
    layers: int = 2
    """Whether synthesis follows one guess of each cell's motion, or two."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = 0 if field.name.endswith("depth") else 1
            most = 2 if field.name == "layers" else _LARGEST
            if not isinstance(value, int) or not least <= value <= most:
                raise ValueError(f"{field.name}={value!r} is not a whole number from {least} to {most}")

    def scale(self, size: tuple[int, ...]) -> int:
        """Return the factor by which a frame whose shape ends in `size` is shrunk."""
        return self.small_scale if size[-2] * size[-1] <= SMALL_FRAME else self.large_scale


SMALL_FRAME = 128_000

BUDGETS = {
    "default": PyramidSettings(),
    "fast": PyramidSettings(
        small_scale=2,
        large_scale=4,
        levels=1,
        refiner_depth=1,
        carrier_wide=32,
        arrival_depth=0,
        layers=1,
    ),
}
