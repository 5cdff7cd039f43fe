"""`phasecast objects`: find what moves in a clip, and who moves relative to whom."""

from pathlib import Path
from typing import Annotated

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import share_bar
from phasecast.process import limit_threads


def objects(
    path: options.ClipArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the tables, the video and the plot.")
    ] = Path("objects"),
    horizon: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Also write and draw the centres N steps ahead.")
    ] = None,
    separated: Annotated[bool, typer.Option("--separated", help="Each channel holds one object.")] = False,
    start: options.StartOption = 0,
    frames: options.FramesOption = None,
    shrink: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Look at frames N times smaller. [default: by their size]"),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A checkpoint of objects or relational.")
    ] = None,
    variable: options.VariableOption = None,
    axes: options.AxesOption = None,
    no_data: options.NoDataOption = None,
    scale: options.ScaleOption = None,
    offset: options.OffsetOption = None,
    threads: options.ThreadsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Find what moves in a clip, and who moves relative to whom."""
    from phasecast.api.objects_report import check_report, files_of, write_report
    from phasecast.api.timing import leads_of
    from phasecast.batch.tasks import excerpt

    whole = phasecast.read(
        path, variable=variable, axes=axes, no_data=no_data or (), scale=scale, offset=offset
    )
    clip = excerpt(whole, start, frames)
    leads = leads_of(horizon, None) if horizon else []
    check_report(output, clip, leads, overwrite=overwrite)
    limit_threads(threads)
    with share_bar("Finding objects") as show:
        found = phasecast.find_objects(clip, separated=separated, shrink=shrink, model=model)
        write_report(output, found, clip, start, leads, lambda done: show(done, "Drawing"))
    count = len(found.parents)
    heading = f"{count} object{'s' * (count != 1)}" if count else "Nothing moves against the background"
    print(heading, *found.summary(start), sep="\n  ")
    print(f"Wrote {', '.join(files_of(leads))} to {output}")
