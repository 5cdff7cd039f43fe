"""Table 1 of Mosbach and Behnke (2021): ten frames of a solar system from five."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean, stdev

from benchmarks import tables
from benchmarks.papers import report
from benchmarks.papers.rows import Bench, Result, Row, trivial_rows

SEEDS = 5
_LEADS = (5, 10)
_SCALE = 1e4
_WRITTEN, _EPOCH = "relational-as-written", 219  # batches of 32 in the paper's 7,000 sequences
_GRU, _GRAPH, _NO_GRAPH = "pixel GRU", f"`{_WRITTEN}`", "the same, NoGraph"
PUBLISHED = {
    2: {
        _GRU: ("1.5 ± 0.04", "2.05 ± 0.09", "26.0M"),
        _GRAPH: ("0.2 ± 0.04", "1.12 ± 0.1", "14.0K"),
        _NO_GRAPH: ("0.82 ± 0.01", "3.43 ± 0.05", "14.0K"),
    },
    3: {
        _GRU: ("5.31 ± 0.05", "6.12 ± 0.05", "26.0M"),
        _GRAPH: ("0.71 ± 0.12", "2.79 ± 0.27", "14.0K"),
        _NO_GRAPH: ("2.9 ± 0.02", "7.26 ± 0.06", "14.0K"),
    },
}
"""By the number of bodies: the scaled MSE over 5 steps and over 10, and the parameters."""


def rows(bodies: int) -> list[Row]:
    data = f"solar_{bodies}"
    return [
        Row(_GRU, "pixel-gru", data, 300, {"channels": bodies}),
        Row(_GRAPH, _WRITTEN, data, _EPOCH),
        Row(_NO_GRAPH, _WRITTEN, data, _EPOCH, {"graph": False}),
        Row("the same, cycles allowed", _WRITTEN, data, _EPOCH, {"acyclic": False}),
        Row("`relational`", "relational", data),
        Row("`objects`, on one grey frame", "objects", data, merged=True),
    ]


def main(bench: Bench, wanted: Callable[[Row], bool]) -> None:
    for bodies in PUBLISHED:
        tables.header(f"{bodies} bodies", *(f"{leads} steps" for leads in _LEADS), *report.COSTS)
        trivial = [_printed(bench, row, bodies) for row in trivial_rows(f"solar_{bodies}")]
        results = {row.label: _printed(bench, row, bodies) for row in rows(bodies) if wanted(row)}
        print(f"\n{report.verdict(results, trivial, ['mse'])}\n")


def _printed(bench: Bench, row: Row, bodies: int) -> Result:
    """Print a row, and return its worst seed's result."""
    runs = [
        bench.measure(replace(row, seed=seed))
        for seed in range(SEEDS if row.label in (_GRAPH, _NO_GRAPH) else 1)
    ]
    *published, parameters = PUBLISHED[bodies].get(row.label, [None] * (len(_LEADS) + 1))
    ours = (_spread([_SCALE * run.mean("mse", leads) for run in runs]) for leads in _LEADS)
    tables.row(row.label, *map(report.beside, ours, published), *report.costs(runs, parameters))
    return max(runs, key=lambda run: run.mean("mse"))


def _spread(values: list[float]) -> str:
    return f"{fmean(values):.3g}" + (f" ± {stdev(values):.1g}" if len(values) > 1 else "")
