"""Arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

import phasecast
from phasecast.process import limit_blas

MAX_THREADS = 1024

CLIP_HELP = "A video, an animation, a TIFF, NetCDF or NumPy file, or a folder or a quoted pattern of files."


def model_names() -> list[str]:
    """Return the names that a shell offers. They come from the files, since the catalogue needs torch."""
    weights = Path(phasecast.__file__).with_name("models") / "weights"
    return sorted(["persistence", *(file.stem for file in weights.glob("*.safetensors"))])


ClipArgument = Annotated[Path, typer.Argument(metavar="CLIP", help=CLIP_HELP)]
# These two settle an ambiguous CLIP: pass them on as `phasecast.read(path, variable=variable, axes=axes)`.
VariableOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which NetCDF field, .npz array or TIFF series to read.")
]
AxesOption = Annotated[
    str | None, typer.Option(metavar="LETTERS", help="A TIFF's or an array's axes, such as TCYX or TZYX.")
]
StartOption = Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many frames.")]
FramesOption = Annotated[
    int | None, typer.Option(min=2, metavar="N", help="Look at only N frames. [default: all]")
]
ModelOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="default, fast, another model's name, or a checkpoint's path.",
        autocompletion=model_names,
    ),
]
SharpOption = Annotated[
    bool, typer.Option("--sharp", help="Keep unpredictable detail: looks better, scores worse.")
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Where to compute, such as cuda. [default: cpu]")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=MAX_THREADS, callback=limit_blas, metavar="N", help="CPU threads. [default: every core]"
    ),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]


def refuse(meant_for: str, **given: object) -> None:
    """Refuse whichever of the options is not None."""
    for name, value in given.items():
        if value is not None:
            raise typer.BadParameter(f"it is for {meant_for}.", param_hint=f"'--{name}'")


def parse_size(text: str, option: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,8})x([1-9]\d{0,8})", text)):
        raise typer.BadParameter("frames need a size such as 640x480.", param_hint=f"'{option}'")
    return int(match[1]), int(match[2])


def parse_leads(text: str, *, counts: bool = True) -> list[float]:
    """Read `--horizon`, in which a lone whole number `counts` steps or else is one lead."""
    try:
        is_count = counts and text.strip().isdecimal()
        horizon = int(text) if is_count else [float(lead) for lead in text.rstrip(",").split(",")]
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is neither a count such as 10 nor leads such as 0.5,1,2.", param_hint="'--horizon'"
        ) from None
    from phasecast.api.timing import leads_of

    return leads_of(horizon, None)
