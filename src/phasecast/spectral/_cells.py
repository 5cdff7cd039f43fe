"""The grid of overlapping cells that covers a frame (Nogga 2020, sections 2.2.1 and 3.2.1)."""

from typing import TypeAlias

from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from phasecast.errors import InputError

Frames: TypeAlias = Float[Tensor, "*batch height width"]
Cells: TypeAlias = Float[Tensor, "*batch rows columns size size"]


def grid_shape(shape: tuple[int, int], *, hop: int) -> tuple[int, int]:
    """Return the `(rows, columns)` of cells on a frame of `(height, width)`.

    Cell `(i, j)` is centred on pixel `(i * hop, j * hop)`, and the last lies on or past the last pixel.
    """
    if not isinstance(hop, int) or hop < 1:
        raise InputError(
            f"hop={hop!r} is no distance between cells; use a whole number of pixels, at least 1"
        )
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(
            f"a frame of shape {tuple(shape)} has no cells; give a (height, width) of at least 1x1"
        )
    height, width = shape
    return (height + hop - 2) // hop + 1, (width + hop - 2) // hop + 1


def extract_cells(frames: Frames, size: int, hop: int) -> Cells:
    """Return the cells of `frames`, with zeros where they reach past its edges."""
    height, width = frames.shape[-2:]
    rows, columns = grid_shape((height, width), hop=hop)
    margin = size // 2
    right, bottom = _span(columns, size, hop) - margin - width, _span(rows, size, hop) - margin - height
    canvas = functional.pad(frames, (margin, right, margin, bottom))
    return canvas.unfold(-2, size, hop).unfold(-2, size, hop)


def overlap_add(cells: Cells, hop: int, shape: tuple[int, int]) -> Frames:
    """Return the sum of `cells`, each in its place on a frame of `shape`: the adjoint of `extract_cells`."""
    *batch, rows, columns, size, _ = cells.shape
    span = _span(rows, size, hop), _span(columns, size, hop)
    canvas = functional.fold(cells.reshape(-1, rows * columns, size * size).mT, span, size, stride=hop)
    return canvas.narrow(-2, size // 2, shape[0]).narrow(-1, size // 2, shape[1]).reshape(*batch, *shape)


def _span(count: int, size: int, hop: int) -> int:
    return (count - 1) * hop + size
