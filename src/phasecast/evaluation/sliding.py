"""One streamed pass over a clip, forecasting from each frame and scoring against those that follow."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from phasecast.api import Forecaster
from phasecast.api.ensembles import Ensemble, check_ensemble_model
from phasecast.api.layouts import Layout, as_array, checked_layout
from phasecast.api.loading import Device, Model
from phasecast.api.quantities import units_of
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.timing import Clock, Time, Times, in_steps, interval
from phasecast.evaluation.rules import Rules
from phasecast.evaluation.scaling import ValueRange, range_of
from phasecast.evaluation.scores import Evaluation
from phasecast.evaluation.tally import Tally


@dataclass(frozen=True)
class _Held:
    """A private (B, C, H, W) copy of a frame, held until the forecaster reaches it."""

    values: Tensor
    layout: Layout
    time: Time | None


def evaluate(
    frames: Frames,
    horizon: int = 10,
    *,
    model: Model = "default",
    times: Times | None = None,
    stride: int = 1,
    warmup: int = 2,
    value_range: ValueRange | None = None,
    threshold: float | None = None,
    window: int | None = None,
    members: int | None = None,
    exceed: Sequence[float] = (),
    sharp: float = 0.0,
    device: Device = None,
    on_frame: Callable[[], object] | None = None,
) -> Evaluation:
    """Score forecasts of the next `horizon` frames all along a clip, beside the repeated last frame.

    Only `horizon + 1` frames are held at once. Each forecast is made for the true frame's own time.
    `frames`, `model`, `times`, `sharp` and `device` are as in `predict`.

    Args:
        stride: Frames from one scored forecast to the next. The model still sees every frame.
        warmup: Frames observed before the first scored forecast.
        value_range: The values that count as 0 and 1. By default, the whole range of uint8 and uint16;
            for other dtypes [0, 1] if that holds the frames, else their extremes, found by a first pass.
        threshold: Also score where values reach this, in the frames' own units, by CSI and FSS.
        window: The side of FSS's square neighbourhood, in pixels; by default 9. It needs a `threshold`.
        members: Also score an ensemble of so many, of a field, by CRPS, Brier scores, reliability and ranks.
        exceed: The values for those Brier scores; by default `threshold`, or 1 and 5.
        on_frame: Called as each frame is read, to show progress.
    """
    rules = Rules.checked(horizon, stride, warmup, value_range, threshold, window, members, exceed)
    if members:
        check_ensemble_model(model)
    make = partial(Ensemble, members, 0) if members else partial(Forecaster, model)
    forecaster = make(sharp=sharp, device=device, units=units_of(frames))
    tally, count = slide(forecaster, frames, times, rules, on_frame=on_frame)
    rules.check_length(count)
    return tally.evaluation()


@torch.no_grad()
def slide(
    forecaster: Forecaster,
    frames: Frames,
    times: Times | None,
    rules: Rules,
    *,
    on_frame: Callable[[], object] | None = None,
    on_observed: Callable[[Tensor], object] | None = None,
) -> tuple[Tally, int]:
    """Return the sums of the scores, and how many frames there were.

    `on_observed` gets each (B, C, H, W) frame as the forecaster takes it in. Without it, the forecaster
    is spared the last frames, from which nothing can be scored.
    """
    tally, count = Tally(rules), 0
    for count, (newest, ahead) in enumerate(_windows(_held_frames(frames, times), rules, on_frame), start=1):
        whole = len(ahead) == rules.horizon
        if not whole and on_observed is None:
            continue
        forecaster.observe(newest.layout.copy_out(newest.values), newest.time)
        if on_observed:
            on_observed(newest.values)
        if whole and count >= rules.warmup and (count - rules.warmup) % rules.stride == 0:
            if tally.rules.value_range is None:
                tally = Tally(replace(rules, value_range=range_of(frames, newest.values.dtype)))
            leads = _leads(newest, ahead, forecaster.step)
            forecasts = map(newest.layout.copy_in, forecaster.stream(leads))
            tally.add(leads, forecasts, newest.values, (held.values for held in ahead))
            if isinstance(forecaster, Ensemble):
                members = map(newest.layout.copy_in, forecaster.members(leads))
                tally.add_members(members, newest.values, (held.values for held in ahead))
    return tally, count


def _windows(
    frames: Iterator[_Held], rules: Rules, on_frame: Callable[[], object] | None
) -> Iterator[tuple[_Held, deque[_Held]]]:
    """Yield each frame with the horizon's worth that follow it, or with fewer at the end."""
    ahead: deque[_Held] = deque()
    for held in frames:
        if on_frame:
            on_frame()
        ahead.append(held)
        if len(ahead) > rules.horizon:
            yield ahead.popleft(), ahead
    while ahead:
        yield ahead.popleft(), ahead


def _held_frames(frames: Frames, times: Times | None) -> Iterator[_Held]:
    """Yield copies, checked as they are read: they serve as truth before the forecaster sees them."""
    layout, clock = None, None
    for given, time in timed_frames(frames, times):
        frame = as_array(given)
        layout = checked_layout(frame, layout)
        clock = clock.advance(time) if clock else Clock.start(time)
        yield _Held(layout.copy_in(frame), layout, time)


def _leads(newest: _Held, ahead: deque[_Held], step: float | None) -> list[float]:
    if step is None or newest.time is None:
        return [index + 1.0 for index in range(len(ahead))]
    return [in_steps(interval(newest.time, held.time), step) for held in ahead if held.time is not None]
