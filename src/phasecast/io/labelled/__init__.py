"""`DataArray`s in memory. xarray is imported only once one turns up.

A frame takes one way. `frames` splits a sequence and bares each frame's values, `labels` keeps all the rest
of it, and `results` puts that back on whatever was made of the values. NetCDF's reader and writer, in
`io.grids`, build on this package; the API uses only the names below, and never a file's.
"""

from phasecast.io.labelled.dimensions import PERIOD, REFERENCE_TIME, is_dataset, is_labelled
from phasecast.io.labelled.frames import frame_time, frame_values, split_frames, times_of, without_time
from phasecast.io.labelled.labels import Labels
from phasecast.io.labelled.results import MEMBER, Labelling, in_order_of, member_numbers, with_members

__all__ = [
    "MEMBER",
    "PERIOD",
    "REFERENCE_TIME",
    "Labelling",
    "Labels",
    "frame_time",
    "frame_values",
    "in_order_of",
    "is_dataset",
    "is_labelled",
    "member_numbers",
    "split_frames",
    "times_of",
    "with_members",
    "without_time",
]
