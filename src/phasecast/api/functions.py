"""One-call forms of the `Forecaster`."""

from typing import TypeVar

from phasecast.api.forecaster import Forecaster
from phasecast.api.layouts import Array
from phasecast.api.loading import Device, Model
from phasecast.api.quantities import units_of
from phasecast.api.results import Forecast, Motion
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.timing import Horizon, Times
from phasecast.io.labelled import in_order_of, without_time

Fed = TypeVar("Fed", bound=Forecaster)


def predict(
    frames: Frames,
    horizon: Horizon = 10,
    *,
    model: Model = "default",
    times: Times | None = None,
    sharp: float = 0.0,
    units: str | None = None,
    device: Device = None,
) -> Array:
    """Return the frames that follow `frames`, in the same container, dtype, units, size and device.

    Args:
        frames: At least two frames: NumPy (T, H, W) or (T, H, W, C), a tensor (T, C, H, W) or
            (B, T, C, H, W), a `DataArray`, a clip from `read`, or a list of frames. NaN means no data.
        horizon: A count of steps, a timedelta for every step up to then, or a list of leads in steps
            (fractions too) or as timedeltas.
        model: A shipped model's name, a checkpoint's path, or a `Predictor`.
        times: Each frame's time, as datetimes or seconds. A step is then their lower median spacing.
        sharp: From 0 to 1, how much to keep of the detail that the model would fade as unpredictable.
        units: Such as "mm/h" or "dBZ", which mark a field of rain. A clip or a `DataArray` brings its own.
        device: Where to compute; by default, where the frames are.
    """
    forecaster = fed(
        Forecaster(model, sharp=sharp, units=units or units_of(frames), device=device), frames, times
    )
    return in_order_of(frames, forecaster.predict(horizon))


def forecast(
    frames: Frames,
    horizon: Horizon = 10,
    *,
    model: Model = "default",
    times: Times | None = None,
    sharp: float = 0.0,
    units: str | None = None,
    device: Device = None,
) -> Forecast:
    """Return what `predict` does as `.frames`, beside a `.valid` mask and the `.leads` in steps."""
    result = fed(
        Forecaster(model, sharp=sharp, units=units or units_of(frames), device=device), frames, times
    ).forecast(horizon)
    return result._replace(frames=in_order_of(frames, result.frames), valid=in_order_of(frames, result.valid))


def estimate_motion(
    earlier: Array, later: Array, *, model: Model = "default", device: Device = None
) -> Motion:
    """Return where each pixel of `earlier` went in `later`: `(dx, dy)`, positive right and down.

    Frames are NumPy (H, W) or (H, W, C), tensors (C, H, W) or (B, C, H, W), or `DataArray`s.
    """
    # A forecaster's motion lies on its newest frame's grid, so run time backwards and negate.
    frames = [without_time(later), without_time(earlier)]
    shift, confidence = fed(Forecaster(model, device=device), frames, None).motion
    shift *= -1
    return Motion(shift, confidence)


def fed(forecaster: Fed, frames: Frames, times: Times | None) -> Fed:
    for frame, time in timed_frames(frames, times):
        forecaster.observe(frame, time)
    return forecaster
