"""`phasecast train`: teach a model on clips or generated scenes."""

import os
from pathlib import Path
from typing import Annotated

import typer

import phasecast
from phasecast.cli import options
from phasecast.cli.progress import share_bar


def train(
    clips: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CLIP]...", help="With none, it learns from generated scenes."),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The checkpoint.")] = Path(
        "model.safetensors"
    ),
    model: Annotated[
        str, typer.Option(metavar="NAME", help="Start from default, fast, or a checkpoint's path.")
    ] = "default",
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Take the model's size, not its weights.")
    ] = False,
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
        float | None, typer.Option(metavar="RATE", help="[default: 0.0006, or 0.002 from scratch]")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    device: options.DeviceOption = None,
    threads: options.ThreadsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Teach a model to forecast your clips. If it is stopped, the same command resumes it."""
    options.use_threads(threads)
    speaks = os.environ.get("RANK", "0") == "0"
    with share_bar("Preparing", shown=speaks) as show:
        result = phasecast.train(
            clips or [],
            output=output,
            model=model,
            from_scratch=from_scratch,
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
