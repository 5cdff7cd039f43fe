"""Motion as colour, by the Middlebury wheel: hue is direction, saturation is speed, and white is still."""

import numpy as np

from phasecast.errors import InputError

# Clockwise on the screen from rightward: red, yellow, green, cyan, blue, magenta and red again. The
# wheel's 55 hues are spread unevenly between them, to look evenly spaced.
_COLOURS = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
_STOPS = np.cumsum([0, 15, 6, 4, 11, 13, 6])
_HUES = 8192  # round the wheel; enough that looking one up is as exact as interpolating it
_INKS = np.array(
    [1 - np.interp(np.arange(_HUES) * _STOPS[-1] / _HUES, _STOPS, channel) for channel in _COLOURS.T],
    np.float32,
)
"""How much red, green and blue each hue takes from white."""

UNSURE = 128  # the grey of no confidence, which neither rest nor any speed has

# The speed that saturates by default: just under the top, so that a few outliers do not wash out the rest.
FULL_SPEED_PERCENTILE = 99


def colour_motion(
    shift: np.ndarray, *, full_speed: float | None = None, confidence: np.ndarray | None = None
) -> np.ndarray:
    """Return a picture of `(dx, dy)` shifts (H, W, 2), or pictures on one scale of shifts (T, H, W, 2).

    Colours saturate at `full_speed` pixels a step, and fade to grey as `confidence` falls from 1 to 0.
    No data is black.
    """
    shift = np.asarray(shift, np.float32)
    if shift.ndim < 3 or shift.shape[-1] != 2:
        raise InputError(f"shift has shape {shift.shape}; expected (H, W, 2), with (dx, dy) last")
    if full_speed is not None and not full_speed > 0:
        raise InputError(f"full_speed={full_speed} is not positive; give pixels a step, or leave it out")
    across, down = shift[..., 0], shift[..., 1]
    known = np.isfinite(across + down)
    dx, dy = (np.where(known, part, 0) for part in (across, down))
    speed = np.hypot(dx, dy)
    full_speed = full_speed or float(np.percentile(speed, FULL_SPEED_PERCENTILE) or speed.max() or 1)
    hues = np.rint(np.arctan2(dy, dx) * (_HUES / (2 * np.pi))).astype(np.intp)
    sure = np.float32(1) if confidence is None else np.asarray(confidence, np.float32)
    light, ink = (UNSURE + (255 - UNSURE) * sure) * known, 255 * np.minimum(speed / full_speed, 1) * sure
    return np.stack([np.rint(light - ink * inks[hues]).astype(np.uint8) for inks in _INKS], -1)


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
