"""`phasecast predict -`: the options of a live feed, and its forecasts from pipe to pipe or file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import phasecast
from phasecast.cli.options import parse_size

if TYPE_CHECKING:
    import numpy as np

    from phasecast.api.timing import Horizon
    from phasecast.io.live import Feed, RawFormat
    from phasecast.io.pipes import Destination

RawOption = Annotated[
    str | None, typer.Option(metavar="WxH", help="The feed is raw frames of this size, and so is the output.")
]
PixelsOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="FFmpeg's name for the raw pixels, such as gray. [default: rgb24]"),
]


def predict(leads: "Horizon", forecaster: "phasecast.Forecaster", destination: "Destination") -> None:
    """From the second frame on, answer each frame with one for each lead."""
    from phasecast.batch import tasks
    from phasecast.io import pipes

    def forecasts(feed: "Feed") -> Iterator["np.ndarray"]:
        forecaster.observe(*next(feed.frames))
        for frame, time in feed.frames:
            forecaster.observe(frame, time)
            yield from forecaster.stream(leads)
        forecaster.stream(leads)  # refuses a feed that ended after one frame

    with pipes.standard_input(destination.raw) as feed:
        if destination.name == pipes.STANDARD:
            destination.send(forecasts(feed), like=feed.like)
            return
        with pipes.Recording(raw=destination.raw is not None) as recording:
            count = destination.send(recording.until_stopped(forecasts(feed)), like=feed.like)
            print(tasks.wrote(count, "frame", destination.name))


def raw_format(size: str | None, pixels: str | None) -> "RawFormat | None":
    from phasecast.io.live import RAW_PIXELS, RawFormat

    if size is None and pixels is None:
        return None
    width, height = parse_size(size or "", "--raw")
    if pixels not in (None, *RAW_PIXELS):
        raise typer.BadParameter(
            f"{pixels!r} is not one of {', '.join(RAW_PIXELS)}.", param_hint="'--pixels'"
        )
    return RawFormat(width, height, pixels or "rgb24")
