"""Moving MNIST: ten frames from ten, with errors summed over a frame."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks import tables
from benchmarks.papers import report
from benchmarks.papers.rows import Bench, Result, Row, as_clip, score, trivial_rows
from phasecast.datasets import GeneratedSet, SequenceSet
from phasecast.datasets.moving_mnist import FRAMES, SIDE
from phasecast.datasets.sets import StoredSet
from phasecast.datasets.stored import read_sequences
from phasecast.errors import InputError

_DATA = "moving_mnist"
PUBLISHED = {
    "ConvLSTM": (22.4, "15M"),
    "SimVP": (21.2, "58M"),
    "PhyDNet": (20.4, "3.1M"),
    "SimVPv2": (15.1, "47M"),
    "PredFormer": (12.4, "25M"),
}
"""The MSE on `mnist_test_seq.npy`, and the parameters."""


def frame_errors(result: Result) -> tuple[float, float]:
    """Return the benchmark's MSE and MAE: summed over a frame's pixels, and averaged over the frames."""
    return SIDE**2 * result.mean("mse"), SIDE**2 * result.mean("l1")


def stored_test_set(path: Path) -> StoredSet:
    sequences = read_sequences(path)
    if sequences.shape[1:] != (FRAMES, SIDE, SIDE):
        raise InputError(
            f"{path} holds sequences of shape {sequences.shape[1:]}; Moving MNIST's are "
            f"{(FRAMES, SIDE, SIDE)}, so name mnist_test_seq.npy or a file like it"
        )
    return StoredSet(sequences, str(path))


def main(bench: Bench, wanted: Callable[[Row], bool], stored: StoredSet | None = None) -> None:
    """Score on the generator's test set, or on the first `bench.count` sequences of a stored one."""
    test: SequenceSet = stored or GeneratedSet(_DATA, test=True, mnist=bench.mnist)
    count = min(bench.count, test.validation.stop)
    print(f"{count} sequences from {'the file' if stored else 'the generator'}.\n")
    tables.header("model", "MSE", "MAE", "parameters", "ms a sequence")
    ours = Row("`objects-moving-mnist`", "objects-moving-mnist", _DATA)
    for name, (mse, parameters) in PUBLISHED.items():
        tables.row(name, f"({mse})", "", f"({parameters})", "")
    for row in [*trivial_rows(_DATA), *filter(wanted, [ours])]:
        model, _ = bench.trained(row.name, row.model, row.steps)
        _print(row.label, score(model, (as_clip(test.frames(i)) for i in range(count)), test.context))
    if wanted(ours) and not stored:
        _print("the same, on `moving_mnist_family`", bench.measure(replace(ours, data="moving_mnist_family")))


def _print(label: str, result: Result) -> None:
    parameters, *_, milliseconds = report.costs([result])
    tables.row(label, *(f"{error:.1f}" for error in frame_errors(result)), parameters, milliseconds)
