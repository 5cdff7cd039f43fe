"""The Video Ladder Network (Cricri et al. 2016): an encoder and a decoder, joined by LSTMs at each level.

Unlike the paper's, it normalises each frame's features and not a batch's, and has no dilation.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phasecast.papers.baselines.losses import DARK_LOGIT, SlowCurriculum, cross_entropy
from phasecast.papers.baselines.lstm import ConvLSTM, Memory
from phasecast.papers.layers import Conv, Head
from phasecast.predictor import Clips
from phasecast.settings import check_settings

_GAIN = 8.0  # on the last features, so that the logits span black to white within a few hundred steps


@dataclass(frozen=True)
class LadderSettings:
    hidden: int = 32
    """The features of the finest level. The next two have twice and three times as many."""
    context: int = 2

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 129), context=range(2, 65))


class VideoLadder(SlowCurriculum):
    """Forecasts each channel by itself, at any size."""

    kind = "vln"
    settings_type = LadderSettings
    settings: LadderSettings
    batch_size, learning_rate = 4, 8e-3

    def __init__(self, settings: LadderSettings) -> None:
        super().__init__()
        self.settings, self.context = settings, settings.context
        widths = [settings.hidden * level for level in (1, 2, 3)]
        self.encoder = nn.ModuleList(Conv(*pair, stride=2) for pair in pairwise([1, *widths]))
        self.rungs = nn.ModuleList(ConvLSTM(width, width) for width in widths)
        self.merges = nn.ModuleList(Conv(width * (2 + (width != widths[-1])), width, 1) for width in widths)
        self.decoder = nn.ModuleList(Conv(above, below) for below, above in pairwise([widths[0], *widths]))
        self.head = Head(widths[0], [DARK_LOGIT] * 4)

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        return cross_entropy(prediction, truth)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        *seeds, planes = (frames.flatten(0, 1)[:, None] for frames in past.unbind(1))
        memories: list[Memory | None] = [None] * len(self.rungs)
        for seed in seeds:
            self._encode(seed, memories)
        while True:
            logits = self._decode(self._encode(planes, memories))
            planes = logits[..., : past.shape[-2], : past.shape[-1]].sigmoid()
            yield planes.reshape_as(past[:, -1])

    def _encode(self, features: Tensor, memories: list[Memory | None]) -> list[list[Tensor]]:
        """Renew `memories`, and return each level's skip connection: its features and its LSTM's output."""
        skips = []
        for level, (encode, rung) in enumerate(zip(self.encoder, self.rungs, strict=True)):
            features = F.leaky_relu(_normalised(encode(features)))
            memories[level] = memory = rung(features, memories[level])
            skips.append([features, memory[0]])
        return skips

    def _decode(self, skips: list[list[Tensor]]) -> Tensor:
        above: list[Tensor] = []
        for level, lateral in reversed([*enumerate(skips)]):
            above = [F.interpolate(features, lateral[0].shape[2:]) for features in above]
            merged = F.leaky_relu(self.merges[level](torch.cat([*lateral, *above], 1)))
            above = [F.leaky_relu(_normalised(self.decoder[level](merged)))]
        return F.pixel_shuffle(self.head(above[0] * _GAIN), 2)


def _normalised(features: Tensor) -> Tensor:
    """Stand in for the paper's batch normalisation, which needs large batches."""
    return F.group_norm(features, 1)
