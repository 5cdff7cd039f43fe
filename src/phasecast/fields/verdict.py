"""Decide, once and from its first frames, whether a sequence that comes without units is a field."""

from typing import NamedTuple, Self

from phasecast.fields.field import Field
from phasecast.fields.history import History
from phasecast.ops import CELL, shrink, smooth, sourced, warp
from phasecast.ops.arrays import PIXELS, PerClip, Vectors, chosen, floats, possible

_TRIALS = 3  # pairs with something in them, of which one must pass; an outage may spoil two
_TAIL = 2.0  # the level over the mean, from which a tail is heavy: an exponential distribution's
_BARE = 0.2  # the share of a frame at its floor, from which it is patches on a ground
_FEWEST_CELLS = 80  # that hold a frame's detail, for a pair to count; fewer takes in a few objects on black
# Bounds on the shares of a change that are left unexplained. Radar leaves 0.1 to 0.5 after either motion.
_MOVES = 0.9  # by the flow, at most; higher takes in a noisy, still scene
_EVOLVES = 0.03  # by each cell's own shift, at least; lower takes in rigid objects
_COHERES = 1.6  # the first over the second, at most; higher takes in objects that go their own ways


class Verdict(NamedTuple):
    history: History
    is_field: PerClip
    trials: PerClip
    """How many are left."""
    widespread: PerClip
    """Whether the frame before had enough in it to judge by."""

    @classmethod
    def open(cls, field: Field) -> Self:
        return cls(History.first(field), field.level < 0, _TRIALS + 0 * field.level, _is_widespread(field))

    def extended(self, later: Field, elapsed: float, own: Vectors, own_cell: int) -> Self:
        """Add a frame. `own` is how far each of the pyramid's cells has come, in pixels."""
        if not possible(trying := ~self.is_field & (self.trials > 0)):
            return self._replace(history=self.history.extended(later, elapsed))
        patchy, widespread = _is_patchy(later), _is_widespread(later)
        trials = self.trials - floats(widespread | ~patchy)
        # A frame with next to nothing in it is no trial. It may be an outage, which the history bridges.
        followed = self.is_field | (patchy & (widespread | self.widespread))
        if not possible(followed):
            return type(self)(History.first(later), self.is_field, trials, widespread)
        history, earlier = self.history.extended(later, elapsed), self.history.field
        flow = history.velocity * (self.history.late + elapsed)
        before, after = (smooth(smooth(later.compressed(x))) for x in (earlier, later))
        weight = later.seen * sourced(flow, history.cell, earlier.seen)
        still, by_flow, by_cell = (
            (smooth(moved - after) ** 2 * weight).sum(PIXELS, keepdims=True)
            for moved in (
                before,
                warp(before, flow, history.cell, cubic=True),
                warp(before, own, own_cell, cubic=True),
            )
        )
        drifts = (by_flow < _MOVES * still) & (by_flow < _COHERES * by_cell) & (by_cell > _EVOLVES * still)
        is_field = self.is_field | (trying & patchy & widespread & drifts)
        return type(self)(chosen(followed, history, History.first(later)), is_field, trials, widespread)


def _is_patchy(field: Field) -> PerClip:
    """Tell whether a frame has a heavy tail or a bare ground. Camera pictures seldom have either."""
    heights = field.heights(field.values)
    count, bare, total = ((field.seen * x).sum(PIXELS, keepdims=True) for x in (1, heights < 1e-4, heights))
    return (count > _TAIL * total) | (bare > _BARE * count)


def _is_widespread(field: Field) -> PerClip:
    picture = smooth(field.compressed(field))
    detail = shrink(abs(picture - smooth(smooth(picture))) * field.seen, CELL)
    return detail.sum(PIXELS, keepdims=True) ** 2 > _FEWEST_CELLS * (detail**2).sum(PIXELS, keepdims=True)
