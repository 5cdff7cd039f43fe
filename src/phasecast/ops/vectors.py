"""Fields of vectors as networks read and mix them."""

from typing import Annotated, TypeAlias

from phasecast.ops.arrays import Array, Planes, Vectors, concatenate, kernels, namespace, sort

Choices: TypeAlias = Annotated[Array, "batch count 2 rows columns"]

_SAMPLE = 600  # points, at most, behind a statistic; more are slower and hardly more exact


def squared_length(vectors: Vectors) -> Annotated[Array, "*batch 1 rows columns"]:
    squares = vectors * vectors
    return squares[..., :1, :, :] + squares[..., 1:, :, :]


def compress(energy: Array, floor: float) -> Array:
    """Map a squared quantity to a range of about 0 to 3, logarithmically above `floor`."""
    return kernels(energy).log(energy * (1 / floor) + 1) * 0.25


def describe(vectors: Choices) -> Annotated[Array, "batch 3*count rows columns"]:
    """Give each vector as a direction and a compressed length, telling 0.02 px from 0.2 and 2 from 20."""
    energy = squared_length(vectors)
    planes = concatenate([vectors / namespace(energy).sqrt(energy + 0.02), compress(energy, 1e-3)], 2)
    return planes.reshape(len(planes), -1, *planes.shape[3:])


def sample_step(planes: Planes) -> int:
    return 1 + int((planes.shape[-2] * planes.shape[-1] / _SAMPLE) ** 0.5)


def sampled(planes: Planes) -> Annotated[Array, "batch channel sample"]:
    """Return a lattice of points that is enough for a statistic of the whole frame."""
    step = sample_step(planes)
    return planes[..., ::step, ::step].reshape(*planes.shape[:2], -1)


def middle(values: Array) -> Array:
    """Return the lower median along the last axis, which is kept."""
    place = (values.shape[-1] - 1) // 2
    return sort(values)[..., place : place + 1]


def combine(gates: Planes, vectors: Choices) -> Annotated[Array, "batch sets 2 rows columns"]:
    """Sum vectors under each of several sets of gates, `(batch, sets * count, rows, columns)`."""
    batch, count, _, rows, columns = vectors.shape
    return (gates.reshape(batch, -1, count, 1, rows, columns) * vectors[:, None]).sum(2)
