"""`phasecast demo`: forecast the bundled clip, and show the result."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import progress_bar
from phasecast.process import limit_threads

if TYPE_CHECKING:
    import numpy as np

CLIP = Path(__file__).with_name("assets") / "city.mp4"
HORIZON, WARMUP, STRIDE = 10, 8, 4
# Observed frames shown before the forecast, and a panel's size: together they keep the GIF under 2 MB.
LEAD_IN, PANEL_SIZE = 5, (320, 180)
RATE = 6  # frames a second, slow enough to read the labels


def demo(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The animation. [default: phasecast-demo.gif, or a free name]"),
    ] = None,
    model: options.ModelOption = "default",
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Forecast a bundled clip, and animate it beside the truth."""
    from phasecast.io import check_destination
    from phasecast.viz import on_one_palette

    clip, output = phasecast.read(CLIP), output or _default_output(overwrite)
    check_destination(output, like=clip, overwrite=overwrite)
    limit_threads(threads)
    with progress_bar("Forecasting", len(clip)) as advance:
        result = phasecast.evaluate(
            clip, HORIZON, model=model, device=device, warmup=WARMUP, stride=STRIDE, on_frame=advance
        )
        pictures = _animation(phasecast.Forecaster(model, device=device), clip.frames)
        phasecast.write(output, on_one_palette(list(pictures)), rate=RATE, overwrite=overwrite)
    _print_gain(result)
    print(f"Wrote truth, prediction and motion side by side to {output}")


def _default_output(overwrite: bool) -> Path:
    paths = (Path(f"phasecast-demo{suffix}.gif") for suffix in chain([""], (f"-{n}" for n in count(2))))
    return next(path for path in paths if overwrite or not path.exists())


def _animation(forecaster: "phasecast.Forecaster", frames: "np.ndarray") -> Iterator["np.ndarray"]:
    """Yield the last observed frames, then the forecast beside the frames that it never saw."""
    import numpy as np

    from phasecast.viz import Panel, colour_motion, side_by_side, with_colour_key

    past, future = frames[:-HORIZON], frames[-HORIZON:]
    shifts = []
    for index, frame in enumerate(past):
        forecaster.observe(frame)
        if index >= len(past) - LEAD_IN:
            shifts.append(_shrunk(forecaster.motion.shift))
    motions = [with_colour_key(picture) for picture in colour_motion(np.stack(shifts))]
    for frame, motion in zip(map(_shrunk, past[-LEAD_IN:]), motions, strict=True):
        yield side_by_side(
            [Panel(frame, "Truth"), Panel(frame, "Prediction", "observing"), Panel(motion, "Motion")]
        )
    for lead, (truth, frame) in enumerate(zip(future, forecaster.stream(HORIZON), strict=True), start=1):
        yield side_by_side(
            [
                Panel(_shrunk(truth), "Truth", "hidden from the model"),
                Panel(_shrunk(frame), "Prediction", f"frame +{lead}", highlighted=True),
                Panel(motions[-1], "Motion", "as last measured"),
            ]
        )


def _shrunk(image: "np.ndarray") -> "np.ndarray":
    import cv2

    return cv2.resize(image, PANEL_SIZE, interpolation=cv2.INTER_AREA)


def _print_gain(result: "phasecast.Evaluation") -> None:
    print(f"PSNR in dB over {result.forecasts} forecasts of a city at night:\n")
    print(f"{'frames ahead':>14}{'prediction':>12}{'last frame':>12}{'gain':>8}")
    for index in (0, HORIZON // 2 - 1, HORIZON - 1):
        model, last_frame = result.model.psnr[index], result.last_frame.psnr[index]
        print(f"{index + 1:14}{model:12.1f}{last_frame:12.1f}{result.gain_db[index]:+8.1f}")
    print()
