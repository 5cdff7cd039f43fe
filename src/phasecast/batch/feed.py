"""What `phasecast predict -` makes of a live feed: a forecast for each frame as it comes."""

from collections.abc import Callable, Iterator

import numpy as np

from phasecast.api import Forecaster
from phasecast.api.timing import Horizon
from phasecast.batch.tasks import wrote
from phasecast.io.live import Feed
from phasecast.io.pipes import STANDARD, Destination, Recording, standard_input


def forecast_feed(
    forecaster: Forecaster, leads: Horizon, destination: Destination, say: Callable[[str], None]
) -> None:
    """Forecast standard input. A file is finished, and spoken of, even if Ctrl-C ends the feed."""
    with standard_input(destination.raw) as feed:
        forecasts = _forecasts(forecaster, leads, feed)
        if destination.name == STANDARD:
            destination.send(forecasts, like=feed.like)
            return
        with Recording(raw=destination.raw is not None) as recording:
            count = destination.send(recording.until_stopped(forecasts), like=feed.like)
            say(wrote(count, "frame", destination.name))


def _forecasts(forecaster: Forecaster, leads: Horizon, feed: Feed) -> Iterator[np.ndarray]:
    """From the second frame on, answer each frame with one for each lead."""
    forecaster.observe(*next(feed.frames))
    for frame, time in feed.frames:
        forecaster.observe(frame, time)
        yield from forecaster.stream(leads)
    forecaster.stream(leads)  # refuses a feed that ended after one frame
