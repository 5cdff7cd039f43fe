"""Running one linear map over many small cells as a single matrix product."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

# A matrix costs the square of a cell's values and an FFT little more than their count. They meet near here.
MOST_VALUES = 320


def map_cells(linear: Callable[[Tensor], Tensor], cells: Tensor, *, cell_ndim: int) -> Tensor:
    """Return `linear(cells)`, for a real linear map of the last `cell_ndim` axes.

    On a CPU, many small cells go through the map's matrix, which is its image of the identity. Window,
    padding and FFT then fuse into one pass, and gradients still reach whatever `linear` depends on.
    """
    grid, cell = cells.shape[:-cell_ndim], cells.shape[-cell_ndim:]
    values = math.prod(cell)
    if not cells.is_cpu or values > MOST_VALUES or math.prod(grid) <= values:
        return linear(cells)
    matrix = linear(torch.eye(values, dtype=cells.dtype, device=cells.device).view(values, *cell))
    product = _multiply(cells.reshape(-1, grid[-1], values), matrix.flatten(1))
    return product.view(*grid, *matrix.shape[1:])


@torch.autocast("cpu", enabled=False)
def _multiply(rows: Tensor, matrix: Tensor) -> Tensor:
    """Return `rows @ matrix` as a channels-last 1x1 convolution, since oneDNN's outruns the BLAS."""
    image = rows[:, None].permute(0, 3, 1, 2)
    return functional.conv2d(image, matrix.T[:, :, None, None]).permute(0, 2, 3, 1).contiguous()
