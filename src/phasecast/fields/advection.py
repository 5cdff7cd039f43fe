"""Follow a field's flow from frame to frame, and judge whether it is an advected field at all."""

from typing import Annotated, NamedTuple, Self

from phasecast.fields.evolution import FADING, Evolution
from phasecast.fields.field import Field, compress
from phasecast.fields.streamlines import TINY, pooled_shift
from phasecast.ops import (
    CELL,
    Equations,
    normal_equations,
    pooled,
    shrink,
    smooth,
    solve,
    sourced,
    warp,
    warps,
)
from phasecast.ops.arrays import (
    PIXELS,
    Array,
    PerClip,
    Planes,
    Steps,
    Vectors,
    concatenate,
    floats,
    stack,
    zeros,
)

# Bounds on the shares of a change that are left unexplained. A field must meet all three to be advected.
_MOVES = 0.9  # by the flow, at most; higher takes in a noisy, still scene
_EVOLVES = 0.02  # by each cell's own shift, at least; lower takes in rigid objects
_COHERES = 1.6  # the first over the second, at most; higher takes in objects that go their own ways
_FEWEST_CELLS = 80  # that hold a frame's detail, for a pair to count; fewer takes in a few objects on black


class Advection(NamedTuple):
    """What the pairs of frames so far say. All zeros stand for no pair yet."""

    equations: Equations
    velocity: Vectors
    """The steady flow, in pixels of the frame a step."""
    evolution: Evolution
    misses: Annotated[Array, "batch 3 1 1"]
    """Squared errors of standing still, of the flow, and of each cell's own shift."""

    @classmethod
    def empty(cls, cells: Planes) -> Self:
        grid = cells.shape[2:]
        return cls(
            zeros(cells, 5, *grid), zeros(cells, 2, *grid), Evolution.empty(cells), zeros(cells, 3, 1, 1)
        )

    @property
    def holds(self) -> PerClip:
        """Whether the field moves, with one flow, and changes in ways that no motion explains."""
        still, flow, own = self.misses[:, :1], self.misses[:, 1:2], self.misses[:, 2:]
        return (flow < _MOVES * still) & (flow < _COHERES * own) & (own > _EVOLVES * still)

    def extended(self, earlier: Field, later: Field, shift: Vectors, scale: int, elapsed: Steps) -> Self:
        """Add a pair of frames, and the `shift` that was measured on them once shrunk by `scale`."""
        before, after = (_working(later.heights_of(field), scale) for field in (earlier, later))
        known = floats(shrink(earlier.seen * later.seen, CELL * scale) > 0.9999)
        detail = shrink(abs(after - smooth(smooth(after))), CELL) * known
        guess = pooled_shift(shift, detail)
        known = known * sourced(guess * (1 / CELL), 1, known)
        new = normal_equations(warp(before, guess, CELL, cubic=True), after, guess)[0]
        equations = concatenate([new[:, :3], new[:, 3:] / elapsed]) * known + FADING * self.equations
        velocity = _solved(equations, guess / elapsed)

        errors = warps(before, stack([0 * shift, velocity * elapsed, shift]), CELL, cubic=True) - after
        misses = (shrink(errors * errors, CELL) * known).sum((2, 3), keepdims=True) * _widespread(detail)
        evolution = self.evolution.extended(earlier, later, velocity * scale, CELL * scale, elapsed)
        return type(self)(equations, velocity * scale, evolution, misses + FADING * self.misses)


def _solved(equations: Equations, guess: Vectors) -> Vectors:
    """Return the velocity that best fits the equations round each cell, or `guess` where they are silent."""
    sums = pooled(equations)
    return guess + solve(sums / (sums[:, :1] + sums[:, 1:2] + TINY), guess)


def _widespread(detail: Planes) -> PerClip:
    return detail.sum(PIXELS, keepdims=True) ** 2 > _FEWEST_CELLS * (detail**2).sum(PIXELS, keepdims=True)


def _working(heights: Planes, scale: int) -> Planes:
    """Return compressed values at the working size, without the finest detail, which does not last."""
    return smooth(smooth(smooth(shrink(compress(heights), scale))))
