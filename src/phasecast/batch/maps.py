"""A nowcast as maps: which panels, colours and captions a clip's units and times call for."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from phasecast.api.quantities import Quantity, units_of
from phasecast.io import Clip
from phasecast.io.grids.nowcasts import Step
from phasecast.viz.maps import PERCENT, REFLECTIVITY, Scale, field_map
from phasecast.viz.sizes import shown_size

MOST_PANELS = 4
_SIDES = (400, 900)  # the least and the most pixels along a map's longer side
_SPANS = (("d", 86400), ("h", 3600), ("min", 60))


def nowcast_maps(
    steps: Iterable[Step],
    past: Clip,
    leads: Sequence[float],
    step: float | None,
    members: int | None,
    thresholds: Sequence[float],
) -> Iterator[np.ndarray]:
    """Yield a picture for each lead, with a panel for each threshold, or else for the first few members."""
    name = str(past.grid.labels.blank.name or "forecast") if past.grid else "forecast"
    titles, scale, gain = [name], _scale(past), 1.0
    if thresholds:
        titles = [f"{name} >= {x:g} {past.units or ''}" for x in thresholds]
        scale, gain = Scale(PERCENT, "probability, %"), 100.0
    elif members:
        titles = [f"{name}, member {x}" for x in range(min(members, MOST_PANELS))]
    shape, north = past.shape[1:3], _northward(past)
    size = shown_size(shape, least=_SIDES[0], most=_SIDES[1] if len(titles) < 3 else _SIDES[0])
    for lead, (frames, valid) in zip(leads, steps, strict=True):
        fields = [(title, x.reshape(shape)[::north] * gain) for title, x in zip(titles, frames, strict=False)]
        yield field_map(fields, valid[::north], scale, time=_caption(past, lead, step), size=size)


def _scale(past: Clip) -> Scale:
    units, quantity = past.units or "values", Quantity.of(units_of(past))
    if units.lower() == "dbz":
        return Scale(REFLECTIVITY, units)
    return (Scale.of_rain if quantity.is_field and not quantity.decibels else Scale.of_values)(
        past[-1], units
    )


def _northward(clip: Clip) -> int:
    """Return the step through the rows that puts north up, if they have coordinates."""
    if clip.grid is None:
        return 1
    labels = clip.grid.labels
    rows = labels.blank.indexes.get(labels.blank.dims[labels.axes.roles.index("Y")])
    return -1 if rows is not None and rows.dtype.kind in "iuf" and rows[0] < rows[-1] else 1


def _caption(past: Clip, lead: float, step: float | None) -> str:
    if step is None:
        return f"+{lead:g} steps"
    unit, length = next((span for span in _SPANS if step >= span[1]), ("s", 1))
    ahead, times = f"+{lead * step / length:.4g} {unit}", None if past.grid is None else past.grid.times
    if times is None or times.dtype.kind != "M":
        return ahead
    date = np.datetime_as_string(times[-1] + np.timedelta64(round(lead * step), "s"), "s")
    return f"{date.replace('T', ' ').removesuffix(':00')} UTC ({ahead})"
