"""Peak memory of a long stream and of a 4K forecast, each in a fresh process, imports and frames included."""

import multiprocessing
from itertools import islice
from pathlib import Path

import phasecast
from benchmarks import peers, tables
from benchmarks.costs import peak_megabytes
from benchmarks.footage import CONTEXT, resized, to_and_fro


def main(clip: Path) -> None:
    tables.header("model", "320x240 stream, 100 frames", "10,000 frames", "4K, 8 frames in and 10 out")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for model in peers.MODELS:
            peaks = *pool.apply(_stream, (clip, model)), pool.apply(_large, (clip, model))
            tables.row(model, *(f"{peak:.0f} MB" for peak in peaks))


def _stream(clip: Path, model: str) -> list[float]:
    forecaster, source, peaks = phasecast.Forecaster(model), to_and_fro(resized(clip, (320, 240), 30)), []
    forecaster.observe(next(source))
    for count in (100, 9_900):
        for frame in islice(source, count):
            forecaster.observe(frame)
            forecaster.predict(1)
        peaks.append(peak_megabytes())
    return peaks


def _large(clip: Path, model: str) -> float:
    phasecast.predict(resized(clip, (3840, 2160), CONTEXT), 10, model=model)
    return peak_megabytes()
