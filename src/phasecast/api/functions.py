"""One-call forms of the `Forecaster`."""

from phasecast.api.forecaster import Forecast, Forecaster, Motion
from phasecast.api.layouts import Array
from phasecast.api.loading import Device, Model
from phasecast.api.sequences import Frames, timed_frames
from phasecast.api.timing import Horizon, Times


def predict(
    frames: Frames,
    horizon: Horizon = 10,
    *,
    model: Model = "default",
    times: Times | None = None,
    sharp: bool = False,
    device: Device = None,
) -> Array:
    """Return the frames that follow `frames`, in the same container, dtype, units, size and device.

    Args:
        frames: At least two frames: NumPy (T, H, W) or (T, H, W, C), a tensor (T, C, H, W) or
            (B, T, C, H, W), a clip from `read`, or a list of frames. NaN means no data.
        horizon: A count of steps, or a list of leads in steps (fractions too) or as timedeltas.
        model: A shipped model's name, a checkpoint's path, or a `Predictor`.
        times: Each frame's time, as datetimes or seconds. A step is then their lower median spacing.
        sharp: Keep detail that the model would fade as unpredictable. It looks better and scores worse.
        device: Where to compute; by default, where the frames are.
    """
    return _fed(Forecaster(model, sharp=sharp, device=device), frames, times).predict(horizon)


def forecast(
    frames: Frames,
    horizon: Horizon = 10,
    *,
    model: Model = "default",
    times: Times | None = None,
    sharp: bool = False,
    device: Device = None,
) -> Forecast:
    """Return what `predict` does as `.frames`, beside a `.valid` mask and the `.leads` in steps."""
    return _fed(Forecaster(model, sharp=sharp, device=device), frames, times).forecast(horizon)


def estimate_motion(
    earlier: Array, later: Array, *, model: Model = "default", device: Device = None
) -> Motion:
    """Return where each pixel of `earlier` went in `later`: `(dx, dy)`, positive right and down.

    Frames are NumPy (H, W) or (H, W, C), or tensors (C, H, W) or (B, C, H, W).
    """
    # A forecaster's motion lies on its newest frame's grid, so run time backwards and negate.
    shift, confidence = _fed(Forecaster(model, device=device), [later, earlier], None).motion
    return Motion(-shift, confidence)


def _fed(forecaster: Forecaster, frames: Frames, times: Times | None) -> Forecaster:
    for frame, time in timed_frames(frames, times):
        forecaster.observe(frame, time)
    return forecaster
