"""`phasecast evaluate`: score a model along a clip."""

import json
from typing import Annotated

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import progress_bar

FORMATS = {"mse": ".3e", "l1": ".4f", "psnr": ".2f", "ssim": ".4f", "dssim": ".4f", "bce": ".4f"}


def evaluate(
    path: options.ClipArgument,
    horizon: Annotated[int, typer.Option(min=1, metavar="N", help="Score up to N frames ahead.")] = 10,
    stride: Annotated[int, typer.Option(min=1, metavar="N", help="Score a forecast every N frames.")] = 1,
    warmup: Annotated[int, typer.Option(min=2, metavar="N", help="Observe N frames before scoring.")] = 2,
    value_range: Annotated[
        tuple[float, float] | None,
        typer.Option("--range", metavar="LOW HIGH", help="The values that count as 0 and 1."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    model: options.ModelOption = "default",
    sharp: options.SharpOption = False,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
) -> None:
    """Score forecasts along a clip, beside the last frame's."""
    clip = phasecast.read(path)
    options.use_threads(threads)
    with progress_bar("Scoring", len(clip)) as advance:
        result = phasecast.evaluate(
            clip,
            horizon,
            model=model,
            stride=stride,
            warmup=warmup,
            value_range=value_range,
            sharp=sharp,
            device=device,
            on_frame=advance,
        )
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        low, high = result.value_range
        print(f"{model} on {path}: mean of {result.forecasts} forecasts, values from {low:g} to {high:g}")
        _print_table(result)


def _print_table(result: "phasecast.Evaluation") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    numbers = (Column(name, justify="right") for name in (*map(str.upper, FORMATS), "gain dB"))
    table = Table(Column("lead", justify="right"), "", *numbers, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for index, (lead, gain) in enumerate(zip(result.leads, result.gain_db, strict=True)):
        model, last_frame = (
            [format(getattr(scores, name)[index], spec) for name, spec in FORMATS.items()]
            for scores in (result.model, result.last_frame)
        )
        table.add_row(f"{round(lead, 2):g}", "model", *model, f"{gain:+.2f}")
        table.add_row("", "last frame", *last_frame, style="dim")
    console = Console(markup=False, highlight=False)
    console.width = max(console.width, 90)  # a narrow terminal may wrap lines, but must not cut digits
    console.print(table)
