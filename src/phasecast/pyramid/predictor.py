"""The pyramid as a predictor. What branches (a blank frame, a search, a field) is decided here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

from phasecast.fields import Advection, Field, Nowcast, is_patchy, travel
from phasecast.ops import CELL, agreement, enlarge, inside, sourced
from phasecast.ops.arrays import (
    PIXELS,
    PerClip,
    Planes,
    Steps,
    Vectors,
    chosen,
    detached,
    floats,
    is_tensor,
    kernels,
    namespace,
    possible,
)
from phasecast.ops.lucas_kanade import polish
from phasecast.ops.threads import side_by_side, started, thread_count
from phasecast.pyramid.forecast import State, advance, moves, step
from phasecast.pyramid.networks import Weights
from phasecast.pyramid.occlusion import Fields
from phasecast.pyramid.picture import Picture
from phasecast.pyramid.render import Newest, remembered, render, value_range
from phasecast.pyramid.uncertainty import uncertainty

CONTEXT = 12
"""Frames that have a say in a forecast, near enough."""
_FLAT = 0.05  # of the spread of the frame before, under which a frame is blank but for noise
_LEADS_KEPT = 5  # more are advanced while the first are drawn
_WORTH_THREADS = 40_000  # pixels of a frame; on fewer, handing work over takes longer than doing it


class Stream(NamedTuple):
    """All that the pyramid keeps from one frame to the next."""

    frame: Planes
    seen: Planes | None
    """1 where the frame had data and 0 where it was filled, unless it is known to be whole."""
    background: list[Planes]
    state: State
    advection: Advection | None = None
    """Only a sequence that may be a field has one."""
    newest: Newest | None = None
    """What rendering reads, if a spare core has prepared it."""
    searched: tuple[Vectors, ...] = ()
    """What each level found, if there was a search."""

    @property
    def cell(self) -> int:
        """The distance between cells, in pixels of the frame."""
        return CELL * self.state.picture.scale

    def alike(self, gaps: bool) -> Self:
        """Return the same in a form that does not depend on threads or a search, nor on `gaps` if so."""
        if not gaps:
            return self._replace(newest=None, searched=())
        seen = namespace(self.frame).ones_like(floats(self.frame[:, :1])) if self.seen is None else self.seen
        picture = self.state.picture._replace(whole=self.state.picture.whole_cells())
        return self._replace(seen=seen, state=self.state._replace(picture=picture), newest=None, searched=())


class Pyramid:
    """Forecasts NumPy arrays or tensors, whichever its weights are, as a `models.Predictor` does.

    Clips in a batch stay apart, and no step waits for a device.
    """

    context = CONTEXT

    def __init__(self, weights: Weights, step: Callable[..., tuple[State, list[Vectors]]] = step) -> None:
        self.weights, self._step = weights, step
        self._latest: tuple[State | None, list[float], list[Fields]] = None, [], []

    def begin(self, frame: Planes, seen: Planes | None, scale: int) -> Stream:
        state = State.first(Picture.of(frame, seen, scale))
        return Stream(frame, seen, remembered(None, frame, state, 1), state)

    def observe(self, stream: Stream | None, frame: Planes, elapsed: float = 1.0) -> Stream:
        return self._observe(stream, frame, None, elapsed)

    def observe_with_gaps(self, stream: Stream | None, frame: Planes, gaps: Planes, elapsed: float) -> Stream:
        return self._observe(stream, frame, floats(~gaps), elapsed)

    def predict(self, stream: Stream, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Planes]:
        def nowcast(advection: Advection) -> Iterator[Planes]:
            drawn = Nowcast(_field(stream), advection.velocity, stream.cell, advection.evolution)
            return side_by_side(partial(drawn.frame, sharp=sharp), leads, _threads(stream.frame))

        return _by_kind(stream, self._rendered(stream, leads, sharp), nowcast)

    def valid(self, stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
        trajectory, scale = stream.state.trajectory, stream.state.picture.scale
        for shift in _by_kind(
            stream,
            (trajectory.landed(trajectory.travel(x)) * scale for x in moves(stream.state, list(leads))),
            lambda advection: (travel(advection.velocity, lead, stream.cell) for lead in leads),
        ):
            if stream.seen is None:
                yield inside(enlarge(shift, stream.cell, stream.frame.shape), 1, stream.frame.shape) >= 0.5
            else:
                yield sourced(shift, stream.cell, stream.seen) >= 0.5

    def uncertainty(self, stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
        state = stream.state
        for lead, fields in zip(leads, self._advanced(state, leads), strict=True):
            small = uncertainty(self.weights, state, fields, lead)
            yield enlarge(small, state.picture.scale * fields.block, stream.frame.shape)

    def travel(self, stream: Stream, leads: Sequence[float]) -> Iterator[tuple[Vectors, int]]:
        state = stream.state
        for onward in _by_kind(
            stream,
            (state.trajectory.travel(steps) * state.picture.scale for steps in moves(state, list(leads))),
            lambda advection: (-travel(-advection.velocity, lead, stream.cell) for lead in leads),
        ):
            yield onward, stream.cell

    def motion(self, stream: Stream) -> tuple[Planes, Planes]:
        state, size = stream.state, stream.frame.shape
        earlier, later, history = state.pair[:, :1], state.pair[:, 1:], state.history
        # The flow is made for forecasting, and leans toward rest. One more step takes that out.
        shift = history.velocities[:, 0] + polish(earlier, later, state.shift) / history.elapsed.clip(1e-6)
        shift = shift * (state.picture.scale * floats(~state.cuts.resting & (history.age > 0)))
        if stream.advection is not None:
            shift = chosen(_drifts(stream.advection, state), stream.advection.velocity, shift)
        confidence = agreement(earlier, later, state.shift)
        return enlarge(shift, stream.cell, size), enlarge(confidence, stream.cell, size).clip(0, 1)

    def _observe(self, stream: Stream | None, frame: Planes, seen: Planes | None, elapsed: float) -> Stream:
        if stream is None:
            return _as_first(self.begin(frame, seen, self.weights.settings.scale(frame.shape)))
        before, threads = stream.state.picture, _threads(frame)
        newest = started(Newest.of, frame, before.scale) if threads > 1 else None
        picture, unseen = Picture.of(frame, seen, before.scale, before.hue), stream.state.unseen
        steps = unseen + elapsed if possible(unseen > 0) else float(elapsed)
        state, searched = self._step(self.weights, stream.state, picture, steps)
        background = remembered(stream.background, frame, state, threads)
        ready = newest.result() if newest else None
        new = Stream(frame, seen, background, state, newest=ready, searched=(*searched,))
        if stream.advection is not None:
            new = new._replace(advection=_followed(stream, stream.advection, new, steps))
        # A clip starts at its first frame with data, and again after a cut.
        waiting = _is_void(stream.seen, unseen)
        if possible(anew := state.cuts.afresh | waiting):
            first = self.begin(frame, seen, before.scale)
            kept = chosen(waiting, first.state, first.state._replace(pair=state.pair, cuts=state.cuts))
            first = first._replace(state=kept, advection=new.advection and chosen(anew, None, new.advection))
            new = chosen(anew, first, new._replace(newest=None, searched=()))._replace(searched=new.searched)
        # A frame with no data only lets time pass, and so does a single flat one among frames that are not.
        blank = _is_void(seen, unseen)
        if possible(state.cuts.afresh):
            blank = blank | ((_spread(picture) < _FLAT * _spread(before)) & (unseen == 0))
        if possible(blank):
            old, new = (x.alike(stream.seen is not None or seen is not None) for x in (stream, new))
            new = chosen(blank, old._replace(state=old.state._replace(unseen=0 * unseen + steps)), new)
        return new

    def _rendered(self, stream: Stream, leads: Sequence[float], sharp: float) -> Iterator[Planes]:
        frame, state, threads = stream.frame, stream.state, _threads(stream.frame)
        newest = stream.newest or Newest.of(frame, state.picture.scale)
        soft = {block: newest.soft(state, block) for block in {self.weights.settings.block(x) for x in leads}}
        limits = None if frame.dtype == namespace(frame).uint8 else value_range([frame, *stream.background])
        for_leads, for_strips = (threads, 1) if len(leads) > 1 else (1, threads)

        def drawn(fields: Fields) -> Planes:
            sources = newest.sharp, soft[fields.block], stream.background
            future = render(*sources, state, fields, sharp=sharp, limits=limits, threads=for_strips)
            return chosen(fields.steps == 0, frame, future)

        yield from side_by_side(drawn, self._advanced(state, leads), for_leads)

    def _advanced(self, state: State, leads: Sequence[float]) -> Iterable[Fields]:
        """Keep the latest few, since their uncertainty is often asked for next."""
        if is_tensor(state.pair) or len(leads) > _LEADS_KEPT:
            return advance(self.weights, state, leads)
        latest = self._latest
        if latest[0] is not state or latest[1] != [*leads]:
            latest = self._latest = state, [*leads], [*advance(self.weights, state, leads)]
        return latest[2]


def _threads(frame: Planes) -> int:
    """PyTorch has threads of its own, and records gradients on the caller's alone."""
    return 1 if is_tensor(frame) or frame[:, 0].size < _WORTH_THREADS else thread_count()


def _as_first(stream: Stream) -> Stream:
    # Bytes and colours are pictures, coded for the eye. A measured field is one plane of numbers.
    field = stream.frame.shape[1] == 1 and stream.frame.dtype != namespace(stream.frame).uint8
    return stream._replace(advection=Advection.empty(stream.state.background.share)) if field else stream


def _followed(old: Stream, advection: Advection, new: Stream, elapsed: Steps) -> Advection:
    """Return what is known of a field's advection after the frame that led from one stream to the next."""
    patchy, state = is_patchy(new.frame, new.seen), new.state
    if not possible(patchy):
        return Advection.empty(state.background.share)
    kept = chosen(state.cuts.afresh, None, advection)
    extended = kept.extended(_field(old), _field(new), detached(state.shift), state.picture.scale, elapsed)
    return chosen(~patchy, None, chosen(state.cuts.repeated, advection, extended))


def _by_kind(
    stream: Stream, by_cell: Iterator[Planes], as_field: Callable[[Advection], Iterator[Planes]]
) -> Iterator[Planes]:
    """Give advected fields one result and other clips another, computing only what is needed."""
    if (advection := stream.advection) is None or not possible(holds := _drifts(advection, stream.state)):
        return by_cell
    if not possible(~holds):
        return as_field(advection)
    return (chosen(holds, *both) for both in zip(as_field(advection), by_cell, strict=True))


def _drifts(advection: Advection, state: State) -> PerClip:
    return advection.holds & ~state.cuts.resting


def _field(stream: Stream) -> Field:
    return Field.of(stream.frame, stream.seen)


def _is_void(seen: Planes | None, like: PerClip) -> PerClip:
    return like < 0 if seen is None else namespace(seen).amax(seen, PIXELS, keepdims=True) == 0


def _spread(picture: Picture) -> PerClip:
    return kernels(picture.grey).moments(detached(picture.grey))[1]
