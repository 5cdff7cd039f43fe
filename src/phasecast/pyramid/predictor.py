"""The pyramid as a predictor. What branches (a blank frame, a search, a field) is decided here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from phasecast.fields import Field, FieldModel, History, Verdict
from phasecast.ops import CELL, agreement, enlarge, inside, shrink, sourced
from phasecast.ops.arrays import (
    PIXELS,
    PerClip,
    Planes,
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
from phasecast.ops.threads import frame_threads, side_by_side, started
from phasecast.pyramid.forecast import State, advance, moves, step
from phasecast.pyramid.letterbox import Letterbox
from phasecast.pyramid.mosaic import Mosaic
from phasecast.pyramid.networks import Weights
from phasecast.pyramid.occlusion import Fields
from phasecast.pyramid.picture import Picture
from phasecast.pyramid.render import Newest, remembered, render, value_range
from phasecast.pyramid.uncertainty import Evidence, uncertainty

CONTEXT = 12
"""Frames that have a say in a forecast, near enough."""
_FLAT, _NOISY = 0.01, 0.04  # of the spread of the frame before: what a blank keeps, and what noise may add
_LEADS_KEPT = 5  # more are advanced while the first are drawn
_FIELD = FieldModel()


class Stream(NamedTuple):
    """All that the pyramid keeps from one frame to the next."""

    frame: Planes
    seen: Planes | None
    """1 where the frame had data and 0 where it was filled, unless it is known to be whole."""
    background: list[Planes]
    mosaic: Mosaic
    state: State
    letterbox: Letterbox
    verdict: Verdict | None = None
    """Only a sequence that may be a field has one. Once all clips are, the rest is no longer kept up."""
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

    def __init__(
        self,
        weights: Weights,
        step: Callable[..., tuple[State, list[Vectors]]] = step,
        *,
        finds_fields: bool = True,
    ) -> None:
        self.weights, self._step, self.finds_fields = weights, step, finds_fields
        self._latest: tuple[State | None, list[float], list[Fields]] = None, [], []
        self._drawing = False  # whether the last frame was forecast from, as the next then will be

    def begin(self, frame: Planes, seen: Planes | None, scale: int) -> Stream:
        state = State.first(Picture.of(frame, seen, scale))
        background, mosaic = remembered(None, frame, state, 1), Mosaic.empty(state, frame.shape[1])
        return Stream(frame, seen, background, mosaic, state, Letterbox.of(frame, None))

    def observe(self, stream: Stream | None, frame: Planes, elapsed: float = 1.0) -> Stream:
        return self._observe(stream, frame, None, elapsed)

    def observe_with_gaps(self, stream: Stream | None, frame: Planes, gaps: Planes, elapsed: float) -> Stream:
        return self._observe(stream, frame, floats(~gaps), elapsed)

    def predict(self, stream: Stream, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Planes]:
        as_field = partial(_FIELD.predict, leads=leads, sharp=sharp)
        return _by_kind(stream, self._rendered(stream, leads, sharp), as_field)

    def valid(self, stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
        return _by_kind(stream, _valid(stream, leads), partial(_FIELD.valid, leads=leads))

    def uncertainty(self, stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
        return _by_kind(stream, self._uncertainty(stream, leads), partial(_FIELD.uncertainty, leads=leads))

    def travel(self, stream: Stream, leads: Sequence[float]) -> Iterator[tuple[Vectors, int]]:
        state, size = stream.state, stream.frame.shape
        onward = (state.trajectory.travel(steps) * state.picture.scale for steps in moves(state, list(leads)))
        if stream.verdict is None or not possible(stream.verdict.is_field):
            return ((shift, stream.cell) for shift in onward)
        # Fields have cells of their own, so the two kinds meet on the pixels.
        shifts = _by_kind(
            stream,
            (enlarge(shift, stream.cell, size) for shift in onward),
            lambda history: (enlarge(*cells, size) for cells in _FIELD.travel(history, leads)),
        )
        return ((shift, 1) for shift in shifts)

    def motion(self, stream: Stream) -> tuple[Planes, Planes]:
        return next(_by_kind(stream, map(_motion, [stream]), lambda history: iter([_FIELD.motion(history)])))

    def _uncertainty(self, stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
        state = stream.state
        for lead, fields in zip(leads, self._advanced(state, leads), strict=True):
            small = uncertainty(self.weights, Evidence.of(state, fields, lead))
            yield enlarge(small, state.picture.scale * fields.block, stream.frame.shape)

    def _observe(self, stream: Stream | None, frame: Planes, seen: Planes | None, elapsed: float) -> Stream:
        if stream is None:
            first = self.begin(frame, seen, self.weights.settings.scale(frame.shape))
            # Bytes and colours are pictures, coded for the eye. A measured field is one plane of numbers.
            may_be = self.finds_fields and frame.shape[1] == 1 and frame.dtype != namespace(frame).uint8
            return first._replace(verdict=Verdict.open(Field.of(frame, seen))) if may_be else first
        if (verdict := stream.verdict) is None:
            return self._stepped(stream, frame, seen, elapsed)
        if possible(~verdict.is_field):
            stream = self._stepped(stream._replace(verdict=None), frame, seen, elapsed)
        own = detached(stream.state.shift) * stream.state.picture.scale
        verdict = verdict.extended(Field.of(frame, seen), elapsed, own, stream.cell)
        return stream._replace(verdict=verdict if possible(verdict.is_field | (verdict.trials > 0)) else None)

    def _stepped(self, stream: Stream, frame: Planes, seen: Planes | None, elapsed: float) -> Stream:
        before, threads = stream.state.picture, frame_threads(frame)
        newest = started(self._newest, frame, before.scale) if threads > 1 and self._drawing else None
        self._drawing = False
        picture, unseen = Picture.of(frame, seen, before.scale, before.hue), stream.state.unseen
        steps = unseen + elapsed if possible(unseen > 0) else float(elapsed)
        state, searched = self._step(self.weights, stream.state, picture, steps)
        state = state._replace(light=state.light.shared_out(stream.frame, frame))
        background = remembered(stream.background, frame, state, threads)
        mosaic = stream.mosaic.updated(frame, state)
        letterbox, ready = Letterbox.of(frame, stream.letterbox), newest.result() if newest else None
        new = Stream(frame, seen, background, mosaic, state, letterbox, newest=ready, searched=(*searched,))
        # A clip starts at its first frame with data, and again after a cut.
        waiting = _is_void(stream.seen, unseen)
        if possible(anew := state.cuts.afresh | waiting):
            first = self.begin(frame, seen, before.scale)
            kept = chosen(waiting, first.state, first.state._replace(pair=state.pair, cuts=state.cuts))
            first = first._replace(state=kept)
            new = chosen(anew, first, new._replace(newest=None, searched=()))._replace(searched=new.searched)
        # A frame with no data only lets time pass, and so does a single flat one among frames that are not.
        blank = _is_void(seen, unseen)
        if possible(state.cuts.afresh):
            blank = blank | (_is_flat(picture, before) & (unseen == 0) & ~stream.state.light.changed)
        if possible(blank):
            old, new = (x.alike(stream.seen is not None or seen is not None) for x in (stream, new))
            new = chosen(blank, old._replace(state=old.state._replace(unseen=0 * unseen + steps)), new)
        return new

    def _rendered(self, stream: Stream, leads: Sequence[float], sharp: float) -> Iterator[Planes]:
        frame, state, threads = stream.frame, stream.state, frame_threads(stream.frame)
        newest, self._drawing = stream.newest or self._newest(frame, state.picture.scale), True
        soft = {block: newest.soft(state, block) for block in {self.weights.settings.block(x) for x in leads}}
        limits = None if frame.dtype == namespace(frame).uint8 else value_range([frame, *stream.background])
        for_leads, for_strips = (threads, 1) if len(leads) > 1 else (1, threads)

        def drawn(fields: Fields) -> Planes:
            sources = newest.sharp, soft[fields.block], stream.background, stream.mosaic
            future = render(*sources, state, fields, sharp=sharp, limits=limits, threads=for_strips)
            return chosen(fields.steps == 0, frame, stream.letterbox.kept(frame, future))

        yield from side_by_side(drawn, self._advanced(state, leads), for_leads)

    def _newest(self, frame: Planes, scale: int) -> Newest:
        return Newest.of(frame, scale, self.weights.settings.zoom(frame.shape))

    def _advanced(self, state: State, leads: Sequence[float]) -> Iterable[Fields]:
        """Keep the latest few, since their uncertainty is often asked for next."""
        if is_tensor(state.pair) or len(leads) > _LEADS_KEPT:
            return advance(self.weights, state, leads)
        latest = self._latest
        if latest[0] is not state or latest[1] != [*leads]:
            latest = self._latest = state, [*leads], [*advance(self.weights, state, leads)]
        return latest[2]


def _valid(stream: Stream, leads: Sequence[float]) -> Iterator[Planes]:
    trajectory, scale = stream.state.trajectory, stream.state.picture.scale
    for steps in moves(stream.state, list(leads)):
        shift = trajectory.landed(trajectory.travel(steps)) * scale
        if stream.seen is None:
            yield inside(enlarge(shift, stream.cell, stream.frame.shape), 1, stream.frame.shape) >= 0.5
        else:
            yield sourced(shift, stream.cell, stream.seen) >= 0.5


def _motion(stream: Stream) -> tuple[Planes, Planes]:
    state, size = stream.state, stream.frame.shape
    earlier, later, history = state.pair[:, :1], state.pair[:, 1:], state.history
    # The flow is made for forecasting, and leans toward rest. One more step takes that out.
    shift = history.velocities[:, 0] + polish(earlier, later, state.shift) / history.elapsed.clip(1e-6)
    shift = shift * (state.picture.scale * floats(~state.cuts.resting & (history.age > 0)))
    confidence = agreement(earlier, later, state.shift)
    return enlarge(shift, stream.cell, size), enlarge(confidence, stream.cell, size).clip(0, 1)


def _by_kind(
    stream: Stream, by_cell: Iterator[Any], as_field: Callable[[History], Iterator[Any]]
) -> Iterator[Any]:
    """Give fields one result and other clips another, computing only what is needed."""
    if (verdict := stream.verdict) is None or not possible(verdict.is_field):
        return by_cell
    if not possible(~verdict.is_field):
        return as_field(verdict.history)
    return (chosen(verdict.is_field, *both) for both in zip(as_field(verdict.history), by_cell, strict=True))


def _is_void(seen: Planes | None, like: PerClip) -> PerClip:
    return like < 0 if seen is None else namespace(seen).amax(seen, PIXELS, keepdims=True) == 0


def _is_flat(picture: Picture, before: Picture) -> PerClip:
    """Tell whether next to nothing is left of the contrast, or only noise. A dark scene has shapes in it."""
    greys = before.grey, picture.grey, shrink(picture.grey, CELL)
    was, left, coarse = (kernels(grey).moments(detached(grey))[1] for grey in greys)
    return left < was * (_FLAT + _NOISY * floats(2 * coarse < left))
