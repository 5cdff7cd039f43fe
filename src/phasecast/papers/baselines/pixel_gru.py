"""The baseline of Mosbach and Behnke (2021): a GRU that reads and writes whole frames as vectors.

To learn in minutes, it starts as a rough autoencoder, ends in a sigmoid, and is not fed its own forecasts.
In the papers' tables it sees 8,000 sequences, where the paper's saw 350,000.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor, nn

from phasecast.papers.autoregressive import Autoregressive
from phasecast.papers.baselines.losses import DARK_LOGIT, cross_entropy
from phasecast.papers.baselines.shapes import check_shape
from phasecast.predictor import Clips
from phasecast.settings import check_settings

_MOST_WEIGHTS = 250_000_000
_BROAD = 5.0  # half waves across the frame, past which a pattern learns ever more slowly
_GAINS = 4.0, 16.0  # on the input and the logits; with them the weights need no more than their starting size
_AT_ONCE = 10  # frames that one product reads out; its large matrix is then fetched once for them all


@dataclass(frozen=True)
class PixelSettings:
    height: int = 64
    width: int = 64
    channels: int = 3
    hidden: int = 512
    context: int = 5

    def __post_init__(self) -> None:
        sides = range(1, 513)
        check_settings(
            self,
            height=sides,
            width=sides,
            channels=range(1, 33),
            hidden=range(1, 2049),
            context=range(2, 65),
        )
        if 4 * self.pixels * self.hidden > _MOST_WEIGHTS:
            raise ValueError(
                f"{self.pixels:,} values a frame and hidden={self.hidden} need over {_MOST_WEIGHTS:,} "
                "weights; use smaller frames or a smaller state"
            )

    @property
    def pixels(self) -> int:
        return self.height * self.width * self.channels


class PixelGRU(Autoregressive):
    """Reads the context, and then runs on from its state alone.

    Its dense layers meet the pixels through a fixed cosine basis. They could express the same without it, but
    each weight would then learn only from the few frames in which a body crosses its pixel.
    """

    kind = "pixel-gru"
    settings_type = PixelSettings
    settings: PixelSettings
    batch_size, learning_rate = 16, 5e-3

    def __init__(self, settings: PixelSettings) -> None:
        super().__init__()
        self.settings, self.context = settings, settings.context
        self.crop = max(settings.height, settings.width)
        # `nn.GRU` would multiply its largest matrix by zeros at every step of the forecast.
        self.seen = nn.Linear(settings.pixels, 3 * settings.hidden)
        self.remembered = nn.Linear(settings.hidden, 3 * settings.hidden)
        self.readout = nn.Linear(settings.hidden, settings.pixels)
        self._start_as_autoencoder()

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        return cross_entropy(prediction, truth)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        built, (channels, height, width) = self.settings, past.shape[2:]
        check_shape(
            self.kind,
            height=(height, built.height),
            width=(width, built.width),
            channels=(channels, built.channels),
        )
        down, across = (_cosines(side).to(past) for side in (height, width))
        state = past.new_zeros(len(past), built.hidden)
        for seen in self.seen(_GAINS[0] * (down @ past @ across.T).flatten(2)).unbind(1):
            state = self._step(state, seen)
        while True:
            states = torch.stack([state := self._step(state, self.seen.bias) for _ in range(_AT_ONCE)])
            logits = (_GAINS[1] * down.T) @ self.readout(states).unflatten(2, past.shape[2:]) @ across
            yield from (logits + DARK_LOGIT).sigmoid().unbind()

    @torch.no_grad()
    def _start_as_autoencoder(self) -> None:
        """Hold a blurred copy of what was seen. Random weights take most of a short run to find that."""
        _, _, candidate_input = self.seen.weight.chunk(3)
        self.readout.weight.copy_(0.3 * candidate_input.normal_(std=0.1).T)
        self.seen.bias.chunk(3)[1].fill_(2.0)

    def _step(self, state: Tensor, seen: Tensor) -> Tensor:
        reset, update, candidate_input = seen.chunk(3, -1)
        own_reset, own_update, own = self.remembered(state).chunk(3, -1)
        candidate = torch.addcmul(candidate_input, (reset + own_reset).sigmoid(), own).tanh()
        return torch.lerp(candidate, state, (update + own_update).sigmoid())


def _cosines(side: int) -> Tensor:
    """Return the cosine basis `(wave, pixel)`, with the short waves damped."""
    damping = 1 / (1 + (np.arange(side)[:, None] / _BROAD) ** 2)
    return torch.from_numpy(damping * dct(np.eye(side), axis=0, norm="ortho"))
