"""The records that forecasts and motion come back in, and what a notebook shows of them."""

from typing import NamedTuple

import numpy as np

from phasecast.api.layouts import Array, as_array
from phasecast.api.sequences import each_frame
from phasecast.io.labelled import is_labelled
from phasecast.ops.arrays import is_tensor, namespace


class Forecast(NamedTuple):
    """Future `frames`, a mask of where they are `valid`, and their `leads` in steps.

    A pixel is valid where its forecast rests on something observed. The mask is (T, H, W) beside NumPy
    frames, and has one channel beside tensors.
    """

    frames: Array
    valid: Array
    leads: np.ndarray

    def _repr_html_(self) -> str:
        from phasecast.viz.notebook import MOST_FRAMES, forecast_html
        from phasecast.viz.sizes import spread

        shown = spread(len(self.leads), MOST_FRAMES)
        frames, valid = (_pictured(sequence, shown) for sequence in (self.frames, self.valid))
        if is_tensor(self.valid) or (is_labelled(self.valid) and valid[0].ndim == 4):
            valid = [mask[..., 0] for mask in valid]  # these come with a channel
        return forecast_html(frames, valid, self.leads[shown].tolist())


class Motion(NamedTuple):
    """A `shift` (H, W, 2), `(dx, dy)` in pixels a step, and its `confidence` (H, W) in [0, 1]."""

    shift: Array
    confidence: Array

    def _repr_png_(self) -> bytes:
        from phasecast.viz.notebook import motion_png

        shift, confidence = self
        if is_tensor(shift):
            return motion_png((_first(shift, 3), _first(confidence, 2)))
        if is_labelled(shift):
            shift = np.stack([_plane(shift.sel(component=name)) for name in ("dx", "dy")], -1)
        return motion_png((shift, _plane(confidence) if is_labelled(confidence) else confidence))


def _pictured(sequence: Array, indices: list[int]) -> list[np.ndarray]:
    """Return some of the frames as NumPy holds them."""
    frames = sequence if isinstance(sequence, np.ndarray) else list(each_frame(sequence))
    if is_tensor(sequence):
        return [np.moveaxis(_first(frames[index], 3), 0, -1) for index in indices]
    return [as_array(frames[index]) for index in indices]


def _first(tensor: Array, dimensions: int) -> np.ndarray:
    """Return a tensor, or the first of a batch, in a dtype that NumPy has."""
    tensor = tensor[0] if tensor.ndim > dimensions else tensor
    return (tensor.float() if tensor.dtype == namespace(tensor).bfloat16 else tensor).numpy(force=True)


def _plane(field: Array) -> np.ndarray:
    """Return a `DataArray` that has no channels as (H, W) or (Z, H, W)."""
    values = as_array(field)
    return values[..., 0] if values.ndim == 4 else values
