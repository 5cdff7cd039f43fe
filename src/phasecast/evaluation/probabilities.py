"""Scores of an ensemble: CRPS, Brier scores, reliability and ranks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

THRESHOLDS = (1.0, 5.0)
"""For Brier scores, unless others are given: moderate and heavy rain in mm/h."""
_BINS = 10  # of a reliability diagram


class Reliability(NamedTuple):
    """For each bin in use, the mean `forecast` probability, how often it was `observed`, and `count`."""

    forecast: np.ndarray
    observed: np.ndarray
    count: np.ndarray  # type: ignore[assignment]


class Probabilities(NamedTuple):
    """Scores in the frames' own units, over the pixels that had data. Each ends in the axis of leads."""

    members: int
    thresholds: tuple[float, ...]
    crps: np.ndarray
    """Of the ensemble, and of the last frame, for which it is the absolute error."""
    brier: np.ndarray
    """Of the same two, at each threshold."""
    reliability: tuple[Reliability, ...]
    """At each threshold, over all leads."""
    ranks: np.ndarray
    """The share of truths with 0, 1, ... members under them, over all leads. The right spread is flat."""

    @classmethod
    def of(cls, sums: Mapping[str, np.ndarray], thresholds: tuple[float, ...]) -> Self:
        table, ranks = sums["reliability"], sums["ranks"]
        chance = np.linspace(0, 1, len(ranks))
        own = (table[:, :, 0] * chance**2 + table[:, :, 1] * (1 - chance) ** 2).sum(-1).T
        with np.errstate(invalid="ignore"):  # no data gives NaN
            pixels = sums["crps"][:, 2]
            crps, brier = sums["crps"][:, :2].T / pixels, np.stack([own, sums["misses"].T]) / pixels
            return cls(
                len(ranks) - 1, thresholds, crps, brier, (*map(_binned, table.sum(0)),), ranks / ranks.sum()
            )

    def by_name(self) -> dict[str, dict[str, np.ndarray]]:
        return {
            who: {"crps": crps} | {f"brier_{x:g}": row for x, row in zip(self.thresholds, brier, strict=True)}
            for who, crps, brier in zip(("ensemble", "last_frame"), self.crps, self.brier, strict=True)
        }

    def diagrams(self) -> dict[str, Any]:
        curves = ({name: x.tolist() for name, x in curve._asdict().items()} for curve in self.reliability)
        return {
            "reliability": {f"{x:g}": curve for x, curve in zip(self.thresholds, curves, strict=True)},
            "rank_histogram": np.nan_to_num(self.ranks).tolist(),
        }


def empty_sums(horizon: int, members: int, thresholds: int) -> dict[str, np.ndarray]:
    return {
        "crps": np.zeros((horizon, 3)),
        "misses": np.zeros((horizon, thresholds)),
        "reliability": np.zeros((horizon, thresholds, 2, members + 1)),
        "ranks": np.zeros(members + 1),
    }


def add_lead(
    sums: Mapping[str, np.ndarray],
    lead: int,
    members: np.ndarray,
    newest: np.ndarray,
    truth: np.ndarray,
    thresholds: Sequence[float],
) -> None:
    """Add the members for one true frame, which they have after their first axis."""
    seen, count = np.isfinite(truth) & np.isfinite(newest), len(members)
    members, newest, truth = np.sort(members[:, seen], 0), newest[seen], truth[seen]
    for index, threshold in enumerate(thresholds):
        votes, event = (members >= threshold).sum(0), truth >= threshold
        sums["reliability"][lead, index] += np.bincount(
            votes + event * (count + 1), minlength=2 * count + 2
        ).reshape(2, -1)
        sums["misses"][lead, index] += ((newest >= threshold) != event).sum()
    # Where all agree, as on dry ground, there is no rank. Other ties share theirs out evenly.
    under, level = (members < truth).sum(0), (members == truth).sum(0)
    under, level = under[level < count], level[level < count] + 1
    starts, ends = (np.bincount(rank, 1 / level, count + 2) for rank in (under, under + level))
    sums["ranks"][:] += np.cumsum(starts - ends)[:-1]
    # E|X - y| - E|X - X'| / 2, whose second term is a weighted sum of the sorted members.
    truth = truth.astype(float)
    weights = (2 * np.arange(count) - count + 1) / count**2
    crps = sum(
        abs(x - truth).sum() / count - weight * x.sum(dtype=float)
        for x, weight in zip(members, weights, strict=True)
    )
    sums["crps"][lead] += crps, abs(newest - truth).sum(), truth.size


def _binned(table: np.ndarray) -> Reliability:
    """`table` counts the pixels without and with the event, by how many members had it."""
    chance, pixels = np.linspace(0, 1, table.shape[1]), table.sum(0)
    bins = np.minimum(chance * _BINS + 1e-9, _BINS - 1).astype(int)
    forecast, observed, count = (np.bincount(bins, x) for x in (pixels * chance, table[1], pixels))
    some = count > 0
    return Reliability(forecast[some] / count[some], observed[some] / count[some], count[some].astype(int))
