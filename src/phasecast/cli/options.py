"""Arguments and options that several commands share."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phasecast
from phasecast.process import limit_blas

if TYPE_CHECKING:
    from phasecast.api.timing import Horizon

MAX_THREADS = 1024
_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)"

CLIP_HELP = (
    "A video, an animation, a TIFF, NetCDF, radar or NumPy file, or a folder or a quoted pattern of files."
)


def model_names() -> list[str]:
    """Return the names that a shell offers. They come from the files, since the catalogue needs torch."""
    weights = Path(phasecast.__file__).with_name("models") / "weights"
    return sorted(["persistence", "field", "video", *(file.stem for file in weights.glob("*.safetensors"))])


ClipArgument = Annotated[Path, typer.Argument(metavar="CLIP", help=CLIP_HELP)]
# These two settle an ambiguous CLIP: pass them on as `phasecast.read(path, variable=variable, axes=axes)`.
VariableOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which field, .npz array or TIFF series to read.")
]
AxesOption = Annotated[
    str | None, typer.Option(metavar="LETTERS", help="A TIFF's or an array's axes, such as TCYX or TZYX.")
]
NoDataOption = Annotated[
    list[float] | None,
    typer.Option(metavar="NUMBER", help="A stored number that means no data; may be repeated."),
]
ScaleOption = Annotated[
    float | None, typer.Option(metavar="NUMBER", help="For coded files: value = offset + scale x number.")
]
OffsetOption = Annotated[float | None, typer.Option(metavar="NUMBER", help="See --scale.")]
UnitsOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Those of the values, such as dBZ or mm/h.")
]
ExceedOption = Annotated[
    list[float] | None,
    typer.Option(
        metavar="VALUE", help="With an ensemble, the probability of at least this; may be repeated."
    ),
]
StartOption = Annotated[int, typer.Option(min=0, metavar="N", help="Skip this many frames.")]
FramesOption = Annotated[
    int | None, typer.Option(min=2, metavar="N", help="Look at only N frames. [default: all]")
]
ModelOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="default, fast, field, another model's name, or a checkpoint's path.",
        autocompletion=model_names,
    ),
]
SharpOption = Annotated[
    float,
    typer.Option(
        min=0,
        max=1,
        metavar="[SHARE]",
        help="Keep this share of the unpredictable detail, or all of it: looks better, scores worse.",
    ),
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


def parse_horizon(text: str, *, counts: bool = True) -> "Horizon":
    """Read `--horizon`, in which a lone whole number or time `counts` the steps to it or else is one lead."""
    try:
        leads = [_parse_lead(lead.strip()) for lead in text.rstrip(",").split(",")]
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is neither a count such as 10, a time such as 120ms, nor leads such as 0.5,1,2.",
            param_hint="'--horizon'",
        ) from None
    from phasecast.api.timing import leads_of

    if any(isinstance(lead, timedelta) for lead in leads):
        return leads[0] if counts and "," not in text else leads
    return leads_of(int(text) if counts and text.strip().isdecimal() else leads, None)


def with_sharp_shares(arguments: Sequence[str]) -> list[str]:
    """Give a bare `--sharp` its value, which Typer cannot leave optional."""
    return [
        "--sharp=1"
        if word == "--sharp" and (not re.fullmatch(_NUMBER, after) or Path(after).exists())
        else word
        for word, after in pairwise([*arguments, ""])
    ]


def _parse_lead(text: str) -> Any:
    if match := re.fullmatch(f"({_NUMBER}) ?({'|'.join(_SECONDS)})", text):
        return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])
    return float(text)
