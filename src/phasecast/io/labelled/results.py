"""Results that get the labels of the `DataArray` frames that they were made from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from phasecast.errors import InputError
from phasecast.io.labelled.dimensions import (
    PERIOD,
    REFERENCE_TIME,
    holds_durations,
    is_labelled,
    time_dimension,
)
from phasecast.io.labelled.labels import Labels

MEMBER = "realization"
"""CF's name for an ensemble's dimension."""


class Labelling(NamedTuple):
    """The newest frame's `labels` and `time`. Without labels, every result passes through untouched."""

    labels: Labels | None
    time: Any

    @classmethod
    def of(cls, frame: Any, time: Any, earlier: Labelling | None) -> Labelling:
        if not is_labelled(frame):
            return cls(None, time)
        labels = Labels.of(frame)
        if earlier and earlier.labels and not labels.same_grid(earlier.labels):
            raise InputError(
                f"a frame on {dict(labels.blank.sizes)} has other dimensions or coordinates than the one "
                "before; put all frames on one grid"
            )
        return cls(labels, labels.time if time is None else time)

    def on_forecast(self, frames: Any, step: float | None, leads: Sequence[float]) -> Any:
        if self.labels is None:
            return frames
        return self.labels.on_frames(frames, self.labels.foreseen(self.time, step, leads))

    def on_each(self, frames: Iterator[Any], step: float | None, leads: Sequence[float]) -> Iterator[Any]:
        if self.labels is None:
            return frames
        pairs = zip(frames, leads, strict=True)
        return (self.on_forecast(frame[np.newaxis], step, [lead])[0] for frame, lead in pairs)

    def on_fields(self, name: str, fields: Any, step: float | None, leads: Sequence[float]) -> Any:
        if self.labels is None:
            return fields
        return self.labels.on_fields(name, fields, self.labels.foreseen(self.time, step, leads))

    def on_field(self, name: str, field: Any) -> Any:
        """Label something that was measured on the newest frame."""
        if (labels := self.labels) is None:
            return field
        times = labels.observed(None if labels.clock is None else np.array([labels.time]))
        return labels.on_fields(name, field[np.newaxis], times)[0]


def member_numbers(count: int) -> dict[str, Any]:
    return {MEMBER: (MEMBER, np.arange(count, dtype=np.int32), {"standard_name": MEMBER, "units": "1"})}


def with_members(futures: list[Any]) -> Any:
    """Join labelled forecasts as an ensemble."""
    first = futures[0]
    if MEMBER in first.dims:
        raise InputError(f"the frames already have the dimension {MEMBER!r}; pick one member")
    joined = first.drop_vars(MEMBER, errors="ignore").expand_dims({MEMBER: len(futures)})
    joined = joined.copy(data=np.stack(futures)).assign_coords(member_numbers(len(futures)))
    joined.encoding = first.encoding
    return joined


def in_order_of(sequence: Any, result: Any) -> Any:
    """Give a result, with time first or after its members, the dimensions of the sequence it continues."""
    if not is_labelled(sequence):
        return result
    members = [MEMBER] * (result.dims[0] == MEMBER)
    if (own := result.dims[len(members)]) != (time := time_dimension(sequence)):
        result = result.swap_dims({own: time})
        if holds_durations(sequence[time]):
            result = result.assign_coords({time: result[PERIOD].variable})
    # The start of a weather model's run becomes that of the forecast, so that it and a lead still add up.
    for start in {*sequence.dims} - {*result.dims}:
        if REFERENCE_TIME in result.coords:
            result = result.assign_coords({start: result[REFERENCE_TIME].variable}).expand_dims(start)
    return result.transpose(*members, *sequence.dims, missing_dims="ignore")
