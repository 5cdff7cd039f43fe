"""pysteps' motion and nowcast methods, on its 2.x Datasets or 1.x arrays. They do not import pysteps."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasecast.api import Forecaster, predict
from phasecast.api.layouts import as_array
from phasecast.api.loading import Model
from phasecast.api.timing import Clock
from phasecast.errors import InputError
from phasecast.fields import Evolution, Field, Nowcast, pooled_shift, travel
from phasecast.io.labelled import PERIOD, REFERENCE_TIME, Labelling, is_dataset, times_of
from phasecast.models import Frame, MotionField, Predictor
from phasecast.ops import CELL, enlarge, shrink, sourced

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

__all__ = ["forecast", "motion"]

_GRID, _VELOCITY = ("y", "x"), ("velocity_x", "velocity_y")


def motion(
    input_images: Any = None, *, dataset: Dataset | None = None, model: Model = "default", **ignored: Any
) -> Any:
    """Return the advection field (2, m, n) of two or more images (T, m, n): x and y, in pixels a step.

    A pysteps Dataset, given first or as `dataset`, comes back with the field as `velocity_x` and
    `velocity_y`. It is smooth and defined everywhere, dry places and gaps included, as extrapolation needs.
    Options of pysteps' own methods, such as `verbose`, are accepted and ignored.
    """
    given: Any = input_images if dataset is None else dataset
    if not is_dataset(given):
        return _motion(_series(given), model)
    precip = _precip_of(given)
    velocity = _motion(_series(precip.values), model, times_of(precip.time))
    return given.assign({name: (_GRID, part) for name, part in zip(_VELOCITY, velocity, strict=True)})


def forecast(
    precip: Any = None,
    velocity: Any = None,
    timesteps: int | Sequence[float] | None = None,
    *,
    dataset: Dataset | None = None,
    sharp: float = 0.0,
    measure_time: bool = False,
    **ignored: Any,
) -> Any:
    """Return a nowcast in the units given: `forecast(dataset, timesteps)` or `(precip, velocity, timesteps)`.

    A Dataset gives a Dataset on the forecast's times, and arrays give an array (timesteps, m, n).

    Args:
        precip: The latest fields (T, m, n), oldest first. A single one, (m, n), is moved and not damped.
        velocity: An advection field (2, m, n) from any motion method, or None to measure one.
        timesteps: A count of steps, or a list of leads in steps. Lead 0 is the newest field.
        dataset: A pysteps Dataset, in place of `precip` and `velocity`. If it has none, motion is measured.
        sharp: Only move the field, and do not damp it.
        measure_time: Return the nowcast and the seconds that it took, as pysteps' extrapolation does.
        ignored: Options of pysteps' own methods, such as `precip_thr`.
    """
    start = time.perf_counter()
    given: Any = precip if dataset is None else dataset
    if is_dataset(given):
        if (velocity is None) == (timesteps is None):
            raise InputError("with a Dataset, call forecast(dataset, timesteps), and give any option by name")
        future = _dataset_nowcast(given, velocity if timesteps is None else timesteps, sharp)
    elif timesteps is None:
        raise InputError("timesteps is missing; with arrays, call forecast(precip, velocity, timesteps)")
    else:
        future = _nowcast(given, velocity, timesteps, sharp)
    return (future, time.perf_counter() - start) if measure_time else future


def _motion(images: np.ndarray, model: Model, times: np.ndarray | None = None) -> np.ndarray:
    forecaster = Forecaster(model)
    for index, image in enumerate(images):
        forecaster.observe(image, None if times is None else times[index])
    shift, confidence = (
        torch.from_numpy(np.atleast_3d(field)).movedim(-1, 0)[None] for field in forecaster.motion
    )
    dense = pooled_shift(shrink(shift, CELL), shrink(confidence, CELL))
    return enlarge(dense, CELL, shift.shape)[0].double().numpy()


def _nowcast(
    precip: np.ndarray, velocity: Any, timesteps: Any, sharp: float, times: np.ndarray | None = None
) -> Any:
    if np.ndim(precip) == 2:
        precip = np.ma.asarray(precip)[None]
    fields = _series(precip)
    model = "default" if velocity is None else _Advection(_on_cells(velocity, fields.shape[1:]))
    if len(fields) == 1 and velocity is not None:
        fields, times, sharp = fields[[0, 0]], None, True
    if np.ndim(timesteps) == 0:
        return predict(fields, timesteps, model=model, times=times, sharp=sharp)
    now = np.equal(timesteps, 0)
    future = predict(fields, np.where(now, 1, timesteps), model=model, times=times, sharp=sharp)
    future[now] = fields[-1]
    return future


def _dataset_nowcast(dataset: Dataset, timesteps: Any, sharp: float) -> Dataset:
    precip = _precip_of(dataset)
    times = times_of(precip.time)
    step = reduce(Clock.advance, times[1:], Clock.start(times[0])).step or precip.time.attrs.get("stepsize")
    if step is None:
        raise InputError("the Dataset has one time and no step; set dataset.time.attrs['stepsize'] (seconds)")
    future = _nowcast(precip.values, _velocity_of(dataset), timesteps, sharp, times)
    leads = timesteps if np.ndim(timesteps) else range(1, len(future) + 1)
    labelled = Labelling.of(precip[-1], None, None).on_forecast(future, float(step), leads)
    lasting = dataset.drop_dims("time").drop_vars([*_VELOCITY, REFERENCE_TIME], errors="ignore")
    nowcast = lasting.assign({precip.name: labelled.drop_vars(PERIOD)})
    for name in ("time", REFERENCE_TIME):
        nowcast[name].encoding = dict(precip.time.encoding)
    return nowcast


def _precip_of(dataset: Dataset) -> DataArray:
    if (name := dataset.attrs.get("precip_var")) not in dataset.data_vars:
        raise InputError(f"attrs['precip_var'] is {name!r}; set it to one of {list(dataset.data_vars)}")
    precip = dataset[name]
    if {*precip.dims} != {"time", *_GRID} or "time" not in precip.coords or not precip.size:
        raise InputError(f"{name} has the sizes {dict(precip.sizes)}; expected dated scans on (time, y, x)")
    return precip.transpose("time", *_GRID)


def _velocity_of(dataset: Dataset) -> np.ndarray | None:
    found = {name: dataset[name].dims for name in _VELOCITY if name in dataset}
    if not found:
        return None
    if [{*dims} for dims in found.values()] != [{*_GRID}] * 2:
        raise InputError(f"the velocity is {found}; expected velocity_x and velocity_y, each on (y, x)")
    return np.stack([dataset[name].transpose(*_GRID) for name in _VELOCITY])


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

    def predict(self, state: _Past, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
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
