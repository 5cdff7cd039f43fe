"""The cells and the verdict that the tables share."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from benchmarks.papers.rows import Result

COSTS = ("parameters", "steps", "training", "ms a sequence")


def beside(ours: str, published: str | None) -> str:
    return f"{ours} ({published})" if published else ours


def means(result: Result, metrics: Iterable[str]) -> list[str]:
    return [f"{result.mean(metric):.2e}".replace("e-0", "e-") for metric in metrics]


def costs(runs: Sequence[Result], published_parameters: str | None = None) -> list[str]:
    """Return the cells under `COSTS`, as means over the seeds. Shipped weights show no training."""
    first, seconds = runs[0], fmean(run.training_seconds for run in runs)
    training = [f"{first.steps:,}", f"{seconds:.0f} s"] if first.steps else ["", ""]
    milliseconds = fmean(run.milliseconds for run in runs)
    return [beside(f"{first.parameters:,}", published_parameters), *training, f"{milliseconds:.0f}"]


def verdict(results: Mapping[str, Result], trivial: Sequence[Result], metrics: Sequence[str]) -> str:
    """Say where a model fails to beat both trivial forecasts, over the leads that it was scored on."""
    lost = {
        label: [
            metric.upper()
            for metric in metrics
            if not all(
                result.mean(metric) < rival.mean(metric, len(result.scores[metric])) for rival in trivial
            )
        ]
        for label, result in results.items()
    }
    losers = "; ".join(f"{label} on {', '.join(names)}" for label, names in lost.items() if names)
    if losers:
        return f"Not better than both the last frame and a blank one: {losers}."
    return "Every model beats both the last frame and a blank one."
