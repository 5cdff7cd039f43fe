"""Scores by lead."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phasecast.evaluation.display import as_html
from phasecast.evaluation.events import Events
from phasecast.evaluation.probabilities import Probabilities

# An exact forecast scores 100 dB, not infinity, as in `metrics.psnr`.
LEAST_MSE = 1e-10


class Scores(NamedTuple):
    """One value a lead: the mean over forecasts, on values scaled to [0, 1].

    `psnr` is that of the mean `mse`, so that a few repeated frames cannot outweigh the rest.
    """

    mse: np.ndarray
    l1: np.ndarray
    psnr: np.ndarray
    ssim: np.ndarray
    dssim: np.ndarray
    bce: np.ndarray

    @classmethod
    def of(cls, mse: np.ndarray, l1: np.ndarray, ssim: np.ndarray, bce: np.ndarray) -> "Scores":
        return cls(mse, l1, -10 * np.log10(mse.clip(LEAST_MSE)), ssim, (1 - ssim) / 2, bce)


@dataclass(frozen=True)
class Evaluation:
    """The scores of a `model` and of the repeated `last_frame`, over a number of `forecasts`.

    Entry k scores the frame k + 1 ahead, whose mean lead in steps is `leads[k]`. The ends of
    `value_range` were scaled to 0 and 1. There are `events` only if a threshold was given, and
    `probabilities` only if members were.
    """

    leads: np.ndarray
    model: Scores
    last_frame: Scores
    forecasts: int
    value_range: tuple[float, float]
    events: Events | None = None
    probabilities: Probabilities | None = None

    @property
    def gain_db(self) -> np.ndarray:
        """The model's PSNR less the last frame's."""
        return self.model.psnr - self.last_frame.psnr

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that make valid JSON. A score with no data behind it is None."""
        plain: dict[str, Any] = {
            "forecasts": self.forecasts,
            "value_range": list(self.value_range),
            "leads": _listed(self.leads),
            "gain_db": _listed(self.gain_db),
            **{
                who: {name: _listed(row) for name, row in rows.items()}
                for who, rows in self.by_name().items()
            },
        }
        if self.events:
            plain |= {"threshold": self.events.threshold, "window": self.events.window}
        if ensemble := self.probabilities:
            scores = {
                who: {name: _listed(row) for name, row in rows.items()}
                for who, rows in ensemble.by_name().items()
            }
            plain["probabilities"] = {"members": ensemble.members} | scores | ensemble.diagrams()
        return plain

    def by_name(self) -> dict[str, dict[str, np.ndarray]]:
        """Return all the scores of "model" and of "last_frame", those of events among them."""
        return {
            who: getattr(self, who)._asdict() | (getattr(self.events, who)._asdict() if self.events else {})
            for who in ("model", "last_frame")
        }

    def _repr_html_(self) -> str:
        low, high = self.value_range
        caption = f"Mean of {self.forecasts} forecasts, values from {low:g} to {high:g}."
        if self.events:
            caption += f" CSI and FSS of values from {self.events.threshold:g}."
        return as_html(self.leads, self.by_name(), self.gain_db, caption)


def _listed(values: np.ndarray) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
