"""`phasecast generate`: write one of the papers' sets of sequences."""

from pathlib import Path

import click

from phasecast.cli import options
from phasecast.errors import InputError

mnist_option = click.option(
    "--mnist", type=options.PATH, metavar="FOLDER", help="MNIST's IDX files. [default: downloaded once]"
)


@click.command()
@click.argument(
    "name", metavar="SET", help="lin_1, rot_lin_scale_2, moving_mnist[_family], or solar_N for N bodies."
)
@click.option("--output", "-o", type=options.PATH, help="[default: SET.npz]")
@options.integer("--count", 1, help="[default: the set's own]")
@click.option("--test", is_flag=True, help="Draw the test set, from MNIST's test digits.")
@options.integer("--seed", 0, default=0)
@mnist_option
@options.overwrite
def generate(
    name: str,
    output: Path | None,
    count: int | None,
    test: bool,
    seed: int,
    mnist: Path | None,
    overwrite: bool,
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
