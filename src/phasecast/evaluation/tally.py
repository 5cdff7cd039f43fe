"""The running sums behind the scores. Those of a clip's pieces add up to the clip's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from phasecast import metrics
from phasecast.evaluation.events import Events, Skill, comparable, event_sums
from phasecast.evaluation.probabilities import Probabilities, add_lead, empty_sums
from phasecast.evaluation.rules import Rules
from phasecast.evaluation.scaling import to_unit
from phasecast.evaluation.scores import Evaluation, Scores

_AVERAGED = (metrics.mse, metrics.l1, metrics.ssim, metrics.bce)


class Tally:
    """Sums scores by lead as a stream, leaving out frames with no data.

    The "scores" and "events" among its `sums` run over (the model and the last frame, score, numerator and
    denominator, lead).
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.sums = {
            "forecasts": np.zeros(()),
            "leads": np.zeros(rules.horizon),
            "scores": np.zeros((2, len(_AVERAGED), 2, rules.horizon)),
            "events": np.zeros((2, len(Skill._fields), 2, rules.horizon)),
        } | (empty_sums(rules.horizon, rules.members, len(rules.exceed)) if rules.members else {})

    def add(
        self, leads: Sequence[float], forecasts: Iterable[Tensor], newest: Tensor, truths: Iterable[Tensor]
    ) -> None:
        """Score one forecast. All frames are (B, C, H, W), in their own units."""
        value_range, threshold, window = self.rules.value_range, self.rules.threshold, self.rules.window
        assert value_range is not None
        last_frame = to_unit(newest, value_range)
        for index, (forecast, truth) in enumerate(zip(forecasts, truths, strict=True)):
            scaled = to_unit(truth, value_range)
            self.sums["scores"][..., index] += [
                _score_sums(frame, scaled) for frame in (to_unit(forecast, value_range), last_frame)
            ]
            if threshold is not None:
                self.sums["events"][..., index] += [
                    event_sums(frame, truth, threshold, window) for frame in (forecast, newest)
                ]
        self.sums["leads"] += leads
        self.sums["forecasts"] += 1

    def add_members(self, members: Iterator[Tensor], newest: Tensor, truths: Iterable[Tensor]) -> None:
        """Score one ensemble, whose members come lead by lead. Those of a lead are held together."""
        for lead, truth in enumerate(truths):
            drawn = torch.stack([*islice(members, self.rules.members)])
            arrays = [comparable(x).cpu().numpy() for x in (drawn, newest, truth)]
            add_lead(self.sums, lead, arrays[0], arrays[1], arrays[2], self.rules.exceed)

    def merge(self, sums: Mapping[str, np.ndarray]) -> None:
        for name, total in self.sums.items():
            total += sums[name]

    def evaluation(self) -> Evaluation:
        rules, forecasts = self.rules, int(self.sums["forecasts"])
        assert rules.value_range is not None
        model, last_frame = (Scores.of(*means) for means in _quotients(self.sums["scores"]))
        events = None
        if rules.threshold is not None:
            skills = (Skill(*scores) for scores in _quotients(self.sums["events"]))
            events = Events(rules.threshold, rules.window, *skills)
        return Evaluation(
            self.sums["leads"] / forecasts,
            model,
            last_frame,
            forecasts,
            rules.value_range,
            events,
            Probabilities.of(self.sums, rules.exceed) if rules.members else None,
        )


def _score_sums(prediction: Tensor, truth: Tensor) -> np.ndarray:
    scores = torch.stack([metric(prediction, truth) for metric in _AVERAGED]).cpu()
    return np.stack([scores.nansum(1).numpy(), scores.isfinite().sum(1).numpy()], -1)


def _quotients(sums: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # no data gives NaN
        return sums[:, :, 0] / sums[:, :, 1]
