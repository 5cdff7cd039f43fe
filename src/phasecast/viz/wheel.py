"""Motion as colour, by the Middlebury wheel: hue is direction, saturation is speed, and white is still."""

import numpy as np

from phasecast.errors import InputError

# Clockwise on the screen from rightward: red, yellow, green, cyan, blue, magenta and red again. The
# wheel's 55 hues are spread unevenly between them, to look evenly spaced.
_COLOURS = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
_STOPS = np.cumsum([0, 15, 6, 4, 11, 13, 6])

# The speed that saturates by default: just under the top, so that a few outliers do not wash out the rest.
FULL_SPEED_PERCENTILE = 99


def colour_motion(shift: np.ndarray, *, full_speed: float | None = None) -> np.ndarray:
    """Return a picture of `(dx, dy)` shifts (H, W, 2), or pictures on one scale of shifts (T, H, W, 2).

    Colours saturate at `full_speed` pixels a step. No data is black.
    """
    shift = np.asarray(shift, np.float32)
    if shift.ndim < 3 or shift.shape[-1] != 2:
        raise InputError(f"shift has shape {shift.shape}; expected (H, W, 2), with (dx, dy) last")
    if full_speed is not None and not full_speed > 0:
        raise InputError(f"full_speed={full_speed} is not positive; give pixels a step, or leave it out")
    known = np.isfinite(shift).all(-1, keepdims=True)
    dx, dy = np.moveaxis(np.where(known, shift, 0), -1, 0)
    speed = np.hypot(dx, dy)
    full_speed = full_speed or float(np.percentile(speed, FULL_SPEED_PERCENTILE) or speed.max() or 1)
    position = np.arctan2(dy, dx) / (2 * np.pi) % 1 * _STOPS[-1]
    hue = np.stack([np.interp(position, _STOPS, channel) for channel in _COLOURS.T], -1)
    colour = 1 - np.minimum(speed / full_speed, 1)[..., None] * (1 - hue)
    return np.rint(255 * colour * known).astype(np.uint8)


def with_colour_key(picture: np.ndarray, *, radius: int = 16, margin: int = 6) -> np.ndarray:
    """Return the picture with the wheel in its lower right corner, ringed in white."""
    size = 2 * radius + 1
    if min(picture.shape[:2]) < size + margin:
        raise InputError(f"a key of radius {radius} does not fit a picture of {picture.shape}; lower it")
    offsets = np.stack(np.meshgrid(*[np.arange(size) - radius] * 2), -1)
    distance = np.linalg.norm(offsets, axis=-1, keepdims=True)
    wheel = _blend(colour_motion(offsets, full_speed=radius), 255, distance - radius + 2)
    result = picture.copy()
    corner = result[-size - margin :, -size - margin :][:size, :size]
    corner[:] = _blend(wheel, corner, distance - radius + 0.5).round()
    return result


def _blend(under: np.ndarray, over: np.ndarray | int, opacity: np.ndarray) -> np.ndarray:
    opacity = opacity.clip(0, 1)
    return (1 - opacity) * under + opacity * over
