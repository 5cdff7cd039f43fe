"""The options of `phasecast predict -`, for a live feed of raw frames."""

from typing import TYPE_CHECKING

import click

from phasecast.cli.options import parse_size, together

if TYPE_CHECKING:
    from phasecast.io.live import RawFormat

raw = together(
    click.option("--raw", metavar="WxH", help="The feed is raw frames of this size, and so is the output."),
    click.option(
        "--pixels", metavar="NAME", help="FFmpeg's name for the raw pixels, such as gray. [default: rgb24]"
    ),
)


def raw_format(size: str | None, pixels: str | None) -> "RawFormat | None":
    from phasecast.io.live import RAW_PIXELS, RawFormat

    if size is None and pixels is None:
        return None
    width, height = parse_size(size or "", "--raw")
    if pixels not in (None, *RAW_PIXELS):
        raise click.BadParameter(
            f"{pixels!r} is not one of {', '.join(RAW_PIXELS)}.", param_hint="'--pixels'"
        )
    return RawFormat(width, height, pixels or "rgb24")
