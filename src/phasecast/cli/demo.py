"""`phasecast demo`: forecast the bundled clip, and show the result."""

from itertools import chain, count
from pathlib import Path

import click

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import progress_bar
from phasecast.process import limit_threads

CLIP = Path(__file__).with_name("assets") / "city.mp4"
HORIZON, WARMUP, STRIDE = 10, 8, 4
RATE = 6  # frames a second, slow enough to read the labels


@click.command()
@click.option(
    "--output", "-o", type=options.PATH, help="The animation. [default: phasecast-demo.gif, or a free name]"
)
@options.model
@options.device
@options.threads
@options.overwrite
def demo(output: Path | None, model: str, device: str | None, threads: int | None, overwrite: bool) -> None:
    """Forecast a bundled clip, and animate it beside the truth."""
    from phasecast.batch.demo import animation
    from phasecast.io import check_destination

    clip, output = phasecast.read(CLIP), output or _default_output(overwrite)
    check_destination(output, like=clip, overwrite=overwrite)
    limit_threads(threads)
    with progress_bar("Forecasting", len(clip)) as advance:
        result = phasecast.evaluate(
            clip, HORIZON, model=model, device=device, warmup=WARMUP, stride=STRIDE, on_frame=advance
        )
        pictures = animation(phasecast.Forecaster(model, device=device), clip.frames, HORIZON)
        phasecast.write(output, pictures, rate=RATE, overwrite=overwrite)
    _print_gain(result)
    print(f"Wrote truth, prediction and motion side by side to {output}")


def _default_output(overwrite: bool) -> Path:
    paths = (Path(f"phasecast-demo{suffix}.gif") for suffix in chain([""], (f"-{n}" for n in count(2))))
    return next(path for path in paths if overwrite or not path.exists())


def _print_gain(result: "phasecast.Evaluation") -> None:
    print(f"PSNR in dB over {result.forecasts} forecasts of a city at night:\n")
    print(f"{'frames ahead':>14}{'prediction':>12}{'last frame':>12}{'gain':>8}")
    for index in (0, HORIZON // 2 - 1, HORIZON - 1):
        model, last_frame = result.model.psnr[index], result.last_frame.psnr[index]
        print(f"{index + 1:14}{model:12.1f}{last_frame:12.1f}{result.gain_db[index]:+8.1f}")
    print()
