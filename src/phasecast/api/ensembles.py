"""Ensembles: many futures of a field, each as likely as the next."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from phasecast.api.forecaster import Forecaster
from phasecast.api.functions import fed
from phasecast.api.layouts import Array, TensorLayout
from phasecast.api.limits import MAX_MEMBERS, check_result_size
from phasecast.api.loading import Device, Model
from phasecast.api.quantities import units_of
from phasecast.api.sequences import Frames
from phasecast.api.timing import Horizon, Times, checked_count, leads_of
from phasecast.errors import InputError
from phasecast.fields import FieldModel
from phasecast.io.labelled import in_order_of, with_members
from phasecast.ops.arrays import namespace


class Ensemble(Forecaster):
    """A forecaster of fields that also draws members. The arguments are those of `ensemble`."""

    def __init__(
        self,
        members: int = 20,
        seed: int | None = None,
        *,
        units: str | None = None,
        device: Device = None,
        model: FieldModel | None = None,
        **options: Any,
    ) -> None:
        super().__init__(model or FieldModel(), units=units, device=device, **options)
        self.count = checked_count("members", members, most=MAX_MEMBERS)
        self.seed = secrets.randbits(31) if seed is None else checked_count("seed", seed, least=0)

    def members(self, horizon: Horizon = 10) -> Iterator[Array]:
        """Yield every member at the first lead, then every one at the next, a bare frame at a time."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        drawn = FieldModel().members(past.state, past.track.in_ticks(leads), self.count, self.seed)
        return map(past.layout.copy_out, past.computed(map(past.decoded, drawn)))

    def stacked(self, horizon: Horizon = 10) -> Array:
        """Return what `predict` would for each member, along a first axis."""
        past, leads = self._ready(), leads_of(horizon, self.step)
        layout, futures = past.layout, None
        check_result_size(self.count * len(leads), layout.shape, layout.dtype.itemsize)
        for (lead, member), frame in zip(
            product(range(len(leads)), range(self.count)), self.members(leads), strict=True
        ):
            if futures is None:
                shape = (self.count, len(leads), *frame.shape)
                futures = namespace(frame).empty(shape, dtype=frame.dtype, device=frame.device)
            futures[member, lead] = frame
        assert futures is not None
        if isinstance(layout, TensorLayout):
            return futures.movedim(1, -4)
        if past.labelling.labels is None:
            return futures
        return with_members([past.labelling.on_forecast(future, self.step, leads) for future in futures])


def check_ensemble_model(model: Model) -> None:
    if model not in ("default", "fast", "field"):
        raise InputError("members are drawn by the model field alone; leave out the model, or the members")


def checked_thresholds(thresholds: Iterable[float]) -> tuple[float, ...]:
    """Return them in order, each once."""
    values = np.sort(np.array([*thresholds], float), axis=None)
    if not np.isfinite(values).all():
        raise InputError(
            f"cannot give the probability of {values[~np.isfinite(values)][0]}; use finite numbers"
        )
    return tuple(dict.fromkeys(values.tolist()))  # `np.unique` would import `np.ma`, which is slow


def exceedance(members: Iterable[np.ndarray], thresholds: Sequence[float]) -> np.ndarray:
    """Return the share of the members that reach each threshold, or NaN. It holds one member at a time."""
    votes: Any = 0
    for count, member in enumerate(members, 1):  # noqa: B007
        votes += np.array([member >= threshold for threshold in thresholds], np.uint16)
    return np.where(np.isnan(member), np.nan, votes / np.float32(count))


def ensemble(
    frames: Frames,
    horizon: Horizon = 10,
    *,
    members: int = 20,
    seed: int | None = None,
    times: Times | None = None,
    units: str | None = None,
    device: Device = None,
) -> Array:
    """Return possible futures of a field of one channel, such as rain: `(members, L, H, W)`.

    Each member has the field's own spectrum and intensities. The share of them that reach a value is its
    probability. A `DataArray` gets the dimension `realization`. The other arguments are as in `predict`.

    Args:
        members: How many. Asking for more leaves the first ones as they are.
        seed: The same one gives the same members. By default each call draws others.
    """
    forecaster = Ensemble(members, seed, units=units or units_of(frames), device=device)
    return in_order_of(frames, fed(forecaster, frames, times).stacked(horizon))
