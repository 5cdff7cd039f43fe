"""PredNet (Lotter, Kreiman and Cox 2017): each layer predicts its input, and passes up only its errors.

It is the paper's L0 model, whose loss is on the frame alone. It extrapolates as there, by taking its
prediction for the next frame. It pools odd sides upward, to take any size, and is narrower.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phasecast.papers.baselines.losses import SlowCurriculum, squared_and_absolute, straight_through_clamp
from phasecast.papers.baselines.lstm import ConvLSTM, Memory
from phasecast.papers.layers import Conv
from phasecast.predictor import Clips
from phasecast.settings import check_settings

_LEAST_WIDTH = 4  # of a representation; the paper's one plane at the frame's level learns far more slowly


@dataclass(frozen=True)
class PredNetSettings:
    hidden: int = 12
    """The features of the second layer. Each further one has twice as many."""
    layers: int = 3
    context: int = 2

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 65), layers=range(2, 6), context=range(2, 65))


class PredNet(SlowCurriculum):
    """Forecasts each channel by itself, at any size."""

    kind = "prednet"
    settings_type = PredNetSettings
    settings: PredNetSettings
    batch_size, learning_rate = 4, 8e-3

    def __init__(self, settings: PredNetSettings) -> None:
        super().__init__()
        self.settings, self.context = settings, settings.context
        self._widths = widths = [1, *(settings.hidden * 2**layer for layer in range(settings.layers - 1))]
        states = [max(width, _LEAST_WIDTH) for width in widths]
        self.targets = nn.ModuleList(map(Conv, [2 * width for width in widths], widths[1:]))
        self.predictions = nn.ModuleList(map(Conv, states, widths))
        self.representations = nn.ModuleList(
            ConvLSTM(2 * width + above, own)
            for width, own, above in zip(widths, states, [*states[1:], 0], strict=True)
        )

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        return squared_and_absolute(prediction, truth)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        first, *seeds = (frames.flatten(0, 1)[:, None] for frames in past.unbind(1))
        errors = self._errors(first, [first.new_zeros(())] * len(self._widths))
        memories: list[Memory | None] = [None] * len(errors)
        for seed in chain(seeds, repeat(None)):
            predictions = self._predicted(errors, memories)
            if seed is None:
                yield predictions[0].reshape_as(past[:, -1])
            errors = self._errors(predictions[0] if seed is None else seed, predictions)

    def _predicted(self, errors: list[Tensor], memories: list[Memory | None]) -> list[Tensor]:
        """Renew `memories` from the top down (eq. 4), and return each layer's prediction (eq. 2)."""
        above: list[Tensor] = []
        predictions: list[Tensor] = []
        for layer, error in reversed([*enumerate(errors)]):
            inputs = torch.cat([error, *(F.interpolate(state, error.shape[2:]) for state in above)], 1)
            memories[layer] = memory = self.representations[layer](inputs, memories[layer])
            above, prediction = [memory[0]], self.predictions[layer](memory[0])
            predictions.insert(0, prediction.relu() if layer else straight_through_clamp(prediction))
        return predictions

    def _errors(self, target: Tensor, predictions: list[Tensor]) -> list[Tensor]:
        """Return each layer's positive and negative errors (eq. 3), from the bottom up (eq. 1)."""
        errors: list[Tensor] = []
        for layer, prediction in enumerate(predictions):
            if errors:
                target = F.max_pool2d(self.targets[layer - 1](errors[-1]).relu(), 2, ceil_mode=True)
            both = torch.cat([target - prediction, prediction - target], 1)
            errors.append(both.relu().contiguous(memory_format=torch.channels_last))
        return errors
