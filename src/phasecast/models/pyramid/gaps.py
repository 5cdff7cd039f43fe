"""Keep the smooth filling of a gap from passing for evidence: it stands still, or comes and goes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS, Verdict
from phasecast.models.pyramid.views import Views
from phasecast.motion import CELL, Refined, carried
from phasecast.resampling import enlarge, filled

_FEWEST = 4  # clear cells from which a whole frame may take its motion


def without_gaps(refined: Refined, earlier: Views, later: Views) -> tuple[Refined, Tensor | None]:
    """Give the cells that a gap touched the shift of those round them, and no change.

    Also return 0 for those cells and 1 for the rest, unless both frames are known to be whole.
    """
    if earlier.seen is None and later.seen is None:
        return refined, None
    shift, features, change, errors = refined
    before, after = (
        torch.ones_like(shift[:, :1]) if whole is None else whole
        for whole in (earlier.whole_cells, later.whole_cells)
    )
    both = before * after
    # A cell's window overlaps its neighbours, and its content may have come out of a gap.
    clear = _eroded(both)
    witnessed = clear * _eroded((carried(before, filled(shift.detach(), clear), CELL) > 0.5).float())
    # Where gaps are strewn so thickly that few cells are clear, their filling is good enough to follow.
    witnessed = torch.where(witnessed.sum((2, 3), keepdim=True) >= _FEWEST, witnessed, 1)
    change = change * enlarge(both, CELL, change.shape)
    return Refined(filled(shift, witnessed), features, change, errors * witnessed), witnessed


def is_blank(seen: Tensor) -> Verdict:
    """Tell which clips had no data at all."""
    return seen.amax(PIXELS, keepdim=True) == 0


def _eroded(cells: Tensor) -> Tensor:
    return -F.max_pool2d(-cells, 3, 1, 1)
