"""`DataArray` frames: their labels come off on the way in, and go back on whatever comes out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from phasecast.api.timing import Time
from phasecast.errors import InputError
from phasecast.io.grids.dimensions import PERIOD, REFERENCE_TIME, holds_durations, is_labelled, time_dimension
from phasecast.io.grids.labels import Labels, scalar_times, single_frame

if TYPE_CHECKING:
    from phasecast.api.layouts import Array


class Labelling(NamedTuple):
    """The newest frame's `labels` and `time`. Without labels, every result passes through untouched."""

    labels: Labels | None
    time: Time | None

    @classmethod
    def of(cls, frame: Array, time: Time | None, earlier: Labelling | None) -> Labelling:
        if not is_labelled(frame):
            return cls(None, time)
        labels = Labels.of(frame)
        if earlier and earlier.labels and not labels.same_grid(earlier.labels):
            raise InputError(
                f"a frame on {dict(labels.blank.sizes)} has other dimensions or coordinates than the one "
                "before; put all frames on one grid"
            )
        return cls(labels, labels.time if time is None else time)

    def on_forecast(self, frames: Array, step: float | None, leads: Sequence[float]) -> Array:
        if self.labels is None:
            return frames
        return self.labels.on_frames(frames, self.labels.foreseen(self.time, step, leads))

    def on_each(self, frames: Iterator[Array], step: float | None, leads: Sequence[float]) -> Iterator[Array]:
        if self.labels is None:
            return frames
        pairs = zip(frames, leads, strict=True)
        return (self.on_forecast(frame[np.newaxis], step, [lead])[0] for frame, lead in pairs)

    def on_masks(self, masks: Array, step: float | None, leads: Sequence[float]) -> Array:
        if self.labels is None:
            return masks
        return self.labels.on_fields("valid", masks, self.labels.foreseen(self.time, step, leads))

    def on_field(self, name: str, field: Array) -> Array:
        """Label something that was measured on the newest frame."""
        if (labels := self.labels) is None:
            return field
        times = labels.observed(None if labels.clock is None else np.array([labels.time]))
        return labels.on_fields(name, field[np.newaxis], times)[0]


def in_order_of(sequence: Any, result: Array) -> Array:
    """Give a result, whose first dimension is time, the dimensions of the `DataArray` that it continues."""
    if not is_labelled(sequence):
        return result
    if result.dims[0] != (time := time_dimension(sequence)):
        result = result.swap_dims({result.dims[0]: time})
        if holds_durations(sequence[time]):
            result = result.assign_coords({time: result[PERIOD].variable})
    # The start of a weather model's run becomes that of the forecast, so that it and a lead still add up.
    for start in {*sequence.dims} - {*result.dims}:
        if REFERENCE_TIME in result.coords:
            result = result.assign_coords({start: result[REFERENCE_TIME].variable}).expand_dims(start)
    return result.transpose(*sequence.dims, missing_dims="ignore")


def without_time(frame: Array) -> Array:
    """Return a `DataArray` frame with no time of its own, and any other as it is."""
    if not is_labelled(frame):
        return frame
    frame = single_frame(frame)
    return frame.drop_vars(scalar_times(frame))
