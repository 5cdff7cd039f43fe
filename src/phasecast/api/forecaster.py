"""The one driver that streams frames through a model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from phasecast.api.carrying import Travel, carried, carried_points
from phasecast.api.gaps import fill_gaps, find_gaps
from phasecast.api.layouts import Array, ArrayLayout, Layout, TensorLayout, as_array, checked_layout
from phasecast.api.limits import MAX_HORIZON
from phasecast.api.loading import (
    ON_ARRAYS,
    Device,
    Engine,
    Model,
    device_of,
    engine_for_arrays,
    for_fields,
    place_model,
    resolve_device,
)
from phasecast.api.quantities import Quantity, units_of
from phasecast.api.results import Forecast, Motion
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.surprise import Surprise, Watch, clips_of
from phasecast.api.timed_state import Observation, TimedState
from phasecast.api.timing import Clock, Horizon, Time, in_steps, leads_of
from phasecast.api.values import Units, is_float
from phasecast.errors import InputError
from phasecast.fields import FieldModel
from phasecast.io.labelled import Labelling
from phasecast.ops.arrays import Planes, as_numpy, is_tensor, namespace, on_host
from phasecast.ops.opencv import MAX_SIDE

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class _Past:
    """All that is known after a frame. It is a value, so a refused frame leaves no trace."""

    predictor: Engine
    layout: Layout
    units: Units
    track: TimedState
    state: Any
    gaps: Planes | None
    gradients: bool
    count: int
    labelling: Labelling
    watch: Watch | None = None

    def frames(self, leads: list[float], sharp: float) -> Iterator[Planes]:
        yield from map(
            self.decoded, self.predictor.predict(self.state, self.track.in_ticks(leads), sharp=sharp)
        )

    def decoded(self, frame: Planes) -> Planes:
        return self.units.decode(
            frame if self.gaps is None else namespace(frame).where(self.gaps, math.nan, frame)
        )

    def valid(self, leads: list[float]) -> Iterator[Planes]:
        for mask in self.predictor.valid(self.state, self.track.in_ticks(leads)):
            yield self.cleared_in_gaps(mask)

    def uncertainty(self, leads: list[float]) -> Iterator[Planes]:
        errors = (
            partial(FieldModel().uncertainty, read=self.units.in_decibels) if self.units.decibels else None
        )
        for error in (errors or self.predictor.uncertainty)(self.state, self.track.in_ticks(leads)):
            gaps = None if self.gaps is None else self.gaps.any(1, keepdims=True)
            yield error if gaps is None else namespace(error).where(gaps, math.nan, error)

    def travels(self, leads: list[float]) -> Iterator[Travel]:
        yield from self.predictor.travel(self.state, self.track.in_ticks(leads))

    def motion(self) -> tuple[Planes, Planes]:
        shift, confidence = self.predictor.motion(self.state)
        return shift * self.track.ticks_a_step, self.cleared_in_gaps(confidence)

    def cleared_in_gaps(self, field: Planes) -> Planes:
        return field if self.gaps is None else field * ~self.gaps.any(1, keepdims=True)

    def computed(self, results: Iterator[Any]) -> Iterator[Any]:
        """Advance a lazy computation in its autograd mode, without leaking that mode to the consumer."""
        while True:
            with _mode(self.predictor, self.gradients):
                result = next(results, None)
            if result is None:
                return
            yield result


class Forecaster:
    """Forecasts a live sequence: `observe` each frame as it comes, and `predict` whenever you like.

    Args:
        model: A shipped model's name, a checkpoint's path, or a `Predictor`.
        sharp: From 0 to 1, how much to keep of the detail that the model would fade as unpredictable.
        device: Where to compute; by default, where the frames are. Results go back to the frames' device.
        compile: Run a pyramid through `torch.compile`; other models ignore it. The first frames take long.
        surprise: Keep `.surprise` up to date. Each `observe` then also makes a forecast of its frame.
        normal: Clips of ordinary footage that surprise is judged against, in place of the stream's own past;
            or a forecaster that was given some.
        units: Such as "mm/h" or "dBZ", which mark a field of rain. A `DataArray` brings its own.
    """

    def __init__(
        self,
        model: Model = "default",
        *,
        sharp: float = 0.0,
        device: Device = None,
        compile: bool = False,
        surprise: bool = False,
        normal: Sequence[Frames] | Forecaster | None = None,
        units: str | None = None,
    ) -> None:
        if not (isinstance(sharp, int | float | np.number | np.bool_) and 0 <= float(sharp) <= 1):
            raise InputError(f"sharp={sharp!r} is out of range; use a number from 0 to 1, True or False")
        self._model, self._sharp, self._compile = model, float(sharp), compile
        self._for_arrays = engine_for_arrays(model) if device in (None, "cpu") and not compile else None
        self._chosen_device, self._predictor = device, self._for_arrays or self._placed(device)
        self._quantity = None if units is None else Quantity.of(units)
        self._past: _Past | None = None
        self._watch = Watch() if surprise else None
        if normal is not None and not surprise:
            raise InputError("normal footage only serves the surprise score; add surprise=True")
        if isinstance(normal, Forecaster) and not (normal._watch and normal._watch.taught):
            raise InputError("the forecaster in normal= was given no normal footage; give the clips")
        if normal is not None:
            self._watch = normal._watch if isinstance(normal, Forecaster) else self._studied(normal)

    def observe(self, frame: Array, time: Time | None = None) -> None:
        """Take in a frame: NumPy (H, W) or (H, W, C), a tensor (C, H, W) or (B, C, H, W), or a `DataArray`.

        It is copied, so its buffer may be reused. Give a `time` with every frame or with none; a
        `DataArray` brings its own.
        """
        past = self._past
        labelling = Labelling.of(frame, time, past.labelling if past else None)
        quantity = self._quantity or Quantity.of(None if past else units_of(frame))
        frame, time = as_array(frame), labelling.time
        layout = checked_layout(frame, past.layout if past else None)
        clock = past.track.clock.advance(time) if past else Clock.start(time)
        predictor = past.predictor if past else self._engine(layout, quantity)
        gradients = _asks_for_gradients(frame, predictor) or (past is not None and past.gradients)
        track = past.track if past else None
        if past and gradients and not past.gradients:
            track = deepcopy(track)  # autograd refuses tensors made in inference mode, but not their copies
        with _mode(predictor, gradients):
            in_numpy = isinstance(predictor, ON_ARRAYS) and isinstance(layout, ArrayLayout)
            given = layout.copy_planes(frame) if in_numpy else layout.copy_in(frame)  # type: ignore[union-attr]
            decibels = quantity.decibels if getattr(predictor, "takes_rates", False) else None
            units = Units.fit(given, past.units) if past else Units.fit(given, decibels=decibels)
            values, gaps = self._prepare(given, units)
            track = (track.extend if track else TimedState.start)(
                predictor, None if _blank(gaps) else Observation(values, gaps), clock
            )
            # Until there is data, a forecast is all NaN; the blank frame only lends it a shape.
            state = predictor.observe(None, values) if track.state is None else track.state
        new = _Past(predictor, layout, units, track, state, gaps, gradients, self._count + 1, labelling)
        if self._watch:
            with _mode(predictor, gradients=False):
                new = replace(new, watch=_watched((past and past.watch) or self._watch, past, new, given))
        self._past = new

    def predict(self, horizon: Horizon = 10) -> Array:
        """Return future frames, stacked along time, for a count of steps, a duration or a list of leads."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        frames = past.layout.stack(past.computed(past.frames(leads, self._sharp)), len(leads))
        return past.labelling.on_forecast(frames, self.step, leads)

    def forecast(self, horizon: Horizon = 10) -> Forecast:
        """Return what `predict` does, with its validity mask and its leads."""
        self._ready()
        leads = leads_of(horizon, self.step)
        return Forecast(self.predict(leads), self.valid(leads), np.array(leads))

    def valid(self, horizon: Horizon = 10) -> Array:
        """Return where each future frame rests on something observed."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        valid = past.layout.one_plane().stack(past.computed(past.valid(leads)), len(leads))
        return past.labelling.on_fields("valid", valid, self.step, leads)

    def stream(self, horizon: Horizon = 10) -> Iterator[Array]:
        """Yield what `predict` returns, a frame at a time. Frames observed meanwhile do not change it."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        frames = map(past.layout.copy_out, past.computed(past.frames(leads, self._sharp)))
        return past.labelling.on_each(frames, self.step, leads)

    def uncertainty(self, horizon: Horizon = 10) -> Array:
        """Return each pixel's expected root mean square error, as float32 in the frames' units.

        It is that of the faded forecast, whatever `sharp` is.
        """
        past, leads = self._ready(), leads_of(horizon, self.step)
        errors = past.layout.one_plane("float32").stack(past.computed(past.uncertainty(leads)), len(leads))
        return past.labelling.on_fields("uncertainty", errors, self.step, leads)

    def carry(self, layer: Array, horizon: Horizon = 10) -> Array:
        """Return a mask, labels or a map on the newest frame's grid, as it will lie at each lead.

        Booleans and integers are never blended. Floats are interpolated, and NaN moves without spreading.
        """
        past, leads = self._ready(), leads_of(horizon, self.step)
        return carried(layer, past.layout, past.computed(past.travels(leads)), len(leads))

    def carry_points(self, points: Array, horizon: Horizon = 10) -> Array:
        """Return where the newest frame's points, `(N, 2)` as `(x, y)`, will be at each lead: `(L, N, 2)`."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        return carried_points(points, past.layout, past.computed(past.travels(leads)))

    @property
    def motion(self) -> Motion:
        """The motion that led to the newest frame, on that frame's grid."""
        past = self._ready()
        with _mode(past.predictor, past.gradients):
            shift, confidence = past.motion()
        return Motion(
            past.labelling.on_field("shift", past.layout.copy_field(shift)),
            past.labelling.on_field("confidence", past.layout.copy_field(confidence)[..., 0]),
        )

    @property
    def surprise(self) -> Surprise:
        """How unexpected the newest frame was, judged only by the frames before it."""
        if not self._watch:
            raise InputError(
                "this forecaster keeps no surprise score; make it with Forecaster(surprise=True)"
            )
        if self._past is None or self._past.watch is None:
            raise InputError("a surprise score needs a frame, but got none; observe one first")
        return self._past.watch.surprise(self._past.layout)

    @property
    def step(self) -> float | None:
        """The lower median spacing of the frames' times, in seconds. None until two have been given."""
        return self._past.track.clock.step if self._past else None

    @property
    def context(self) -> int:
        """How many of the latest frames have a say in a forecast, near enough."""
        return (
            for_fields(self._predictor) if self._quantity and self._quantity.is_field else self._predictor
        ).context

    def reset(self) -> None:
        """Forget every frame. The next one starts a sequence, and may be of another kind or size."""
        self._past = None

    @property
    def _count(self) -> int:
        return self._past.count if self._past else 0

    def _ready(self) -> _Past:
        if self._past is None or self._count < 2:
            raise InputError(f"a forecast needs at least 2 frames, but got {self._count}; give more frames")
        return self._past

    def _studied(self, normal: Sequence[Frames]) -> Watch:
        self._watch = watch = Watch(studying=True)
        for clip in clips_of(normal):
            for frame, time in timed_frames(clip, None):
                self.observe(frame, time)
            self._watch = watch = (self._past and self._past.watch) or watch
            self.reset()
        return watch.studied()

    def _placed(self, device: Device) -> Engine:
        place = None if device is None else resolve_device(device)
        predictor = place_model(self._model, place)
        self._device: torch.device = place or device_of(predictor) or resolve_device("cpu")
        return predictor.compiled() if self._compile else predictor

    def _engine(self, layout: Layout, quantity: Quantity) -> Engine:
        self._follow(layout)
        return for_fields(self._predictor) if quantity.is_field and layout.channels == 1 else self._predictor

    def _follow(self, layout: Layout) -> None:
        """Keep arrays in NumPy if the model can. Else go to the frames' device, unless one was chosen."""
        if isinstance(layout, ArrayLayout) and self._for_arrays and 2 * max(layout.shape) <= MAX_SIDE:
            self._predictor = self._for_arrays
            return
        device = self._chosen_device or (layout.device if isinstance(layout, TensorLayout) else None)
        if isinstance(self._predictor, ON_ARRAYS) or (
            self._chosen_device is None and device not in (None, self._device)
        ):
            self._predictor = self._placed(device)

    def _prepare(self, values: Planes, units: Units) -> tuple[Planes, Planes | None]:
        """Return a frame as the model takes it, and where it had no data."""
        encoded = units.encode(values)
        encoded = encoded.to(self._device) if is_tensor(encoded) else encoded
        gaps = find_gaps(encoded) if is_float(values.dtype) else None
        return encoded if gaps is None else fill_gaps(encoded, gaps), gaps


def _watched(watch: Watch, past: _Past | None, new: _Past, frame: Planes) -> Watch:
    """Hold a frame against what was foreseen for its time. The faded forecast is the expected frame."""
    clock = new.track.clock
    if past is None or past.count < 2:
        return watch.unready(as_numpy(frame), clock.step)
    step = past.track.clock.step
    lead = 1.0 if step is None else min(in_steps(clock.spacings[-1], step), MAX_HORIZON)
    (expected,) = past.frames([lead], sharp=0.0)
    return watch.after(as_numpy(expected), as_numpy(frame), [*map(as_numpy, new.motion())], clock.step)


def _blank(gaps: Planes | None) -> bool:
    """Tell whether a frame is known to have no data at all. A device is not asked, or it would stall."""
    return gaps is not None and on_host(gaps) and bool(gaps.all())


def _asks_for_gradients(frame: Array, predictor: Engine) -> bool:
    """Tell whether a tensor, or the weights that meet one, would have autograd record."""
    if isinstance(predictor, ON_ARRAYS) or not (is_tensor(frame) and namespace(frame).is_grad_enabled()):
        return False
    return frame.requires_grad or any(weights.requires_grad for weights in predictor.parameters())


@contextmanager
def _mode(predictor: Engine, gradients: bool) -> Iterator[None]:
    """Record only if asked, and leave any autocast: shifts of a hundredth of a pixel need float32."""
    with ExitStack() as stack:
        if not isinstance(predictor, ON_ARRAYS):
            import torch

            if not gradients:
                stack.enter_context(torch.inference_mode())
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(device, enabled=False))
        yield
