"""`phasecast generate`: write one of the papers' sets of sequences."""

from pathlib import Path
from typing import Annotated

import typer

from phasecast.cli import options
from phasecast.errors import InputError

MnistOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="MNIST's IDX files. [default: downloaded once]")
]


def generate(
    name: Annotated[
        str,
        typer.Argument(
            metavar="SET", help="lin_1, rot_lin_scale_2, moving_mnist[_family], or solar_N for N bodies."
        ),
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: SET.npz]")] = None,
    count: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: the set's own]")] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Draw the test set, from MNIST's test digits.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    mnist: MnistOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Write one of the papers' sets of sequences."""
    from phasecast.datasets import GeneratedSet
    from phasecast.datasets.stored import write_sequences
    from phasecast.io.destinations import check_file

    sequences, output = GeneratedSet(name, seed=seed, test=test, mnist=mnist), output or Path(f"{name}.npz")
    if output.suffix != ".npz":
        raise InputError(f"{output} cannot hold a set; name a .npz file")
    check_file(output, [], overwrite=overwrite)
    count = count or len(sequences)
    write_sequences(output, map(sequences.__getitem__, range(count)), count)
    print(f"Wrote {count} sequences to {output}")
