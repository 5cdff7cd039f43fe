"""What `phasecast predict` makes of a clip: its forecast, or that of its masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from statistics import median_low

import numpy as np

from phasecast.api import Forecaster
from phasecast.api.quantities import units_of
from phasecast.api.timing import Horizon, leads_of
from phasecast.batch import tasks
from phasecast.batch.scheduler import Show, shown_shares
from phasecast.errors import InputError
from phasecast.io import Clip, pipes, read, usual_suffix
from phasecast.io.choice import Choice
from phasecast.io.destinations import check_not_input, inputs_of
from phasecast.io.labelled.results import Labelling
from phasecast.io.npy import shapes_in
from phasecast.io.writing import check_destination, video_rate, write

EXACT = (".npy", ".npz", ".tif", ".tiff", ".nc")  # formats that hold floats


@dataclass(frozen=True, kw_only=True)
class Forecasting(tasks.Task):
    name = "future"
    doing = "Forecasting"

    horizon: Horizon
    uncertainty: str | None
    at: int | None
    context: int | None
    sharp: float

    def suffix(self, clip: Clip) -> str:
        return usual_suffix(self._past(clip))

    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        pipes.Destination(output, overwrite).check(self._past(clip), self._leads(clip))
        self._check_uncertainty(clip, output, overwrite)
        return output

    def make(self, clip: Clip, output: str, show: Show) -> str | None:
        (forecaster, past), leads = self._fed(self._past(clip), show), self._leads(clip)
        errors = forecaster.uncertainty(leads) if self.uncertainty else None
        said = self._written(forecaster, clip, past, leads, output, show)
        if self.uncertainty and errors is not None:
            if past.grid is not None:
                labelling = Labelling.of(past[-1:].to_xarray()[0], None, None)
                errors = labelling.on_fields("uncertainty", errors, forecaster.step, leads)
            write(self.uncertainty, errors, rate=past.rate and video_rate(past.rate), overwrite=True)
        also = f", and their uncertainty to {self.uncertainty}" if self.uncertainty else ""
        return None if output == pipes.STANDARD else said + also

    def _written(
        self, forecaster: Forecaster, clip: Clip, past: Clip, leads: list[float], output: str, show: Show
    ) -> str:
        frames, like = self._future(forecaster, clip, leads)
        frames = self._counted(frames, len(leads), show)
        count = pipes.Destination(output, overwrite=True).send(frames, like=like or past, leads=leads)
        return tasks.wrote(count, "frame", output)

    def _forecaster(self, clip: Clip) -> Forecaster:
        return Forecaster(self.model, sharp=self.sharp, device=self.device, units=units_of(clip))

    def _future(
        self, forecaster: Forecaster, clip: Clip, leads: list[float]
    ) -> tuple[Iterator[np.ndarray], Clip | None]:
        """Return what to write, and the clip that it is like, unless that is the one observed."""
        return forecaster.stream(leads), None

    def _leads(self, clip: Clip) -> list[float]:
        """A horizon in time is counted in the step that the forecaster will find."""
        if isinstance(self.horizon, list) and all(isinstance(lead, float) for lead in self.horizon):
            return leads_of(self.horizon, None)
        times = clip[: self.at][-(self.context or self._forecaster(clip).context) :].times
        if times is None:
            raise InputError(f"{clip.path} has no times, so --horizon cannot be one; give a count of steps")
        return leads_of(self.horizon, median_low(np.diff(times).tolist()))

    def _check_uncertainty(self, clip: Clip, output: str, overwrite: bool) -> None:
        if not self.uncertainty:
            return
        if Path(self.uncertainty).suffix.lower() not in EXACT:
            raise InputError(f"{self.uncertainty} cannot hold errors as numbers; use {', '.join(EXACT)}")
        if Path(self.uncertainty).resolve() == Path(output).resolve():
            raise InputError(f"--uncertainty and -o both name {output}; choose two files")
        check_destination(self.uncertainty, like=clip, overwrite=overwrite)

    def _past(self, clip: Clip) -> Clip:
        if self.at is not None and self.at > len(clip):
            raise InputError(f"--at {self.at} is past the end of {clip.path}; use at most {len(clip)}")
        return clip[: self.at]

    def _fed(self, past: Clip, show: Show) -> tuple[Forecaster, Clip]:
        """Return a forecaster and the frames that it has observed, which count as half of the work."""
        forecaster = self._forecaster(past)
        past = past[-(self.context or forecaster.context) :]
        timed = zip(past, repeat(None) if past.times is None else past.times, strict=False)
        for frame, time in shown_shares(timed, 2 * len(past), show):
            forecaster.observe(frame, time)
        return forecaster, past

    @staticmethod
    def _counted(frames: Iterator[np.ndarray], count: int, show: Show) -> Iterator[np.ndarray]:
        return shown_shares(frames, count, lambda done: show((1 + done) / 2))


@dataclass(frozen=True, kw_only=True)
class Carrying(Forecasting):
    name = "carried"

    layers: str

    def suffix(self, clip: Clip) -> str:
        layer = self._layer(clip)
        is_picture = layer.dtype in (np.uint8, np.uint16) and usual_suffix(layer) == ".mp4"
        return "/" if is_picture else usual_suffix(layer).replace(".mp4", ".npy")  # video would blend labels

    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        if output != pipes.STANDARD:
            check_not_input(Path(output), [], [*inputs_of(clip)])
        pipes.Destination(output, overwrite).check(self._layer(clip), self._leads(clip))
        for protected in (clip, self._layer(clip)):
            self._check_uncertainty(protected, output, overwrite)
        return output

    def _future(
        self, forecaster: Forecaster, clip: Clip, leads: list[float]
    ) -> tuple[Iterator[np.ndarray], Clip]:
        like = self._layer(clip)
        layer = like[0]
        return (forecaster.carry(layer, [lead])[0] for lead in leads), like

    def _layer(self, clip: Clip) -> Clip:
        """Return the one that lies on the last frame observed."""
        path, last, area = Path(self.layers), len(self._past(clip)) - 1, clip.shape[1:3]
        alone = path.suffix == ".npy" and path.is_file() and shapes_in(path, Choice())[0] == area
        layers = read(path, axes="YX" if alone else None, palette=False)
        if len(layers) not in (1, last + 1, len(clip)):
            raise InputError(
                f"{self.layers} holds {len(layers)} layers and {clip.path} {len(clip)} frames; "
                "give one for each frame, or the last frame's alone"
            )
        return layers if len(layers) == 1 else layers[last : last + 1]
