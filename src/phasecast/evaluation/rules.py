"""Which forecasts along a clip are scored, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from phasecast import metrics
from phasecast.api.ensembles import checked_thresholds
from phasecast.api.limits import MAX_HORIZON, MAX_MEMBERS
from phasecast.api.timing import checked_count
from phasecast.errors import InputError
from phasecast.evaluation.probabilities import THRESHOLDS
from phasecast.evaluation.scaling import ValueRange, checked_range


@dataclass(frozen=True)
class Rules:
    """The arguments of `evaluate` by the same names. A `value_range` of None is yet to be found."""

    horizon: int
    stride: int
    warmup: int
    value_range: ValueRange | None
    threshold: float | None
    window: int
    members: int | None = None
    exceed: tuple[float, ...] = ()

    @classmethod
    def checked(
        cls,
        horizon: int,
        stride: int,
        warmup: int,
        value_range: ValueRange | None,
        threshold: float | None,
        window: int | None,
        members: int | None = None,
        exceed: Sequence[float] = (),
    ) -> Self:
        if members is None and len(exceed):
            raise InputError(
                "exceed is for the Brier scores of an ensemble; give members too, or leave it out"
            )
        if threshold is None and window is not None:
            raise InputError(
                f"window={window!r} is for FSS, which needs a threshold; give one, or leave it out"
            )
        window = metrics.FSS_WINDOW if window is None else window
        if threshold is not None:
            metrics.check_threshold(threshold)
            metrics.check_window(window)
            threshold, window = float(threshold), int(window)
        return cls(
            checked_count("horizon", horizon, most=MAX_HORIZON),
            checked_count("stride", stride),
            checked_count("warmup", warmup, least=2),
            None if value_range is None else checked_range(value_range),
            threshold,
            window,
            None if members is None else checked_count("members", members, most=MAX_MEMBERS),
            ()
            if members is None
            else checked_thresholds([*exceed] or (THRESHOLDS if threshold is None else [threshold])),
        )

    def check_length(self, count: int) -> None:
        if count < (least := self.warmup + self.horizon):
            raise InputError(
                f"scoring {self.horizon} frames ahead needs at least {least} frames, but got {count}; "
                "use a shorter horizon or a longer clip"
            )

    def origins(self, length: int) -> range:
        """Return the indices of the frames that scored forecasts start from."""
        return range(self.warmup - 1, length - self.horizon, self.stride)
