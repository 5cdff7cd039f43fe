"""Where the pyramid hands over: a clip that drifts is forecast as a field, and any other cell by cell."""

from collections.abc import Callable, Iterator, Sequence

from torch import Tensor

from phasecast.models.pyramid.continuity import Steps, chosen, possible
from phasecast.models.pyramid.drift import Drift, DriftSynthesis, Field, is_patchy
from phasecast.models.pyramid.state import PyramidState


def followed(old: PyramidState, new: PyramidState, elapsed: Steps) -> Drift | None:
    """Return what is known of the drift after the frame that led from one state to the next."""
    if old.drift is None:
        return None
    patchy = is_patchy(new.views.frame, new.views.seen)
    if not possible(patchy):
        return Drift.empty(new.background.support)
    kept = chosen(new.continuity.afresh, None, old.drift)
    extended = kept.extended(_field(old), _field(new), new.shift.detach(), new.views.scale, elapsed)
    return chosen(~patchy, None, chosen(new.continuity.repeated, old.drift, extended))


def drifted(state: PyramidState, drift: Drift, leads: Sequence[float], sharp: bool) -> Iterator[Tensor]:
    synthesis = DriftSynthesis(_field(state), drift.velocity, state.cell, drift.evolution)
    return (synthesis.frame(lead, sharp) for lead in leads)


def by_kind(
    drift: Drift | None, by_cell: Iterator[Tensor], as_field: Callable[[Drift], Iterator[Tensor]]
) -> Iterator[Tensor]:
    """Give the clips that drift one result and the others another, computing only what is needed."""
    if drift is None or not possible(holds := drift.holds):
        return by_cell
    if not possible(~holds):
        return as_field(drift)
    return (chosen(holds, *both) for both in zip(as_field(drift), by_cell, strict=True))


def _field(state: PyramidState) -> Field:
    return Field.of(state.views.frame, state.views.seen)
