"""`phasecast objects`: find what moves in a clip, and who moves relative to whom."""

from pathlib import Path
from typing import Any

import click

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import share_bar
from phasecast.process import limit_threads


@click.command()
@click.argument("path", type=options.PATH, metavar="CLIP", help=options.CLIP_HELP)
@click.option(
    "--output",
    "-o",
    type=options.PATH,
    default="objects",
    help="The folder for the tables, the video and the plot.",
)
@options.integer("--horizon", 1, help="Also write and draw the centres N steps ahead.")
@click.option("--separated", is_flag=True, help="Each channel holds one object.")
@options.excerpt
@options.integer("--shrink", 1, help="Look at frames N times smaller. [default: by their size]")
@click.option("--model", type=options.NAME, metavar="NAME", help="A checkpoint of objects or relational.")
@options.layout
@options.coding
@options.threads
@options.overwrite
def objects(
    path: Path,
    output: Path,
    horizon: int | None,
    separated: bool,
    start: int,
    frames: int | None,
    shrink: int | None,
    model: str | None,
    threads: int | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Find what moves in a clip, and who moves relative to whom."""
    from phasecast.api.objects_report import check_report, files_of, write_report
    from phasecast.api.timing import leads_of
    from phasecast.batch.tasks import excerpt

    clip = excerpt(phasecast.read(path, **reading), start, frames)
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
