"""What `phasecast predict` makes of a field: a forecast, members or probabilities, as numbers or as a map."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

from phasecast.api import Forecaster
from phasecast.api.ensembles import Ensemble, check_ensemble_model, exceedance
from phasecast.api.quantities import Quantity, units_of
from phasecast.batch import tasks
from phasecast.batch.forecasts import Forecasting
from phasecast.batch.scheduler import Show, shown_shares
from phasecast.errors import InputError
from phasecast.io import Clip
from phasecast.io.atomic import atomic_path
from phasecast.io.destinations import names_folder
from phasecast.io.grids.nowcasts import Step, write_nowcast
from phasecast.io.npy import write_npy_across
from phasecast.io.suffixes import MAPS

RATE = Fraction(3)  # maps a second


@dataclass(frozen=True, kw_only=True)
class Nowcasting(Forecasting):
    """Without `members`, whatever is not a field, or goes to another format, is forecast as ever."""

    members: int | None = None
    exceed: tuple[float, ...] = ()
    seed: int | None = None

    def suffix(self, clip: Clip) -> str:
        return super().suffix(clip) if not self.members else ".npy" if clip.grid is None else ".nc"

    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        suffix = _suffix(output)
        if self.members:
            check_ensemble_model(self.model)
            if not _is_flat(clip):
                raise InputError(
                    f"{clip.path} has frames of shape {clip.shape[1:]}, but an ensemble is for a field of "
                    "one channel"
                )
            if suffix not in (".nc", ".npy", *MAPS):
                raise InputError(f"-o {output} cannot hold an ensemble; use .nc, .npy, or .gif for a map")
        if not self._draws(clip, suffix):
            return super().checked(clip, output, overwrite)
        from phasecast.batch.maps import MOST_PANELS
        from phasecast.io.drawings import check_drawings

        if len(self.exceed) > MOST_PANELS:
            raise InputError(f"a map shows at most {MOST_PANELS} thresholds; give fewer, or write .nc")
        check_drawings(output, self._past(clip), overwrite=overwrite)
        self._check_uncertainty(clip, output, overwrite)
        return output

    def _forecaster(self, clip: Clip) -> Forecaster:
        if not self.members:
            return super()._forecaster(clip)
        return Ensemble(self.members, self.seed, units=units_of(clip), device=self.device)

    def _written(
        self, forecaster: Forecaster, clip: Clip, past: Clip, leads: list[float], output: str, show: Show
    ) -> str:
        suffix = _suffix(output)
        if not (self.members or self._draws(clip, suffix) or (suffix == ".nc" and _is_rain(clip))):
            return super()._written(forecaster, clip, past, leads, output, show)
        leads = leads[-1:] if suffix == ".png" else leads
        steps = shown_shares(self._steps(forecaster, leads), len(leads), lambda done: show((1 + done) / 2))
        if suffix in MAPS:
            from phasecast.batch.maps import nowcast_maps
            from phasecast.io.drawings import write_drawings

            maps = nowcast_maps(steps, past, leads, forecaster.step, self.members, self.exceed)
            write_drawings(output, maps, rate=RATE)
            return tasks.wrote(len(leads), "map", output)
        seed = forecaster.seed if isinstance(forecaster, Ensemble) else None
        with atomic_path(output) as draft:
            if suffix == ".npy":
                count = len(self.exceed) or self.members or 1
                write_npy_across(draft, (frames for frames, _ in steps), count, len(leads))
            else:
                write_nowcast(
                    draft,
                    steps,
                    like=past,
                    leads=leads,
                    members=self.members,
                    seed=seed,
                    thresholds=self.exceed,
                )
        source = f", from {self.members} members with the seed {seed}" if self.members else ""
        return tasks.wrote(len(leads), "frame", output) + source

    def _draws(self, clip: Clip, suffix: str) -> bool:
        """Other fields may be pictures in all but name, and only a GIF of them is taken for a map."""
        is_map = _is_rain(clip) or (
            suffix == ".gif" and clip.grid is not None and _is_flat(clip) and clip.dtype.kind == "f"
        )
        return suffix in MAPS and bool(self.members or is_map)

    def _steps(self, forecaster: Forecaster, leads: list[float]) -> Iterator[Step]:
        """Each step's frames are made as they are read, so read them before the next step."""
        frames = forecaster.members(leads) if isinstance(forecaster, Ensemble) else forecaster.stream(leads)
        for lead in leads:
            own = islice(frames, self.members or 1)
            yield exceedance(own, self.exceed) if self.exceed else own, forecaster.valid([lead])[0]
            for _ in own:  # a map shows only the first members
                pass


def _suffix(output: str) -> str:
    return "" if names_folder(output) else Path(output).suffix.lower()


def _is_flat(clip: Clip) -> bool:
    return clip.shape[3:] in ((), (1,))


def _is_rain(clip: Clip) -> bool:
    return _is_flat(clip) and Quantity.of(units_of(clip)).is_field
