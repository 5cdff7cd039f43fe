"""Follow a field's flow from frame to frame, and judge whether it is a drifting field at all."""

from typing import NamedTuple, Self

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.models.pyramid.continuity import PIXELS, Steps, Verdict
from phasecast.models.pyramid.drift.evolution import FADING, Evolution
from phasecast.models.pyramid.drift.field import Field, compress
from phasecast.motion import CELL, Equations, flow_equations, pooled_shift, solve_flow, sourced
from phasecast.resampling import shrink, smooth, warp

# Bounds on the shares of a change that are left unexplained. A field must meet all three to drift.
_MOVES = 0.9  # by the flow, at most; higher takes in a noisy, still scene
_EVOLVES = 0.02  # by each cell's own shift, at least; lower takes in rigid objects
_COHERES = 1.6  # the first over the second, at most; higher takes in objects that go their own ways
_FEWEST_CELLS = 80  # that hold a frame's detail, for a pair to count; fewer takes in a few objects on black


class Drift(NamedTuple):
    """What the pairs of frames so far say. All zeros stand for no pair yet."""

    equations: Equations
    velocity: Float[Tensor, "batch 2 rows columns"]
    """The steady flow, in pixels of the frame a step."""
    evolution: Evolution
    misses: Float[Tensor, "batch 3 1 1"]
    """Squared errors of standing still, of the flow, and of each cell's own shift."""

    @classmethod
    def empty(cls, cells: Tensor) -> Self:
        """Return that of no frames, on the grid of a single plane."""
        zero = torch.zeros_like(cells)
        misses = cells.new_zeros(len(cells), 3, 1, 1)
        return cls(zero.repeat(1, 5, 1, 1), zero.repeat(1, 2, 1, 1), Evolution.empty(cells), misses)

    @property
    def holds(self) -> Verdict:
        """Whether the field moves, with one flow, and changes in ways that no motion explains."""
        still, flow, own = self.misses.split(1, 1)
        return (flow < _MOVES * still) & (flow < _COHERES * own) & (own > _EVOLVES * still)

    def extended(self, earlier: Field, later: Field, shift: Tensor, scale: int, elapsed: Steps) -> Self:
        """Add a pair of frames, and the `shift` that was measured on them once shrunk by `scale`."""
        before, after = (_working(later.heights(field.values.detach()), scale) for field in (earlier, later))
        known = shrink(earlier.seen * later.seen, CELL * scale).floor()
        detail = shrink((after - smooth(smooth(after))).abs(), CELL) * known
        guess = pooled_shift(shift, detail)
        known = known * sourced(guess * (1 / CELL), 1, known)
        equations = flow_equations(before, after, guess, known, elapsed).add_(self.equations, alpha=FADING)
        velocity = solve_flow(equations, guess / elapsed)

        tried = torch.stack([torch.zeros_like(shift), velocity * elapsed, shift], 1)
        misses = _misses(before, after, tried, known) * _widespread(detail)
        evolution = self.evolution.extended(earlier, later, velocity * scale, CELL * scale, elapsed)
        return type(self)(equations, velocity * scale, evolution, misses.add_(self.misses, alpha=FADING))


def _misses(before: Tensor, after: Tensor, shifts: Tensor, weight: Tensor) -> Tensor:
    """Return the squared error that each field of shifts leaves, summed under the cells' weights."""
    errors = warp(before, shifts, CELL, cubic=True)[:, :, 0] - after
    return (shrink(errors.square(), CELL) * weight).sum((2, 3), keepdim=True)


def _widespread(detail: Tensor) -> Verdict:
    return detail.sum(PIXELS, keepdim=True).square() > _FEWEST_CELLS * detail.square().sum(
        PIXELS, keepdim=True
    )


def _working(heights: Tensor, scale: int) -> Tensor:
    """Return compressed values at the working size, without the finest detail, which does not last."""
    return smooth(smooth(smooth(shrink(compress(heights), scale))))
