"""`phasecast motion`: how each frame moves into the next, as pictures or as data."""

from typing import Any

import click

from phasecast.cli import many, options
from phasecast.errors import InputError


@click.command()
@many.clips()
@click.option(
    "--output",
    "-o",
    type=options.NAME,
    help="A video, an animation or a folder for pictures; .flo, .npy, .npz or .nc for data. "
    f"{many.OUTPUT_HELP} [default: motion.mp4]",
)
@click.option("--arrows", is_flag=True, help="Draw arrows over the frames, not the wheel's colours.")
@click.option(
    "--speed", type=float, metavar="PIXELS", help="The speed at the legend's end. [default: to suit the clip]"
)
@options.excerpt
@options.reading
@options.model
@options.device
@options.threads
@many.workers
@options.overwrite
def motion(
    paths: tuple[str, ...],
    output: str | None,
    arrows: bool,
    speed: float | None,
    start: int,
    frames: int | None,
    model: str,
    device: str | None,
    threads: int | None,
    workers: int | None,
    scheduler: str | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Show how each frame moves into the next, or write it as data."""
    from phasecast.batch.motion import Measuring, data_format
    from phasecast.io.choice import Choice

    if speed is not None and not 1e-6 <= speed <= 1e6:
        raise click.BadParameter(f"{speed:g} is no speed; give pixels a step.", param_hint="'--speed'")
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
        choice=Choice(**reading),
        model=model,
        device=device,
    )
    many.run_task(
        task, paths, output, overwrite=overwrite, workers=workers, scheduler=scheduler, threads=threads
    )
