"""`phasecast train`: train a model on clips or generated scenes."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.generate import MnistOption
from phasecast.cli.progress import share_bar
from phasecast.process import limit_threads


def train(
    clips: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CLIP]...", help="With none, it learns from generated scenes."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The checkpoint.")] = Path(
        "model.safetensors"
    ),
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The name or the checkpoint to start from.")
    ] = "default",
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Take the model's size, not its weights.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change a setting. One that shapes the weights needs --from-scratch.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET", help="A set of sequences, such as lin_1, or a file of them. May be repeated."
        ),
    ] = None,
    context: Annotated[
        int | None, typer.Option(metavar="N", help="Frames of a sequence to show. [default: the set's own]")
    ] = None,
    mnist: MnistOption = None,
    variable: options.VariableOption = None,
    axes: options.AxesOption = None,
    minutes: Annotated[
        float | None, typer.Option(help="The time budget. [default: 5, without --steps]")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="A budget in steps, for a repeatable run.")
    ] = None,
    scenes: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of generated scenes. [default: 0 with clips]"),
    ] = None,
    augment: Annotated[
        bool, typer.Option("--augment", help="Flip, zoom and retime the clips, to suit other footage too.")
    ] = False,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="[default: the model's own]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Train a model to forecast your clips. If it is stopped, the same command resumes it."""
    if not clips:
        options.refuse("reading a CLIP, but none is given", variable=variable, axes=axes)
    limit_threads(threads)
    speaks = os.environ.get("RANK", "0") == "0"
    with share_bar("Preparing", shown=speaks) as show:
        result = phasecast.train(
            [phasecast.read(clip, variable=variable, axes=axes) for clip in clips or []],
            output=output,
            model=model,
            from_scratch=from_scratch,
            settings=dict(map(_setting, settings or [])),
            data=data or [],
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
        raise typer.BadParameter(f"--set {text} has no value; write it as NAME=VALUE")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
