"""The page itself. Numbers go in first, and pictures get the bytes that are left."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from phasecast.api.surprise import ALARM
from phasecast.errors import InputError
from phasecast.evaluation.display import CURVES
from phasecast.evaluation.report.budget import Excerpt, excerpts
from phasecast.evaluation.report.ensembles import ensemble_section
from phasecast.evaluation.report.figures import clip_figures, frame_figures
from phasecast.evaluation.report.pictures import Reel, fitted, shown_leads
from phasecast.evaluation.study import Result, Study
from phasecast.io.atomic import atomic_path
from phasecast.viz.wheel import colour_motion

MAX_BYTES = 14_000_000
MAX_MODELS = 8  # colours that can be told apart
# Of clips x models x (horizon + `_CLIP_ENTRIES`), which keeps the numbers to about a third of the page.
MAX_ENTRIES, _CLIP_ENTRIES = 30_000, 20
_POINTS = 60_000  # over all the series in time
_FEWEST_POINTS, _MOST_POINTS = 16, 1200  # in one
_SCRIPTS = ("text.js", "chart.js", "panels.js", "player.js", "scores.js", "timeline.js", "page.js")


def check_size(clips: int, models: int, horizon: int) -> None:
    """Refuse, before any work, what would not fit a page."""
    if models > MAX_MODELS:
        raise InputError(f"a report holds at most {MAX_MODELS} models, not {models}; make several reports")
    if clips > (most := MAX_ENTRIES // (models * (horizon + _CLIP_ENTRIES))):
        raise InputError(
            f"a report of {models} model(s) and {horizon} leads holds at most {most} clips, not {clips}; "
            "make several reports, or use --json and --surprise"
        )


class Page:
    """A report in the making. Draw its `excerpts`, then `write` it."""

    def __init__(self, study: Study, results: Sequence[Result], failures: Mapping[str, str]) -> None:
        self._results, rules = results, study.rules
        self._ensembles = "".join(map(ensemble_section, results))
        series = len(results) * (2 * len(study.models) + 1)
        points = min(max(_POINTS // series, _FEWEST_POINTS), _MOST_POINTS)
        self._data: dict[str, Any] = {
            "version": version("phasecast"),
            "models": [spec.name for spec in study.models],
            "leads": shown_leads(rules.horizon),
            "threshold": rules.threshold,
            "window": rules.window,
            "titles": CURVES,
            "surprising": ALARM,
            "wheel": _wheel(),
            "failures": list(failures.items()),
            "clips": [clip_figures(result, points) | {"frames": []} for result in results],
        }
        taken = len(_html(self._data, self._ensembles))
        left = (MAX_BYTES - taken) * 3 // 4  # base64 takes four bytes for three
        self.excerpts = excerpts(results, len(self._data["leads"]), left)

    def write(self, path: Path, reels: Mapping[Excerpt, Reel]) -> None:
        """Write the page, with the pictures of those excerpts that were drawn."""
        clips = [
            clip
            | _player(
                result, {x: reels[x] for x in self.excerpts if x in reels and x.survey == result.survey}
            )
            for clip, result in zip(self._data["clips"], self._results, strict=True)
        ]
        with atomic_path(path) as draft:
            draft.write_bytes(_html(self._data | {"clips": clips}, self._ensembles))


def _player(result: Result, reels: Mapping[Excerpt, Reel]) -> dict[str, Any]:
    frames = [
        frame_figures(result, frame)
        | {"date": reel.dates.get(frame), "speed": reel.speed}
        | {"pictures": {k: _text(x) for k, x in pictures.items()}}
        for reel in reels.values()
        for frame, pictures in reel.pictures.items()
    ]
    if not frames:
        return {}
    excerpt, reel = next(iter(reels.items()))
    return {"frames": frames, "shown": excerpt.size, "bars": reel.bars}


def _wheel() -> str:
    offsets = np.stack(np.meshgrid(*[np.linspace(-1, 1, 64)] * 2), -1)
    return _text(fitted({"": colour_motion(offsets, full_speed=1)}, 4000)[""])


def _html(data: dict[str, Any], ensembles: str) -> bytes:
    """Names reach the page escaped, or as JSON with no "<", and its policy runs no script but its own."""
    script = "\n".join(map(_asset, _SCRIPTS))
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        ensembles=ensembles,
        script_hash=_text(hashlib.sha256(script.encode()).digest()),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    return page.encode()


def _asset(name: str) -> str:
    return (files("phasecast.evaluation.report") / "assets" / name).read_text("utf-8")


def _text(data: bytes) -> str:
    return b64encode(data).decode()
