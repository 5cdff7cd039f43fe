"""Callables with the signatures of pysteps' motion and nowcast methods. They do not import pysteps."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasecast.api import Forecaster, predict
from phasecast.api.layouts import as_array
from phasecast.api.loading import Model
from phasecast.errors import InputError
from phasecast.fields import Evolution, Field, Nowcast, pooled_shift, travel
from phasecast.models import Frame, MotionField, Predictor
from phasecast.ops import CELL, enlarge, shrink, sourced

__all__ = ["forecast", "motion"]


def motion(input_images: np.ndarray, *, model: Model = "default", **ignored: Any) -> np.ndarray:
    """Return the advection field (2, m, n) of two or more images (T, m, n): x and y, in pixels a step.

    It is smooth and defined everywhere, dry places and gaps included, as extrapolation needs. Options of
    pysteps' own methods, such as `verbose`, are accepted and ignored.
    """
    forecaster = Forecaster(model)
    for image in _series(input_images):
        forecaster.observe(image)
    shift, confidence = (
        torch.from_numpy(np.atleast_3d(field)).movedim(-1, 0)[None] for field in forecaster.motion
    )
    dense = pooled_shift(shrink(shift, CELL), shrink(confidence, CELL))
    return enlarge(dense, CELL, shift.shape)[0].double().numpy()


def forecast(
    precip: np.ndarray,
    velocity: np.ndarray | None,
    timesteps: int | Sequence[float],
    *,
    sharp: bool = False,
    measure_time: bool = False,
    **ignored: Any,
) -> Any:
    """Return a nowcast (timesteps, m, n) in the units of `precip`.

    Args:
        precip: The latest fields (T, m, n), oldest first. A single one, (m, n), is moved and not damped.
        velocity: An advection field (2, m, n) from any motion method, or None to measure one.
        timesteps: A count of steps, or a list of leads in steps. Lead 0 is the newest field.
        sharp: Only move the field, and do not damp it.
        measure_time: Return the nowcast and the seconds that it took, as pysteps does.
        ignored: Options of pysteps' own methods, such as `precip_thr`.
    """
    start = time.perf_counter()
    if np.ndim(precip) == 2:
        precip = np.ma.asarray(precip)[None]
    fields = _series(precip)
    model = "default" if velocity is None else _Advection(_on_cells(velocity, fields.shape[1:]))
    if len(fields) == 1 and velocity is not None:
        fields, sharp = fields[[0, 0]], True
    if np.ndim(timesteps) == 0:
        future = predict(fields, timesteps, model=model, sharp=sharp)
    else:
        now = np.equal(timesteps, 0)
        future = predict(fields, np.where(now, 1, timesteps), model=model, sharp=sharp)
        future[now] = fields[-1]
    return (future, time.perf_counter() - start) if measure_time else future


class _Past(NamedTuple):
    field: Field
    evolution: Evolution


class _Advection(Predictor[_Past]):
    """Forecasts a field as the pyramid does one that drifts, along a flow that is given on the cells."""

    context = 8

    def __init__(self, velocity: Tensor) -> None:
        super().__init__()
        self._velocity = velocity

    def observe(self, state: _Past | None, frame: Frame, elapsed: float = 1.0) -> _Past:
        return self.observe_with_gaps(state, frame, torch.zeros_like(frame, dtype=torch.bool), elapsed)

    def observe_with_gaps(self, state: _Past | None, frame: Frame, gaps: Tensor, elapsed: float) -> _Past:
        field = Field.of(frame, (~gaps).float())
        if state is None:
            return _Past(field, Evolution.empty(self._velocity[:, :1]))
        return _Past(field, state.evolution.extended(state.field, field, self._velocity, CELL, elapsed))

    def predict(self, state: _Past, leads: Sequence[float], *, sharp: bool = False) -> Iterator[Frame]:
        synthesis = Nowcast(state.field, self._velocity, CELL, state.evolution)
        return (synthesis.frame(lead, sharp) for lead in leads)

    def valid(self, state: _Past, leads: Sequence[float]) -> Iterator[Tensor]:
        return (sourced(travel(self._velocity, lead, CELL), CELL, state.field.seen) >= 0.5 for lead in leads)

    def motion(self, state: _Past) -> MotionField:
        return MotionField(enlarge(self._velocity, CELL, state.field.seen.shape), state.field.seen)


def _series(images: np.ndarray) -> np.ndarray:
    """Return (T, m, n) floats, with NaN where they were masked."""
    if np.ndim(images) != 3:
        raise InputError(f"the fields have shape {np.shape(images)}; expected (T, m, n), so stack them")
    series = np.ma.asarray(images)
    return as_array(series if series.dtype.kind == "f" else series.astype(float))


def _on_cells(velocity: np.ndarray, size: tuple[int, ...]) -> Tensor:
    vectors = np.ma.filled(np.ma.asarray(velocity, np.float32), np.nan)
    if vectors.shape != (2, *size):
        raise InputError(f"velocity has shape {vectors.shape}; expected {(2, *size)}, x and then y")
    if not np.isfinite(vectors).all():
        raise InputError("velocity holds NaN or infinity; fill those in, or pass None to have it measured")
    return shrink(torch.from_numpy(vectors.copy())[None], CELL)
