"""Measure motion: candidates compete for each cell, and the refiner corrects the winner."""

import torch
from torch import Tensor, nn

from phasecast.motion.cells import Shift
from phasecast.motion.proposals import Candidates, Pair, PeakFinder, best_match, neighbours
from phasecast.motion.refiner import Refined, Refiner
from phasecast.resampling import enlarge, shrink, smooth


class MotionPyramid(nn.Module):
    """Steps 1 and 2 of the phase pyramid.

    A first pair of frames is searched from coarse to fine. After that the last step's motion is a better
    start than a coarser level would give, and only the finest level runs.
    """

    def __init__(self, *, levels: int, width: int, depth: int) -> None:
        super().__init__()
        self.levels = levels
        self.peaks = PeakFinder()
        self.refiner = Refiner(width, depth)

    def forward(self, pair: Pair, prior: Shift, lost: Tensor | None) -> tuple[Refined, list[Shift]]:
        """Measure how far each cell of the later frame has come.

        `prior` is the shift that was expected, and `lost` marks the clips that have none, if any do. Also
        return what each level of the search found, in that level's pixels, finest first.
        """
        half = _halved(pair)
        found: list[Shift] = []
        if lost is not None:
            found = self._search(pair, half, torch.zeros_like(prior), lost, self.levels)
            prior = torch.where(lost, found[0].detach(), prior)
        return self.refiner(pair, self.propose(half, prior), prior, lost), found

    def _search(self, pair: Pair, half: Pair, prior: Shift, lost: Tensor, levels: int) -> list[Shift]:
        coarser = []
        if levels > 1:
            coarser = self._search(half, _halved(half), shrink(prior, 2), lost, levels - 1)
            prior = enlarge(2 * coarser[0].detach(), 2, prior.shape)
        return [self.refiner(pair, self.propose(half, prior, neighbours(prior)), prior, lost).shift, *coarser]

    def propose(self, half: Pair, prior: Shift, *more: Candidates) -> Shift:
        """Pick each cell's starting shift: its prior, none, a correlation peak or one of `more`."""
        half, prior = half.detach(), prior.detach()
        own = torch.stack([prior, torch.zeros_like(prior)], 1)
        return best_match(half, torch.cat([own, self.peaks(half, prior.shape), *more], 1))


def _halved(pair: Pair) -> Pair:
    return shrink(smooth(pair), 2)
