"""`phasecast predict`: forecast a clip or a live feed, into a file or a pipe."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

import phasecast
from phasecast.cli import feed, many, options
from phasecast.errors import InputError
from phasecast.process import limit_threads


@click.command()
@many.clips(help=f"{options.CLIP_HELP} - is a feed on standard input.")
@click.option(
    "--output",
    "-o",
    type=options.NAME,
    help="Its extension picks the format; none means a folder, and - standard output. "
    f"{many.OUTPUT_HELP} [default: future.mp4, .tif, .nc or .npy, to suit the clip; - for a feed]",
)
@click.option(
    "--horizon",
    default="10",
    metavar="STEPS",
    help="A count of steps, a time such as 120ms or 30min, or leads such as 0.5,1,2. "
    "For a feed, how far ahead.",
)
@options.integer("--at", 2, help="Forecast as if the clip ended after N frames.")
@options.integer("--context", 2, help="Observe only the last N frames. [default: the model's own]")
@click.option(
    "--compare",
    is_flag=True,
    help="Hold back the clip's last frames, and draw truth, prediction and difference: an "
    "animation, or a strip for .png. [default output: comparison.gif]",
)
@click.option(
    "--uncertainty",
    type=options.NAME,
    metavar="FILE",
    help="Also write each pixel's expected error, as .npy, .tif or .nc.",
)
@click.option(
    "--carry",
    type=options.NAME,
    metavar="MASKS",
    help="Forecast these masks or maps in place of the frames: one for each frame, or the last "
    "frame's alone. [default output: carried/, or carried.npy]",
)
@options.integer("--members", 1, help="Draw an ensemble of a field such as rain. [default: 20 with --exceed]")
@options.exceed
@options.integer("--seed", 0, help="The same one draws the same members.")
@options.reading
@feed.raw
@options.model
@options.sharp
@options.device
@options.threads
@many.workers
@options.overwrite
def predict(
    paths: tuple[str, ...],
    output: str | None,
    horizon: str,
    at: int | None,
    context: int | None,
    compare: bool,
    uncertainty: str | None,
    carry: str | None,
    members: int | None,
    exceed: tuple[float, ...],
    seed: int | None,
    raw: str | None,
    pixels: str | None,
    model: str,
    sharp: float,
    device: str | None,
    threads: int | None,
    workers: int | None,
    scheduler: str | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Forecast the frames that follow a clip, or keep ahead of a live feed."""
    from phasecast.api.ensembles import checked_thresholds
    from phasecast.batch.feed import forecast_feed
    from phasecast.batch.forecasts import Carrying, Forecasting
    from phasecast.batch.jobs import is_batch
    from phasecast.batch.nowcasts import Nowcasting
    from phasecast.io.choice import Choice
    from phasecast.io.pipes import STANDARD, Destination

    if paths == (STANDARD,):
        options.refuse("a file, not a feed", at=at, context=context, **reading)
        options.refuse("a file, not a feed", compare=compare or None, workers=workers, scheduler=scheduler)
        options.refuse("a file, not a feed", uncertainty=uncertainty, carry=carry)
        options.refuse("a file, not a feed", members=members, exceed=exceed, seed=seed)
        destination = Destination(output or STANDARD, overwrite, feed.raw_format(raw, pixels))
        destination.check(None)
        limit_threads(threads)
        ahead = options.parse_horizon(horizon, counts=False)
        forecast_feed(phasecast.Forecaster(model, sharp=sharp, device=device), ahead, destination, print)
        return
    options.refuse("a feed on standard input, named -", raw=raw, pixels=pixels)
    members = members or (20 if exceed else None)
    if members:
        options.refuse(
            "one forecast, not an ensemble", compare=compare or None, carry=carry, sharp=sharp or None
        )
    else:
        options.refuse("an ensemble, which needs --members", seed=seed)
    make: Callable[..., Forecasting] = (
        partial(Carrying, layers=carry)
        if carry
        else partial(Nowcasting, members=members, exceed=checked_thresholds(exceed), seed=seed)
    )
    if compare:
        from phasecast.batch.comparisons import Comparing

        make = Comparing
        options.refuse("a forecast, not a comparison", uncertainty=uncertainty, carry=carry)
        if output == STANDARD:
            raise InputError("--compare writes a file, not a pipe; name one with -o")
    if (uncertainty or carry) and is_batch(paths, output, on_workers=bool(workers or scheduler)):
        options.refuse("one clip, not many", uncertainty=uncertainty, carry=carry)
    task = make(
        horizon=options.parse_horizon(horizon),
        uncertainty=uncertainty,
        at=at,
        context=context,
        sharp=sharp,
        choice=Choice(**reading),
        model=model,
        device=device,
    )
    many.run_task(
        task, paths, output, overwrite=overwrite, workers=workers, scheduler=scheduler, threads=threads
    )
