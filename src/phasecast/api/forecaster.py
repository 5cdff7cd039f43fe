"""The one driver that streams frames through a model."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phasecast.api.gaps import fill_gaps, find_gaps
from phasecast.api.labelled import Labelling
from phasecast.api.layouts import Array, Layout, TensorLayout, as_array, checked_layout
from phasecast.api.limits import MAX_HORIZON
from phasecast.api.loading import Device, Model, device_of, place_model, resolve_device
from phasecast.api.results import Forecast, Motion
from phasecast.api.surprise import Alertness, Surprise
from phasecast.api.timing import Clock, Horizon, Time, in_steps, leads_of
from phasecast.api.track import Observation, Track
from phasecast.api.values import Units
from phasecast.errors import InputError
from phasecast.models import Predictor


@dataclass(frozen=True)
class _Past:
    """All that is known after a frame. It is a value, so a refused frame leaves no trace."""

    predictor: Predictor
    layout: Layout
    units: Units
    track: Track
    state: Any
    gaps: Tensor | None
    gradients: bool
    count: int
    labelling: Labelling
    alertness: Alertness | None

    def frames(self, leads: list[float], sharp: bool) -> Iterator[Tensor]:
        for frame in self.predictor.predict(self.state, self.track.in_ticks(leads), sharp=sharp):
            yield self.units.decode(frame if self.gaps is None else frame.masked_fill(self.gaps, math.nan))

    def valid(self, leads: list[float]) -> Iterator[Tensor]:
        for mask in self.predictor.valid(self.state, self.track.in_ticks(leads)):
            yield self.cleared_in_gaps(mask)

    def cleared_in_gaps(self, field: Tensor) -> Tensor:
        return field if self.gaps is None else field.masked_fill(self.gaps.any(1, keepdim=True), 0)


class Forecaster:
    """Forecasts a live sequence: `observe` each frame as it comes, and `predict` whenever you like.

    Args:
        model: A shipped model's name, a checkpoint's path, or a `Predictor`.
        sharp: Keep detail that the model would fade as unpredictable. It looks better and scores worse.
        device: Where to compute; by default, where the frames are. Results go back to the frames' device.
        compile: Run a pyramid through `torch.compile`; other models ignore it. The first frames take long.
        surprise: Keep `.surprise` up to date. Each `observe` then also makes a forecast of its frame.
    """

    def __init__(
        self,
        model: Model = "default",
        *,
        sharp: bool = False,
        device: Device = None,
        compile: bool = False,
        surprise: bool = False,
    ) -> None:
        self._model, self._sharp, self._compile, self._surprise = model, sharp, compile, surprise
        self._chosen_device = None if device is None else resolve_device(device)
        self._place(self._chosen_device)
        self._past: _Past | None = None

    def observe(self, frame: Array, time: Time | None = None) -> None:
        """Take in a frame: NumPy (H, W) or (H, W, C), a tensor (C, H, W) or (B, C, H, W), or a `DataArray`.

        It is copied, so its buffer may be reused. Give a `time` with every frame or with none; a
        `DataArray` brings its own.
        """
        past = self._past
        labelling = Labelling.of(frame, time, past.labelling if past else None)
        frame, time = as_array(frame), labelling.time
        layout = checked_layout(frame, past.layout if past else None)
        clock = past.track.clock.advance(time) if past else Clock.start(time)
        if past is None:
            self._follow(layout)
        gradients = _asks_for_gradients(frame) or (past is not None and past.gradients)
        track = past.track if past else None
        if past and gradients and not past.gradients:
            track = deepcopy(track)  # autograd refuses tensors made in inference mode, but not their copies
        with _mode(gradients):
            given = layout.copy_in(frame)
            units = past.units if past else Units.fit(given)
            values, gaps = self._prepare(given, units)
            track = (track.extend if track else Track.start)(
                self._predictor, None if _blank(gaps) else Observation(values, gaps), clock
            )
            # Until there is data, a forecast is all NaN; the blank frame only lends it a shape.
            state = self._predictor.observe(None, values) if track.state is None else track.state
        alertness = None
        if self._surprise:
            with _mode(gradients=False):
                alertness = _alerted(past, given, clock)
        count = self._count + 1
        self._past = _Past(
            self._predictor, layout, units, track, state, gaps, gradients, count, labelling, alertness
        )

    def predict(self, horizon: Horizon = 10) -> Array:
        """Return future frames, stacked along time, for a count of steps or a list of leads."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        frames = past.layout.stack(_computed(past.frames(leads, self._sharp), past.gradients), len(leads))
        return past.labelling.on_forecast(frames, self.step, leads)

    def forecast(self, horizon: Horizon = 10) -> Forecast:
        """Return what `predict` does, with its validity mask and its leads."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        frames = self.predict(leads)
        valid = past.layout.for_masks().stack(_computed(past.valid(leads), past.gradients), len(leads))
        return Forecast(frames, past.labelling.on_masks(valid, self.step, leads), np.array(leads))

    def stream(self, horizon: Horizon = 10) -> Iterator[Array]:
        """Yield what `predict` returns, a frame at a time. Frames observed meanwhile do not change it."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        frames = map(past.layout.copy_out, _computed(past.frames(leads, self._sharp), past.gradients))
        return past.labelling.on_each(frames, self.step, leads)

    @property
    def motion(self) -> Motion:
        """The motion that led to the newest frame, on that frame's grid."""
        past = self._ready()
        with _mode(past.gradients):
            shift, confidence = past.predictor.motion(past.state)
            shift, confidence = shift * past.track.ticks_a_step, past.cleared_in_gaps(confidence)
        return Motion(
            past.labelling.on_field("shift", past.layout.copy_field(shift)),
            past.labelling.on_field("confidence", past.layout.copy_field(confidence)[..., 0]),
        )

    @property
    def surprise(self) -> Surprise:
        """How unexpected the newest frame was, judged only by the frames before it."""
        if not self._surprise:
            raise InputError(
                "this forecaster keeps no surprise score; make it with Forecaster(surprise=True)"
            )
        if self._past is None or self._past.alertness is None:
            raise InputError("a surprise score needs a frame, but got none; observe one first")
        return self._past.alertness.surprise(self._past.layout)

    @property
    def step(self) -> float | None:
        """The lower median spacing of the frames' times, in seconds. None until two have been given."""
        return self._past.track.clock.step if self._past else None

    @property
    def context(self) -> int:
        """How many of the latest frames have a say in a forecast, near enough."""
        return self._predictor.context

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

    def _place(self, device: torch.device | None) -> None:
        predictor = place_model(self._model, device)
        self._device = device or device_of(predictor) or torch.device("cpu")
        self._predictor = predictor.compiled() if self._compile else predictor

    def _follow(self, layout: Layout) -> None:
        """Move to where the frames are, unless a device was chosen."""
        if self._chosen_device is None and isinstance(layout, TensorLayout) and layout.device != self._device:
            self._place(layout.device)

    def _prepare(self, values: Tensor, units: Units) -> tuple[Tensor, Tensor | None]:
        """Return a frame as the model takes it, and where it had no data."""
        encoded = units.encode(values).to(self._device)
        gaps = find_gaps(encoded) if values.is_floating_point() else None
        return encoded if gaps is None else fill_gaps(encoded, gaps), gaps


def _alerted(past: _Past | None, frame: Tensor, clock: Clock) -> Alertness:
    """Hold a frame against what was foreseen for its time. The faded forecast is the expected frame."""
    if past is None or past.alertness is None or past.count < 2:
        return Alertness.unready(frame)
    step = past.track.clock.step
    lead = 1.0 if step is None else min(in_steps(clock.spacings[-1], step), MAX_HORIZON)
    (expected,) = past.frames([lead], sharp=False)
    return past.alertness.after(expected, frame.to(expected.device))


def _blank(gaps: Tensor | None) -> bool:
    """Tell whether a frame is known to have no data at all. A device is not asked, or it would stall."""
    return gaps is not None and gaps.is_cpu and bool(gaps.all())


def _asks_for_gradients(frame: Array) -> bool:
    return isinstance(frame, Tensor) and frame.requires_grad and torch.is_grad_enabled()


@contextmanager
def _mode(gradients: bool) -> Iterator[None]:
    """Record only if asked, and leave any autocast: shifts of a hundredth of a pixel need float32."""
    with nullcontext() if gradients else torch.inference_mode(), ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


def _computed(tensors: Iterator[Tensor], gradients: bool) -> Iterator[Tensor]:
    """Advance a lazy computation in its autograd mode, without leaking that mode to the consumer."""
    while True:
        with _mode(gradients):
            tensor = next(tensors, None)
        if tensor is None:
            return
        yield tensor
