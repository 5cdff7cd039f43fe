"""Tables 5.1 and 5.2 of Nogga (2020): eight frames of moving digits from two."""

from collections.abc import Callable

from benchmarks import tables
from benchmarks.papers import report
from benchmarks.papers.rows import METRICS, Bench, Result, Row, trivial_rows

PUBLISHED = {
    "lin_1": {
        "vln": ("3.35e-2", "5.42e-3", "8.05e-4", "6.60e-3", "1,320,429"),
        "pgp": ("3.67e-2", "8.49e-3", "1.78e-3", "1.61e-2", "32,061"),
        "conv-fdtn": ("3.27e-2", "8.15e-4", "2.91e-5", "1.22e-4", "51,065"),
        "fc-fdtn": ("3.14e-2", "5.39e-4", "1.25e-5", "2.46e-4", "410,108"),
        "thesis-as-written": ("3.26e-2", "1.25e-3", "4.85e-5", "5.02e-4", "714,194"),
    },
    "rot_lin_scale_2": {
        "vln": ("7.11e-2", "1.47e-2", "3.41e-3", "2.62e-2", "1,320,429"),
        "pgp": ("7.75e-2", "2.22e-2", "5.61e-3", "4.97e-2", "32,061"),
        "conv-fdtn": ("2.11e-1", "4.45e-2", "8.61e-3", "2.29e-1", "51,065"),
        "fc-fdtn": ("2.08e-1", "4.64e-2", "8.68e-3", "2.34e-1", "410,108"),
        "thesis-as-written": ("7.57e-2", "6.30e-3", "7.33e-4", "6.86e-3", "714,194"),
    },
}
"""The `METRICS` in their order, and the parameters."""


def rows(data: str) -> list[Row]:
    return [
        Row("VLN", "vln", data, 350),
        Row("PGP", "pgp", data, 1000, context=3),
        Row("Conv-FDTN", "conv-fdtn", data, 400),
        Row("FC-FDTN", "fc-fdtn", data, 400),
        Row("PredNet", "prednet", data, 400),
        Row("local affine", "local-affine", data, 250),
        Row("`thesis-as-written`", "thesis-as-written", data),
        Row("`thesis`", "thesis", data),
        Row("`thesis`, on one layer", "thesis", data, settings={"layers": 1}),
        Row("`objects`", "objects", data),
    ]


def main(bench: Bench, data: str, wanted: Callable[[Row], bool]) -> None:
    tables.header("model", *map(str.upper, METRICS), *report.COSTS)
    trivial = [_printed(bench, row) for row in trivial_rows(data)]
    results = {row.label: _printed(bench, row) for row in rows(data) if wanted(row)}
    print(f"\n{report.verdict(results, trivial, [*METRICS])}")


def _printed(bench: Bench, row: Row) -> Result:
    result = bench.measure(row)
    *published, parameters = PUBLISHED[row.data].get(row.model, [None] * (len(METRICS) + 1))
    ours = report.means(result, METRICS)
    tables.row(row.label, *map(report.beside, ours, published), *report.costs([result], parameters))
    return result
