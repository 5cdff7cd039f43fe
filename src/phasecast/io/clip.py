"""The lazy clip that every format is read into."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike

from phasecast.errors import InputError
from phasecast.io.grids.grid import Grid
from phasecast.io.timing import Timing, typical_rate

if TYPE_CHECKING:
    from xarray import DataArray

    from phasecast.io.tiff.calibration import Calibration


class Colour(NamedTuple):
    """A video's colour tags, as the code points of ITU-T H.273 (1 is BT.709, 2 is unspecified)."""

    matrix: int
    primaries: int
    transfer: int
    full_range: bool


@dataclass(frozen=True, eq=False)
class Source:
    """What a format knows of a whole file. `decode(start, stop)` streams that non-empty run of frames."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    decode: Callable[[int, int], Iterator[np.ndarray]]
    timing: Timing | None = None
    pixel_aspect: Fraction = Fraction(1)
    colour: Colour | None = None
    files: tuple[Path, ...] = ()
    calibration: "Calibration | None" = None
    grid: Grid | None = None
    units: str | None = None
    """Those that the user gave."""


class Clip:
    """A sequence of frames in a file, decoded on demand. It holds no open file.

    Iterating streams `(H, W)` or `(H, W, C)` arrays, or `(Z, H, W, C)` where the file has planes. An index
    gives one of them, and a slice gives another lazy clip.
    """

    def __init__(self, source: Source, indices: range | None = None) -> None:
        self._source = source
        self._indices = range(source.shape[0]) if indices is None else indices

    @property
    def path(self) -> Path:
        """The file, folder or pattern that the frames come from."""
        return self._source.path

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that the whole clip is read from."""
        return self._source.files or (self.path,)

    @property
    def shape(self) -> tuple[int, ...]:
        """`(T, H, W)`, `(T, H, W, C)` or `(T, Z, H, W, C)`."""
        return (len(self), *self._source.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self._source.dtype

    @property
    def times(self) -> np.ndarray | None:
        """Each frame's time in seconds after the file's first frame, or None without timing."""
        timing, run = self._source.timing, self._indices
        return None if timing is None else timing.times[np.arange(run.start, run.stop, run.step)]

    @property
    def rate(self) -> Fraction | None:
        """Frames a second, or None without timing. Uneven frames count by their lower median spacing."""
        timing, times = self._source.timing, self.times
        if timing is None or times is None:
            return None
        return typical_rate(times, nominal=timing.rate / self._indices.step)

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height on screen."""
        return self._source.pixel_aspect

    @property
    def colour(self) -> Colour | None:
        """The colour tags of a video, or None for other formats."""
        return self._source.colour

    @property
    def calibration(self) -> "Calibration | None":
        """The pixel size and channels of a TIFF, or None for other formats."""
        return self._source.calibration

    @property
    def units(self) -> str | None:
        """The values' units, if the file or the caller has named them."""
        grid = self._source.grid
        return self._source.units if grid is None else grid.labels.blank.attrs.get("units")

    @property
    def grid(self) -> Grid | None:
        """The coordinates and attributes of a NetCDF field or of radar scans, or None for other formats."""
        grid, run = self._source.grid, self._indices
        return None if grid is None else grid[run.start : run.stop : run.step]

    def to_xarray(self) -> "DataArray":
        """Return all frames of a clip with a `grid` as a `DataArray`, with time first."""
        if (grid := self.grid) is None:
            raise InputError(f"{self.path} is not NetCDF or radar, so it has no coordinates; use clip.frames")
        return grid.labels.on_frames(self.frames, grid.labels.observed(grid.times))

    @cached_property
    def frames(self) -> np.ndarray:
        """All frames as one array, decoded on first use and then kept."""
        frames = np.empty(self.shape, self.dtype)
        for index, frame in enumerate(self):
            frames[index] = frame
        return frames

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.frames, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[np.ndarray]:
        if run := self._indices:
            yield from islice(self._source.decode(run[0], run[-1] + 1), 0, None, run.step)

    @overload
    def __getitem__(self, key: SupportsIndex) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice) -> "Clip": ...
    def __getitem__(self, key: SupportsIndex | slice) -> "np.ndarray | Clip":
        if isinstance(key, slice):
            indices = self._indices[key]
            if indices.step < 0:
                raise InputError(f"a clip runs forwards, not by step {key.step}; slice clip.frames instead")
            return Clip(self._source, indices)
        if not -len(self) <= operator.index(key) < len(self):
            raise IndexError(f"frame {key} is outside a clip of {len(self)} frames")
        index = self._indices[key]
        (frame,) = self._source.decode(index, index + 1)
        return frame

    def __repr__(self) -> str:
        return f"Clip({str(self.path)!r}, shape={self.shape}, dtype={self.dtype}, rate={self.rate})"
