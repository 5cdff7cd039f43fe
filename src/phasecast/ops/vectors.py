"""Fields of vectors as networks read and mix them."""

from typing import Annotated, TypeAlias

from phasecast.ops.arrays import Array, Planes, Vectors, concatenate, detached, namespace, sort

Choices: TypeAlias = Annotated[Array, "batch count 2 rows columns"]

_SAMPLE = 600  # cells, at most, behind a median; more are slower and hardly more exact


def squared_length(vectors: Vectors) -> Annotated[Array, "*batch 1 rows columns"]:
    squares = vectors * vectors
    return squares[..., :1, :, :] + squares[..., 1:, :, :]


def compress(energy: Array, floor: float) -> Array:
    """Map a squared quantity to a range of about 0 to 3, logarithmically above `floor`."""
    return namespace(energy).log(energy * (1 / floor) + 1) * 0.25


def describe(vectors: Choices) -> Annotated[Array, "batch 3*count rows columns"]:
    """Give each vector as a direction and a compressed length, telling 0.02 px from 0.2 and 2 from 20."""
    energy = squared_length(vectors)
    planes = concatenate([vectors / namespace(energy).sqrt(energy + 0.02), compress(energy, 1e-3)], 2)
    return planes.reshape(len(planes), -1, *planes.shape[3:])


def median(vectors: Vectors) -> Annotated[Array, "batch 2 1 1"]:
    """Return the median over a sample of the cells: the camera's motion, if anything has one."""
    step = 1 + int((vectors.shape[-2] * vectors.shape[-1] / _SAMPLE) ** 0.5)
    ordered = sort(detached(vectors)[..., ::step, ::step].reshape(len(vectors), 2, -1))
    return ordered[:, :, (ordered.shape[2] - 1) // 2, None, None]


def combine(gates: Planes, vectors: Choices) -> Annotated[Array, "batch sets 2 rows columns"]:
    """Sum vectors under each of several sets of gates, `(batch, sets * count, rows, columns)`."""
    batch, count, _, rows, columns = vectors.shape
    return (gates.reshape(batch, -1, count, 1, rows, columns) * vectors[:, None]).sum(2)
