"""What a gridded clip has besides its values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from phasecast.io.grids.bounds import Bounds
from phasecast.io.labelled import Labels

if TYPE_CHECKING:
    from xarray import Dataset


@dataclass(frozen=True, eq=False)
class Grid:
    """A NetCDF clip's `labels`, `times` and their `bounds`, and its file's attributes and projection."""

    labels: Labels
    times: np.ndarray | None
    context: Dataset
    bounds: Bounds | None = None

    def __getitem__(self, frames: slice) -> Self:
        if self.times is None:
            return self
        return replace(self, times=self.times[frames], bounds=self.bounds and self.bounds.at(frames))
