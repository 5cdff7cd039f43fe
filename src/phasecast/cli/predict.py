"""`phasecast predict`: forecast a clip into a file."""

from pathlib import Path
from typing import Annotated

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import counted, progress_bar
from phasecast.errors import InputError


def predict(
    path: options.ClipArgument,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="Its extension picks the format; none means a folder of PNGs."),
    ] = Path("future.mp4"),
    horizon: Annotated[
        str, typer.Option(metavar="STEPS", help="A count of steps, or leads such as 0.5,1,2.")
    ] = "10",
    at: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Forecast as if the clip ended after N frames."),
    ] = None,
    context: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Observe only the last N frames. [default: the model's own]"),
    ] = None,
    model: options.ModelOption = "default",
    sharp: options.SharpOption = False,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Forecast the frames that follow a clip."""
    from phasecast.io import check_destination

    leads = _parse_horizon(horizon)
    clip = phasecast.read(path)
    past = _first_frames(clip, at)
    check_destination(output, like=clip, overwrite=overwrite)
    options.use_threads(threads)
    forecaster = phasecast.Forecaster(model, sharp=sharp, device=device)
    past = past[-(context or forecaster.context) :]
    times = [None] * len(past) if past.times is None else past.times
    count = leads if isinstance(leads, int) else len(leads)
    with progress_bar("Forecasting", len(past) + count) as advance:
        for frame, time in counted(zip(past, times, strict=True), advance):
            forecaster.observe(frame, time)
        phasecast.write(output, counted(forecaster.stream(leads), advance), like=past, overwrite=overwrite)
    print(f"Wrote {count} frame{'s' * (count > 1)} to {output}")


def _parse_horizon(text: str) -> int | list[float]:
    try:
        return int(text) if text.strip().isdecimal() else [float(x) for x in text.rstrip(",").split(",")]
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is neither a count such as 10 nor leads such as 0.5,1,2.", param_hint="'--horizon'"
        ) from None


def _first_frames(clip: "phasecast.Clip", count: int | None) -> "phasecast.Clip":
    if len(clip) < 2:
        raise InputError(f"{clip.path} holds a single frame; a forecast needs at least 2")
    if count is not None and count > len(clip):
        raise InputError(f"--at {count} is past the end of {clip.path}; use at most {len(clip)}")
    return clip[:count]
