"""What `phasecast predict --compare` makes of a clip: a picture of its forecast beside the truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

from phasecast.batch.forecasts import Forecasting
from phasecast.batch.scheduler import Show
from phasecast.errors import InputError
from phasecast.io import Clip
from phasecast.io.drawings import check_drawings, for_screen, is_still, write_drawings
from phasecast.viz import comparison
from phasecast.viz.sizes import shown_size, spread
from phasecast.viz.tones import Tones

LEAD_IN = 2  # observed frames that a comparison starts with
RATE = Fraction(5)  # frames a second, slow enough to look from panel to panel
MOST_COLUMNS = 10  # forecast frames in a strip
# The least and the most pixels along a picture's longer side.
PANEL, STRIP_CELL = (240, 640), (120, 320)


@dataclass(frozen=True, kw_only=True)
class Comparing(Forecasting):
    """Its leads count the clip's own frames, and each is forecast for that frame's time."""

    name = "comparison"

    def suffix(self, clip: Clip) -> str:
        return ".gif"

    def checked(self, clip: Clip, output: str, overwrite: bool) -> str:
        check_drawings(output, self._past(clip), overwrite=overwrite)
        return output

    def make(self, clip: Clip, output: str, show: Show) -> str:
        still, at = is_still(output), len(self._past(clip))
        leads = sorted({int(lead) for lead in self._leads(clip)})
        leads = [leads[index] for index in spread(len(leads), MOST_COLUMNS)] if still else leads
        least, most = STRIP_CELL if still else PANEL
        size = shown_size(clip.shape[1:], least=least, most=most, aspect=float(clip.pixel_aspect))
        tones = Tones.of(for_screen(frame, clip) for frame in clip[at - LEAD_IN : at])
        moments = (
            comparison.moment(lead, [for_screen(frame, clip) for frame in frames], tones, size)
            for lead, *frames in self._frames(clip, at, leads, show)
        )
        pictures = [comparison.strip(moments)] if still else comparison.animation(moments)
        write_drawings(output, pictures, rate=RATE)
        return f"Wrote truth, prediction and difference after frame {at - 1} to {output}"

    def _past(self, clip: Clip) -> Clip:
        leads = self._leads(clip)
        if fractions := [lead for lead in leads if not lead.is_integer()]:
            raise InputError(f"lead {fractions[0]:g} has no true frame to compare with; give whole leads")
        ahead = int(max(leads))
        if (latest := len(clip) - ahead) < 2:
            raise InputError(
                f"{clip.path} has {len(clip)} frames, but comparing needs 2 and the {ahead} that follow; "
                "lower --horizon"
            )
        if self.at is not None and self.at > latest:
            raise InputError(
                f"--at {self.at} leaves {clip.path} without the truth {ahead} frames on; use at most {latest}"
            )
        return clip[: self.at or latest]

    def _frames(self, clip: Clip, at: int, leads: list[int], show: Show) -> Iterator[tuple]:
        """Yield each lead with its true frame, and then its forecast unless it was observed."""
        forecaster, _ = self._fed(clip[:at], show)
        times, step, wanted = clip[at - 1 :].times, forecaster.step, set(leads)
        steps = leads if times is None or step is None else ((times[leads] - times[0]) / step).tolist()
        truths = (frame for lead, frame in enumerate(clip[at : at + leads[-1]], 1) if lead in wanted)
        forecasts = self._counted(forecaster.stream(steps), len(leads), show)
        observed = enumerate(clip[at - LEAD_IN : at], 1 - LEAD_IN)
        return chain(observed, zip(leads, truths, forecasts, strict=True))
