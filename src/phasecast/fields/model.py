"""The field forecast as a predictor."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice

from phasecast.errors import InputError
from phasecast.fields.ensemble import GROUP, members
from phasecast.fields.field import Field
from phasecast.fields.flow import travel, widely
from phasecast.fields.history import History
from phasecast.fields.outages import blocks
from phasecast.ops import enlarge, shrink, sourced
from phasecast.ops.arrays import PIXELS, Planes, Vectors, chosen, floats, namespace
from phasecast.ops.threads import frame_threads, side_by_side


class FieldModel:
    """Forecasts NumPy arrays or tensors of one channel, as a `models.Predictor` does. It has no weights.

    A `velocity` on the frame's own pixels takes the place of the flow that it would measure.
    """

    context = 6
    takes_rates = True
    """Decibels are to be undone for it."""

    def __init__(self, velocity: Vectors | None = None) -> None:
        self._velocity = velocity

    def observe(self, history: History | None, frame: Planes, elapsed: float = 1.0) -> History:
        return self.observe_with_gaps(history, frame, None, elapsed)

    def observe_with_gaps(
        self, history: History | None, frame: Planes, gaps: Planes | None, elapsed: float
    ) -> History:
        if frame.shape[1] != 1:
            raise InputError(
                f"a field has one channel, but the frames have {frame.shape[1]}; pick one of them"
            )
        field = Field.of(frame, None if gaps is None else floats(~gaps))
        if history is not None:
            return history.extended(field, elapsed, None if self._velocity is None else history.velocity)
        history = History.first(field)
        return (
            history
            if self._velocity is None
            else history._replace(velocity=shrink(self._velocity, history.cell))
        )

    def predict(self, history: History, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Planes]:
        nowcast, newest = history.nowcast(), history.field.values
        still = (history.evolution.pairs + abs(history.velocity).sum(PIXELS, keepdims=True)) == 0

        def drawn(lead: float) -> Planes:
            return chosen(still, newest, nowcast.frame(history.ahead(lead), sharp))

        yield from side_by_side(drawn, leads, frame_threads(newest))

    def members(self, history: History, leads: Sequence[float], count: int, seed: int) -> Iterator[Planes]:
        """Yield `count` members at the first lead, then the same ones at the next, and so on."""
        nowcast = history.nowcast()
        for lead in leads:
            yield from islice(members(nowcast, history.swerve, history.ahead(lead), seed), count)

    def uncertainty(
        self, history: History, leads: Sequence[float], read: Callable[[Planes], Planes] = floats
    ) -> Iterator[Planes]:
        """Take an ensemble's members for the truth, as `read` gives their values."""
        for lead, future in zip(leads, map(read, self.predict(history, leads)), strict=True):
            errors = (read(member) - future for member in self.members(history, [lead], GROUP, 0))
            yield reduce(namespace(future).hypot, errors) / GROUP**0.5

    def valid(self, history: History, leads: Sequence[float]) -> Iterator[Planes]:
        seen = history.field.seen * blocks(history.missed == 0, history.cell, history.field.seen)
        for lead in leads:
            yield (
                sourced(travel(history.velocity, history.ahead(lead), history.cell), history.cell, seen)
                >= 0.5
            )

    def travel(self, history: History, leads: Sequence[float]) -> Iterator[tuple[Vectors, int]]:
        return ((-travel(-history.velocity, lead, history.cell), history.cell) for lead in leads)

    def motion(self, history: History) -> tuple[Vectors, Planes]:
        """Return the flow, and as its confidence the share of the detail that it foretold."""
        misses, size = widely(history.evolution.misses, 2), history.field.seen.shape
        confidence = (misses[:, 1:] - misses[:, :1]).clip(0) / (misses[:, 1:] + 1e-4)
        return enlarge(history.velocity, history.cell, size), enlarge(confidence, history.cell, size).clip(
            0, 1
        )
