"""The one shift, turn and zoom that best explains all the cells: a lone body's motion, or a camera's."""

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.ops import positions
from phasecast.ops.arrays import Vectors

_RIDGE = (1e-4, 1e-4, 1e-1, 1e-1)  # keeps a blank frame at rest, and a dot from turning
_STEEPEST = 0.5  # turn or zoom in a step


def fit_similarity(
    shift: Vectors,
    normal: Float[Tensor, "batch 3 rows columns"],
    pull: Vectors,
    mass: Float[Tensor, "batch 1 rows columns"],
    hop: int,
) -> tuple[Vectors, Vectors]:
    """Return the fitted field, and what it gains in a step if it turns and zooms about the centre of `mass`.

    A cell holds to its `shift` as firmly as its `normal` matrix, `(xx, yy, xy)`, says, so an edge has no vote
    along itself. `pull` is that matrix times the cell's measured miss.
    """
    place = hop * positions(shift)
    centre = (place * mass).sum((2, 3), keepdim=True) / (mass.sum((2, 3), keepdim=True) + 1e-6)
    offset = place - centre
    units = torch.eye(2, device=shift.device)[..., None, None].expand(len(shift), -1, -1, *shift.shape[2:])
    basis = torch.cat([units, torch.stack([offset, _quarter_turned(offset)], 1)], 1)
    diagonal, cross = normal[:, None].split([2, 1], 2)
    held = (diagonal * basis + cross * basis.flip(2)).flatten(2)
    matrix = held @ basis.flatten(2).mT + shift.new_tensor(_RIDGE).diag()
    sums = held @ shift.flatten(1)[..., None] + basis.flatten(2) @ pull.flatten(1)[..., None]
    weights = torch.linalg.solve_ex(matrix, sums).result[..., None]
    zoom, turn = weights[:, 2:].clamp(-_STEEPEST, _STEEPEST).split(1, 1)
    about = zoom * offset + turn * _quarter_turned(offset)
    # As complex numbers: the field was carried here, so its slope s stands for a motion of s / (1 - s).
    size = zoom.square() + turn.square()
    gain = ((zoom - size) * about + turn * _quarter_turned(about)) / (1 - 2 * zoom + size)
    return weights[:, :2] + about, gain


def _quarter_turned(vectors: Vectors) -> Vectors:
    return torch.stack([-vectors[:, 1], vectors[:, 0]], 1)
