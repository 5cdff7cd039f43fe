"""A nowcast in NetCDF: one forecast, members or probabilities, beside the mask of where they are valid."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phasecast.io.clip import Clip
from phasecast.io.grids import writer
from phasecast.io.labelled import member_numbers

if TYPE_CHECKING:
    from xarray import DataArray

Step = tuple[Iterable[np.ndarray], np.ndarray]
"""A lead's frames, one to each member or threshold, and its mask."""

THRESHOLD = "threshold"
FLAGS = {"flag_values": np.array([0, 1], np.uint8), "flag_meanings": "unobserved observed"}


def write_nowcast(
    path: Path,
    steps: Iterable[Step],
    *,
    like: Clip,
    leads: Sequence[float],
    members: int | None = None,
    seed: int | None = None,
    thresholds: Sequence[float] = (),
) -> None:
    """Write a frame at a time. Given `thresholds`, the frames are probabilities; else any `members`."""
    labels = writer.labels_for(np.broadcast_to(like.dtype.type(), like.shape[1:]), like.grid)
    field = labels.blank.copy(deep=False, data=np.broadcast_to(like.dtype.type(), labels.blank.shape))
    field = field.assign_attrs({"units": like.units} if like.units else {})
    valid = labels.on_fields("valid", np.broadcast_to(np.False_, (1, *like.shape[1:3])), {})[0]
    valid = valid.assign_attrs(FLAGS)
    outer: dict[str, Any] = member_numbers(members) if members else {}
    if thresholds:
        about = {key: value for key, value in field.attrs.items() if key in ("units", "standard_name")}
        outer, field = {THRESHOLD: (THRESHOLD, np.array(thresholds), about)}, _probability(field)
    field = field.assign_attrs(ancillary_variables="valid")
    times = writer.timeline_of(None, like, leads)(labels, range(len(leads)))
    coordinates = field.coords.to_dataset().assign_coords(times)
    sizes = {labels.time_name: None, **field.sizes} | {dim: len(x[1]) for dim, x in outer.items()}
    with writer.created(path, sizes) as file:
        values = writer.new_variable(file, field, *outer, labels.time_name)
        masks = writer.new_variable(file, valid, labels.time_name)
        for lead, (frames, mask) in enumerate(steps):
            for index, frame in enumerate(frames):
                stored = labels.axes.from_frames(frame.reshape(1, *like.shape[1:]))[0]
                values[(index, lead) if outer else lead] = stored.astype(values.dtype, copy=False)
            masks[lead] = labels.on_fields("valid", mask[None], {}).values[0].astype(np.uint8)
        masks.setncatts(writer.attributes(valid, coordinates))
        # As a coordinate too, the mask leaves the file one field, which `xarray.open_dataarray` asks for.
        values.setncatts(writer.attributes(field, coordinates.assign_coords(valid=0)))
    drawn = {"ensemble_members": members, "ensemble_seed": str(seed)} if members else {}
    coordinates = writer.with_bounds(coordinates.assign_coords(outer), like.grid)
    writer.finish(path, coordinates.assign_attrs(drawn), like.grid)


def _probability(field: DataArray) -> DataArray:
    probability = field.copy(deep=False, data=np.broadcast_to(np.float32(), field.shape))
    probability.name = "probability"
    meaning = f"probability that {field.name or 'the field'} is at least the threshold"
    probability.attrs = {"long_name": meaning, "units": "1"} | {
        key: value for key, value in field.attrs.items() if key == "grid_mapping"
    }
    return probability
