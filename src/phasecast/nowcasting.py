"""pysteps' motion, nowcast and ensemble methods, on its 2.x Datasets or 1.x arrays. They never import it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from phasecast.api import Forecaster
from phasecast.api.ensembles import Ensemble
from phasecast.api.functions import fed
from phasecast.api.layouts import as_array
from phasecast.api.loading import Model
from phasecast.api.quantities import units_of
from phasecast.api.timing import Clock, leads_of
from phasecast.errors import InputError
from phasecast.fields import FieldModel
from phasecast.io.labelled import PERIOD, REFERENCE_TIME, Labelling, is_dataset, times_of

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

__all__ = ["ensemble", "forecast", "motion"]

_GRID, _VELOCITY = ("y", "x"), ("velocity_x", "velocity_y")
_MEMBER, _MEMBER_ATTRIBUTES = (
    "ens_number",
    {"long_name": "ensemble member", "standard_name": "realization", "units": ""},
)
# What may follow `timesteps` by position, in pysteps' order.
_EXTRAPOLATION = ("extrap_method", "extrap_kwargs", "measure_time")
_SPROG = ("precip_thr", "norain_thr", "n_cascade_levels", "extrap_method")
_STEPS = (
    "n_ens_members",
    "n_cascade_levels",
    "precip_thr",
    "norain_thr",
    "kmperpixel",
    "timestep",
    "extrap_method",
)


class _Call(NamedTuple):
    """A method's arguments, whichever form they came in."""

    scans: np.ndarray
    units: str | None
    dataset: Dataset | None = None
    times: np.ndarray | None = None
    velocity: Any = None

    @classmethod
    def of(cls, given: Any, velocity: Any = None) -> Self:
        if is_dataset(given):
            precip = _precip_of(given)
            return cls(
                _series(precip.values), units_of(precip), given, times_of(precip.time), _velocity_of(given)
            )
        scans = _series(np.ma.asarray(given)[None] if np.ndim(given) == 2 else given)
        # Arrays have no units, but pysteps' scripts pass rates, or decibels with the dry ground below 0.
        known = scans[np.isfinite(scans)]
        return cls(scans, "dB" if known.size and np.quantile(known, 0.05) < 0 else None, velocity=velocity)

    def model(self) -> FieldModel:
        if self.velocity is None:
            return FieldModel()
        vectors = np.ma.filled(np.ma.asarray(self.velocity, np.float32), np.nan)
        if vectors.shape != (2, *self.scans.shape[1:]):
            raise InputError(
                f"velocity has shape {vectors.shape}; expected {(2, *self.scans.shape[1:])}, x and then y"
            )
        if not np.isfinite(vectors).all():
            raise InputError(
                "velocity holds NaN or infinity; fill those in, or pass None to have it measured"
            )
        return FieldModel(vectors[None])

    def returned(self, future: np.ndarray, steps: Sequence[float]) -> Any:
        """Return a nowcast `(L, m, n)`, or members of one, in the form that the scans came in."""
        if self.dataset is None or self.times is None:
            return future
        precip = _precip_of(self.dataset)
        step = reduce(
            Clock.advance, self.times[1:], Clock.start(self.times[0])
        ).step or precip.time.attrs.get("stepsize")
        if step is None:
            raise InputError(
                "the Dataset has one time and no step; set dataset.time.attrs['stepsize'] (seconds)"
            )
        first = future if future.ndim == 3 else future[0]
        labelled = (
            Labelling.of(precip[-1], None, None).on_forecast(first, float(step), steps).drop_vars(PERIOD)
        )
        if future.ndim == 4:
            numbers = {_MEMBER: (_MEMBER, np.arange(1, len(future) + 1), _MEMBER_ATTRIBUTES)}
            labelled = labelled.expand_dims({_MEMBER: len(future)}).copy(data=future).assign_coords(numbers)
        lasting = self.dataset.drop_dims("time").drop_vars([*_VELOCITY, REFERENCE_TIME], errors="ignore")
        nowcast = lasting.assign({precip.name: labelled})
        for name in ("time", REFERENCE_TIME):
            nowcast[name].encoding = dict(precip.time.encoding)
        return nowcast


def motion(
    input_images: Any = None,
    *options: Any,
    dataset: Dataset | None = None,
    model: Model = "field",
    **ignored: Any,
) -> Any:
    """Return the advection field (2, m, n) of two or more images (T, m, n): x and y, in pixels a step.

    A pysteps Dataset, given first or as `dataset`, comes back with the field as `velocity_x` and
    `velocity_y`. It is smooth and defined everywhere, dry places and gaps included, as extrapolation needs.
    Options of pysteps' own methods, such as `verbose`, are accepted and ignored.
    """
    call = _Call.of(input_images if dataset is None else dataset)
    shift = fed(Forecaster(model, units=call.units), call.scans, call.times).motion.shift
    velocity = np.moveaxis(shift, -1, 0).astype(float, order="C")
    if call.dataset is None:
        return velocity
    return call.dataset.assign({name: (_GRID, part) for name, part in zip(_VELOCITY, velocity, strict=True)})


def forecast(*arguments: Any, sharp: float = 0.0, **options: Any) -> Any:
    """Stand in for `extrapolation` or `sprog`: `(dataset, timesteps)` or `(precip, velocity, timesteps)`.

    A Dataset gives a Dataset on the forecast's times, and arrays give (timesteps, m, n), in the units given.
    Further arguments, by position or name, are those of pysteps' method; any not listed here is ignored.

    Args:
        precip: The latest fields (T, m, n), oldest first. A single one, (m, n), is moved and not damped.
        velocity: An advection field (2, m, n) from any motion method, or None to measure one.
        dataset: A pysteps Dataset, in place of those two. If it has no velocity, that is measured.
        timesteps: A count of steps, or a list of leads. Lead 0 is the newest field.
        sharp: From 0 to 1, where the field is only moved.
        extrap_method: "eulerian" leaves the field where it is.
        extrap_kwargs: `vel_timestep` is a step's length in the units of a list of leads. `outval` is the
            value for what flows in unseen, or "min"; without it, that is guessed from the rain near.
        measure_time: Return the nowcast and the seconds that it took.
    """
    start = time.perf_counter()
    call, steps, options = _bound(arguments, options, _EXTRAPOLATION, _SPROG)
    if len(call.scans) == 1 and call.velocity is not None:
        forecaster = fed(Forecaster(call.model(), sharp=1, units=call.units), call.scans[[0, 0]], None)
    else:
        forecaster = fed(Forecaster(call.model(), sharp=sharp, units=call.units), call.scans, call.times)
    futures = _futures(
        call, forecaster, steps, options, lambda leads: (x[None] for x in forecaster.stream(leads))
    )
    nowcast = call.returned(np.concatenate([*futures]), steps)
    return (nowcast, time.perf_counter() - start) if options.get("measure_time") else nowcast


def ensemble(*arguments: Any, **options: Any) -> Any:
    """Stand in for `steps`. The arguments are as in `forecast`, but at least two fields are needed.

    A Dataset gives a Dataset with the dimension `ens_number`, and arrays give (members, timesteps, m, n).

    Args:
        n_ens_members: How many; 24 by default. It may follow `timesteps` by position.
        seed: The same one gives the same members.
        callback: Called with the members (n_ens_members, m, n) of each lead, as they are made.
        return_output: If False, keep none of them and return None.
        measure_time: Return the nowcast, the seconds until the first lead was begun, and those after.
    """
    start = time.perf_counter()
    call, steps, options = _bound(arguments, options, _STEPS, _STEPS)
    forecaster = Ensemble(
        options.get("n_ens_members", 24), options.get("seed"), units=call.units, model=call.model()
    )
    fed(forecaster, call.scans, call.times)
    begun, kept = time.perf_counter(), []

    def by_lead(leads: list[float]) -> Iterator[np.ndarray]:
        members = forecaster.members(leads)
        return (np.stack([next(members) for _ in range(forecaster.count)]) for _ in leads)

    for members in _futures(call, forecaster, steps, options, by_lead):
        if callback := options.get("callback"):
            callback(members)
        if options.get("return_output", True):
            kept.append(members)
    nowcast = call.returned(np.stack(kept, 1), steps) if kept else None
    return (nowcast, begun - start, time.perf_counter() - begun) if options.get("measure_time") else nowcast


def _bound(
    arguments: tuple[Any, ...],
    named: Mapping[str, Any],
    after_text: tuple[str, ...],
    after_number: tuple[str, ...],
) -> tuple[_Call, list[float], dict[str, Any]]:
    """Return the call, its leads in steps and its options. What follows `timesteps` tells their order."""
    whole = is_dataset(arguments[0] if arguments else named.get("dataset", named.get("precip")))
    names: tuple[str, ...] = ("dataset", "timesteps") if whole else ("precip", "velocity", "timesteps")
    further = arguments[len(names) : len(names) + 1]
    names += after_text if further and isinstance(further[0], str) else after_number
    if len(arguments) > len(names) or {*names[: len(arguments)]} & {*named}:
        raise InputError(f"too many arguments by position; expected at most {', '.join(names)}, each once")
    options = {**dict(zip(names, arguments, strict=False)), **named}
    timesteps = options.get("timesteps")
    if timesteps is None or np.ndim(timesteps) > 1:
        raise InputError("timesteps is missing; give (dataset, timesteps), or (precip, velocity, timesteps)")
    options = {**options, **(options.get("extrap_kwargs") or {})}
    call = _Call.of(options.get("dataset", options.get("precip")), options.get("velocity"))
    if str(options.get("extrap_method")).lower() == "eulerian":
        call = call._replace(velocity=np.zeros((2, *call.scans.shape[1:])))
    if not np.ndim(timesteps):
        return call, leads_of(timesteps, None), options
    if not isinstance(length := options.get("vel_timestep", 1), int | float | np.number) or not length > 0:
        raise InputError(f"vel_timestep={length!r} is out of range; use a number above 0")
    return call, [float(lead / length) for lead in timesteps], options


def _futures(
    call: _Call,
    forecaster: Forecaster,
    steps: list[float],
    options: Mapping[str, Any],
    drawn: Callable[[list[float]], Iterator[np.ndarray]],
) -> Iterator[np.ndarray]:
    """Yield `(members, m, n)` for each lead, with the newest scan at lead 0 and `outval` where it applies."""
    leads, outval = [step or 1.0 for step in steps], options.get("outval")
    if isinstance(outval, str) and outval != "min":
        raise InputError(f"outval={outval!r} is not a value; use a number, NaN or 'min'")
    for step, lead, future in zip(steps, leads, drawn(leads), strict=True):
        if not step:
            future[:] = call.scans[-1]
        elif outval is not None:
            unseen = ~forecaster.valid([lead])[0] & np.isfinite(call.scans[-1])
            future[:, unseen] = np.nanmin(call.scans[-1]) if isinstance(outval, str) else outval
        yield future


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


def _series(images: np.ndarray) -> np.ndarray:
    """Return (T, m, n) floats, with NaN where they were masked."""
    if np.ndim(images) != 3:
        raise InputError(f"the fields have shape {np.shape(images)}; expected (T, m, n), so stack them")
    series = np.ma.asarray(images)
    return as_array(series if series.dtype.kind == "f" else series.astype(float))
