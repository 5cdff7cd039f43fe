"""Arguments and options that several commands share."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click
from click.shell_completion import CompletionItem

import phasecast
from phasecast.process import limit_blas

if TYPE_CHECKING:
    from phasecast.api.timing import Horizon

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

MAX_THREADS = 1024
_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)"

CLIP_HELP = (
    "A video, an animation, a TIFF, NetCDF, radar or NumPy file, or a folder or a quoted pattern of files."
)
# Being a path is what makes a shell offer files. A name is text, which keeps a final slash.
PATH, NAME = click.Path(path_type=Path), click.Path(readable=False)


class _Integer(click.IntRange):
    name = "integer"  # for "'x' is not a valid integer"


class _Share(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(share := super().convert(value, param, ctx)):  # which passes any range
            self.fail(f"{value!r} is not a valid number.", param, ctx)
        return share


def integer(name: str, least: int, most: int | None = None, **settings: Any) -> Decorator:
    return click.option(name, type=_Integer(least, most), metavar="N", **settings)


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda command, option: option(command), reversed(options), command)


def complete_model(context: click.Context, option: click.Parameter, typed: str) -> list[CompletionItem]:
    """Offer names, or else checkpoints. The names come from the files, since the catalogue needs torch."""
    weights = Path(phasecast.__file__).with_name("models") / "weights"
    names = sorted(["persistence", "field", "video", *(file.stem for file in weights.glob("*.safetensors"))])
    offers = [CompletionItem(name) for name in names if name.startswith(typed)]
    return offers or [CompletionItem(typed, type="file")]


# These settle an ambiguous CLIP. A command takes them as `**reading`, for `Choice` or `phasecast.read`.
layout = together(
    click.option("--variable", metavar="NAME", help="Which field, .npz array or TIFF series to read."),
    click.option("--axes", metavar="LETTERS", help="A TIFF's or an array's axes, such as TCYX or TZYX."),
)
coding = together(
    click.option(
        "--no-data",
        type=float,
        multiple=True,
        metavar="NUMBER",
        help="A stored number that means no data; may be repeated.",
    ),
    click.option(
        "--scale", type=float, metavar="NUMBER", help="For coded files: value = offset + scale x number."
    ),
    click.option("--offset", type=float, metavar="NUMBER", help="See --scale."),
)
reading = together(
    layout, coding, click.option("--units", metavar="TEXT", help="Those of the values, such as dBZ or mm/h.")
)

excerpt = together(
    integer("--start", 0, default=0, help="Skip this many frames."),
    integer("--frames", 2, help="Look at only N frames. [default: all]"),
)
exceed = click.option(
    "--exceed",
    type=float,
    multiple=True,
    metavar="VALUE",
    help="With an ensemble, the probability of at least this; may be repeated.",
)
model = click.option(
    "--model",
    default="default",
    metavar="NAME",
    help="default, fast, field, another model's name, or a checkpoint's path.",
    shell_complete=complete_model,
)
sharp = click.option(
    "--sharp",
    type=_Share(0, 1),
    default=0,
    metavar="[SHARE]",
    help="Keep this share of the unpredictable detail, or all of it: looks better, scores worse.",
)
device = click.option("--device", metavar="NAME", help="Where to compute, such as cuda. [default: cpu]")
threads = integer(
    "--threads",
    1,
    MAX_THREADS,
    callback=lambda context, option, count: limit_blas(count),
    help="CPU threads. [default: every core]",
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")


def refuse(meant_for: str, **given: object) -> None:
    """Refuse whichever of the options is neither None nor empty."""
    for name, value in given.items():
        if value not in (None, ()):
            raise click.BadParameter(f"it is for {meant_for}.", param_hint=f"'--{name.replace('_', '-')}'")


def parse_size(text: str, option: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,8})x([1-9]\d{0,8})", text)):
        raise click.BadParameter("frames need a size such as 640x480.", param_hint=f"'{option}'")
    return int(match[1]), int(match[2])


def parse_horizon(text: str, *, counts: bool = True) -> "Horizon":
    """Read `--horizon`, in which a lone whole number or time `counts` the steps to it or else is one lead."""
    try:
        leads = [_parse_lead(lead.strip()) for lead in text.rstrip(",").split(",")]
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is neither a count such as 10, a time such as 120ms, nor leads such as 0.5,1,2.",
            param_hint="'--horizon'",
        ) from None
    from phasecast.api.timing import leads_of

    if any(isinstance(lead, timedelta) for lead in leads):
        return leads[0] if counts and "," not in text else leads
    return leads_of(int(text) if counts and text.strip().isdecimal() else leads, None)


def with_sharp_shares(arguments: Sequence[str]) -> list[str]:
    """Give a bare `--sharp` its value. Click would take a clip that follows for one."""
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
