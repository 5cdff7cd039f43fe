"""Draw the figures of docs/local-phase.md and docs/papers.md."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from examples.figures import analysis, canvas, orbits, prediction, rotation, windows
from phasecast.datasets.mnist import load_digits
from phasecast.errors import InputError

FIGURES: dict[str, Callable[[np.ndarray], Figure]] = {
    "cells": analysis.cells,
    "windows": lambda _: windows.gallery(),
    "flat-top": lambda _: windows.flat_top_fits(),
    "peaks": analysis.peaks,
    "cola": lambda _: windows.overlap_sums(),
    "dissolving": prediction.dissolving,
    "drain": prediction.drain,
    "field": analysis.field,
    "rotation": rotation.full_turn,
    "rollouts": lambda _: orbits.rollouts(),
    "filmstrip": lambda _: orbits.filmstrip(),
}
"""Each figure's name, and what draws it from MNIST's digits."""


@torch.no_grad()
def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m examples.figures", description=__doc__)
    parser.add_argument(
        "--mnist", type=Path, help="the folder of MNIST's files (default: download them once)"
    )
    parser.add_argument("--output", type=Path, default=Path("docs/figures"), help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=FIGURES, default=FIGURES, help="default: all")
    parser.add_argument("--overwrite", action="store_true", help="replace figures that are there")
    options = parser.parse_args(arguments)
    paths = {name: options.output / f"{name}.png" for name in options.only}
    try:
        if not options.overwrite and (taken := [path for path in paths.values() if path.exists()]):
            raise InputError(f"{taken[0]} exists; add --overwrite, or name another folder with --output")
        digits = load_digits(options.mnist, test=True)
        options.output.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            with canvas.style():
                canvas.save(FIGURES[name](digits), path)
            print(f"{path}: {path.stat().st_size / 1000:.0f} kB")
    except (InputError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
