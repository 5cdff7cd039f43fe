"""`phasecast train`: train a model on clips or generated scenes."""

import json
import os
from pathlib import Path
from typing import Any

import click

import phasecast
from phasecast.cli import options
from phasecast.cli.generate import mnist_option
from phasecast.cli.progress import share_bar
from phasecast.process import limit_threads


@click.command()
@click.argument(
    "clips",
    type=options.PATH,
    nargs=-1,
    metavar="[CLIP]...",
    help="With none, it learns from generated scenes.",
)
@click.option("--output", "-o", type=options.PATH, default="model.safetensors", help="The checkpoint.")
@click.option(
    "--model",
    type=options.NAME,
    default="default",
    metavar="NAME",
    help="The name or the checkpoint to start from.",
)
@click.option("--from-scratch", is_flag=True, help="Take the model's size, not its weights.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a setting. One that shapes the weights needs --from-scratch.",
)
@click.option(
    "--data",
    type=options.NAME,
    multiple=True,
    metavar="SET",
    help="A set of sequences, such as lin_1, or a file of them. May be repeated.",
)
@click.option(
    "--context", type=int, metavar="N", help="Frames of a sequence to show. [default: the set's own]"
)
@mnist_option
@options.layout
@click.option("--minutes", type=float, help="The time budget. [default: 5, without --steps]")
@click.option("--steps", type=int, metavar="N", help="A budget in steps, for a repeatable run.")
@click.option(
    "--scenes", type=float, metavar="SHARE", help="The share of generated scenes. [default: 0 with clips]"
)
@click.option("--augment", is_flag=True, help="Flip, zoom and retime the clips, to suit other footage too.")
@click.option("--learning-rate", type=float, metavar="RATE", help="[default: the model's own]")
@click.option("--seed", default=0, metavar="N")
@options.device
@options.threads
@options.overwrite
def train(
    clips: tuple[Path, ...],
    output: Path,
    model: str,
    from_scratch: bool,
    settings: tuple[str, ...],
    data: tuple[str, ...],
    context: int | None,
    mnist: Path | None,
    minutes: float | None,
    steps: int | None,
    scenes: float | None,
    augment: bool,
    learning_rate: float | None,
    seed: int,
    device: str | None,
    threads: int | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Train a model to forecast your clips. If it is stopped, the same command resumes it."""
    if not clips:
        options.refuse("reading a CLIP, but none is given", **reading)
    limit_threads(threads)
    speaks = os.environ.get("RANK", "0") == "0"
    with share_bar("Preparing", shown=speaks) as show:
        result = phasecast.train(
            [phasecast.read(clip, **reading) for clip in clips],
            output=output,
            model=model,
            from_scratch=from_scratch,
            settings=dict(map(_setting, settings)),
            data=list(data),
            context=context,
            mnist=mnist,
            minutes=minutes,
            steps=steps,
            scenes=scenes,
            augment=augment,
            learning_rate=learning_rate,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=lambda progress: show(progress.done, f"Training, {progress.gain:+.2f} dB so far"),
        )
    if speaks and result.gain > 0:
        print(f"Wrote {output}: {result.gain:.2f} dB better than the starting weights on held-out frames")
    elif speaks:
        print(f"Wrote {output} with the starting weights: none did better on held-out frames")


def _setting(text: str) -> tuple[str, Any]:
    """Read `name=value`, where a value that is no number, true or false is a word."""
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"--set {text} has no value; write it as NAME=VALUE")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
