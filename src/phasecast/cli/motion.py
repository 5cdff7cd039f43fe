"""`phasecast motion`: how each frame moves into the next, as pictures or as data."""

from typing import Annotated

import typer

from phasecast.cli import many, options
from phasecast.errors import InputError


def motion(
    paths: many.ClipsArgument,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A video, an animation or a folder for pictures; .flo, .npy, .npz or .nc for data. "
            f"{many.OUTPUT_HELP} [default: motion.mp4]",
        ),
    ] = None,
    arrows: Annotated[
        bool, typer.Option("--arrows", help="Draw arrows over the frames, not the wheel's colours.")
    ] = False,
    speed: Annotated[
        float | None,
        typer.Option(metavar="PIXELS", help="The speed at the legend's end. [default: to suit the clip]"),
    ] = None,
    start: options.StartOption = 0,
    frames: options.FramesOption = None,
    variable: options.VariableOption = None,
    axes: options.AxesOption = None,
    no_data: options.NoDataOption = None,
    scale: options.ScaleOption = None,
    offset: options.OffsetOption = None,
    units: options.UnitsOption = None,
    model: options.ModelOption = "default",
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    workers: many.WorkersOption = None,
    scheduler: many.SchedulerOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Show how each frame moves into the next, or write it as data."""
    from phasecast.batch.motion import Measuring, data_format
    from phasecast.io.choice import Choice

    if speed is not None and not 1e-6 <= speed <= 1e6:
        raise typer.BadParameter(f"{speed:g} is no speed; give pixels a step.", param_hint="'--speed'")
    if "-" in (*paths, output):
        raise InputError("motion reads and writes files, not a pipe; name a file in place of -")
    data = data_format(output)
    if data:
        options.refuse(f"pictures, not {data}", arrows=arrows or None, speed=speed)
    task = Measuring(
        start=start,
        frames=frames,
        data=data,
        arrows=arrows,
        speed=speed,
        choice=Choice(variable, axes, tuple(no_data or ()), scale, offset, units),
        model=model,
        device=device,
    )
    many.run_task(
        task, paths, output, overwrite=overwrite, workers=workers, scheduler=scheduler, threads=threads
    )
