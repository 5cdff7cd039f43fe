"""What `phasecast demo` makes of its clip: truth, prediction and motion, side by side."""

from collections.abc import Iterator

import numpy as np

from phasecast.api import Forecaster
from phasecast.viz import Panel, colour_motion, on_one_palette, side_by_side, with_colour_key
from phasecast.viz.sizes import resized

# Observed frames shown before the forecast, and a panel's size: together they keep the GIF under 2 MB.
LEAD_IN, PANEL_SIZE = 5, (320, 180)


def animation(forecaster: Forecaster, frames: np.ndarray, horizon: int) -> list[np.ndarray]:
    """Return the last observed frames, then the forecast beside the `horizon` frames that it never saw."""
    return on_one_palette([*map(side_by_side, _panels(forecaster, frames[:-horizon], frames[-horizon:]))])


def _panels(forecaster: Forecaster, past: np.ndarray, future: np.ndarray) -> Iterator[list[Panel]]:
    shifts = []
    for index, frame in enumerate(past):
        forecaster.observe(frame)
        if index >= len(past) - LEAD_IN:
            shifts.append(resized(forecaster.motion.shift, PANEL_SIZE))
    motions = [with_colour_key(picture) for picture in colour_motion(np.stack(shifts))]
    for frame, motion in zip(past[-LEAD_IN:], motions, strict=True):
        shown = resized(frame, PANEL_SIZE)
        yield [Panel(shown, "Truth"), Panel(shown, "Prediction", "observing"), Panel(motion, "Motion")]
    for lead, (truth, frame) in enumerate(zip(future, forecaster.stream(len(future)), strict=True), start=1):
        yield [
            Panel(resized(truth, PANEL_SIZE), "Truth", "hidden from the model"),
            Panel(resized(frame, PANEL_SIZE), "Prediction", f"frame +{lead}", highlighted=True),
            Panel(motions[-1], "Motion", "as last measured"),
        ]
