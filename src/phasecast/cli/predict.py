"""`phasecast predict`: forecast a clip or a live feed, into a file or a pipe."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

import phasecast
from phasecast.cli import feed, many, options
from phasecast.errors import InputError
from phasecast.process import limit_threads


def predict(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="CLIP...", help=f"{options.CLIP_HELP} - is a feed on standard input."),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Its extension picks the format; none means a folder, and - standard output. "
            f"{many.OUTPUT_HELP} [default: future.mp4, .tif, .nc or .npy, to suit the clip; - for a feed]",
        ),
    ] = None,
    horizon: Annotated[
        str,
        typer.Option(
            metavar="STEPS",
            help="A count of steps, a time such as 120ms or 30min, or leads such as 0.5,1,2. "
            "For a feed, how far ahead.",
        ),
    ] = "10",
    at: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Forecast as if the clip ended after N frames."),
    ] = None,
    context: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Observe only the last N frames. [default: the model's own]"),
    ] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare",
            help="Hold back the clip's last frames, and draw truth, prediction and difference: an "
            "animation, or a strip for .png. [default output: comparison.gif]",
        ),
    ] = False,
    uncertainty: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write each pixel's expected error, as .npy, .tif or .nc."),
    ] = None,
    carry: Annotated[
        str | None,
        typer.Option(
            metavar="MASKS",
            help="Forecast these masks or maps in place of the frames: one for each frame, or the last "
            "frame's alone. [default output: carried/, or carried.npy]",
        ),
    ] = None,
    members: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Draw an ensemble of a field such as rain. [default: 20 with --exceed]"
        ),
    ] = None,
    exceed: options.ExceedOption = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The same one draws the same members.")
    ] = None,
    variable: options.VariableOption = None,
    axes: options.AxesOption = None,
    no_data: options.NoDataOption = None,
    scale: options.ScaleOption = None,
    offset: options.OffsetOption = None,
    units: options.UnitsOption = None,
    raw: feed.RawOption = None,
    pixels: feed.PixelsOption = None,
    model: options.ModelOption = "default",
    sharp: options.SharpOption = 0,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    workers: many.WorkersOption = None,
    scheduler: many.SchedulerOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Forecast the frames that follow a clip, or keep ahead of a live feed."""
    from phasecast.api.ensembles import checked_thresholds
    from phasecast.batch.feed import forecast_feed
    from phasecast.batch.forecasts import Carrying, Forecasting
    from phasecast.batch.jobs import is_batch
    from phasecast.batch.nowcasts import Nowcasting
    from phasecast.io.choice import Choice
    from phasecast.io.pipes import STANDARD, Destination

    if paths == [STANDARD]:
        options.refuse("a file, not a feed", at=at, context=context, variable=variable, axes=axes)
        options.refuse("a file, not a feed", compare=compare or None, workers=workers, scheduler=scheduler)
        options.refuse("a file, not a feed", uncertainty=uncertainty, carry=carry)
        options.refuse("a file, not a feed", scale=scale, offset=offset, units=units, **{"no-data": no_data})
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
        else partial(Nowcasting, members=members, exceed=checked_thresholds(exceed or ()), seed=seed)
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
        choice=Choice(variable, axes, tuple(no_data or ()), scale, offset, units),
        model=model,
        device=device,
    )
    many.run_task(
        task, paths, output, overwrite=overwrite, workers=workers, scheduler=scheduler, threads=threads
    )
