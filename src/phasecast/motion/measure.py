"""Coarse-to-fine measurement: at each level, candidates compete and the refiner corrects the winner."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phasecast.motion.cells import Grey, Shift
from phasecast.motion.proposals import PeakFinder, best_match, neighbours
from phasecast.motion.refiner import Refiner
from phasecast.resampling import enlarge, shrink, smooth


class Measurement(NamedTuple):
    shifts: list[Shift]
    """Each level's shifts on the later frame's grid, in that level's pixels, finest first."""
    features: Tensor
    """The refiner's hidden features at the finest level."""
    aligned: Grey
    """The earlier frame, moved by the finest level's winning candidates."""


class MotionPyramid(nn.Module):
    """Steps 1 and 2 of the phase pyramid."""

    def __init__(self, *, levels: int, width: int, depth: int) -> None:
        super().__init__()
        self.levels = levels
        self.peaks = PeakFinder()
        self.refiner = Refiner(width, depth)

    def forward(self, earlier: Grey, later: Grey, prior: Shift) -> Measurement:
        """Measure how far each cell of `later` has come. `prior` is the shift that was expected."""
        pairs, priors = [torch.cat([earlier, later], 1)], [prior]
        for level in range(self.levels):
            pairs.append(shrink(smooth(pairs[-1]), 2))
            if level:
                priors.append(shrink(priors[-1], 2) / 2)
        shifts: list[Shift] = []
        for level, prior in reversed(list(enumerate(priors))):
            coarse = enlarge(2 * shifts[0].detach(), 2, prior.shape) if shifts else prior
            known = torch.stack([coarse, prior, torch.zeros_like(prior)], 1)
            # Where there is no coarser level, the prior stands in for it and need not compete twice.
            start = self.propose(
                pairs[level + 1].detach(), known.detach()[:, 0 if shifts else 1 :], finest=not level
            )
            shift, features, aligned = self.refiner(*pairs[level].split(1, 1), start, known, level)
            shifts.insert(0, shift)
        return Measurement(shifts, features, aligned)

    def propose(self, half: Tensor, known: Tensor, *, finest: bool) -> Shift:
        """Pick each cell's starting shift, judging on the pair of frames at `half` this level's size."""
        candidates = [known, self.peaks(half, known.shape)]
        if finest:
            candidates.append(neighbours(known[:, 0]))
        return best_match(half, torch.cat(candidates, 1))
