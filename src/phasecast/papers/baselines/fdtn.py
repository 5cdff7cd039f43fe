"""The Frequency Domain Transformer Network (Farazi and Behnke 2019): one phase difference for a frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from phasecast import spectral
from phasecast.papers.autoregressive import Autoregressive
from phasecast.papers.baselines.losses import squared_and_absolute
from phasecast.papers.baselines.shapes import check_shape
from phasecast.papers.layers import Conv, Head
from phasecast.predictor import Clips
from phasecast.settings import check_settings

_INITIAL_LOGITS = [
    8.0,
    0.0,
    0.0,
    0.0,
]  # the logits to start from: lower learns to bounce sooner, and blurs at first


@dataclass(frozen=True)
class TransformerSettings:
    layers: str = "conv"
    """Of the transform model: `conv` (Conv-FDTN) takes any size, and `dense` (FC-FDTN) only the one below."""
    height: int = 65
    width: int = 65

    def __post_init__(self) -> None:
        check_settings(self, layers=("conv", "dense"), height=range(1, 513), width=range(1, 513))


class FrequencyDomainTransformer(Autoregressive):
    """Adds the seed frames' phase difference again and again, to each channel by itself.

    A transform model looks at the frame and may mirror the motion, as at a wall. A refiner masks the result.
    """

    kind = "fdtn"
    settings_type = TransformerSettings
    settings: TransformerSettings
    batch_size, learning_rate = 4, 1e-2

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.settings, self.crop = settings, max(settings.height, settings.width)
        self.transform = _Convolutional() if settings.layers == "conv" else _Dense(settings)
        self.refiner = nn.Sequential(Conv(1, 8, 5), nn.ReLU(), Conv(8, 8, 5), nn.ReLU(), Head(8, [0.0]))

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        return squared_and_absolute(prediction, truth)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        earlier, later = (frames.flatten(0, 1)[:, None] for frames in past.unbind(1))
        difference = spectral.phase_difference(torch.fft.fft2(earlier), torch.fft.fft2(later))
        while True:
            difference = (self.transform(later).softmax(1) * _mirrored(difference)).sum(1, keepdim=True)
            moved = torch.fft.ifft2(spectral.phase_add(torch.fft.fft2(later), difference)).real
            later = (moved * 2 * self.refiner(moved).sigmoid()).clamp(0, 1)
            yield later.reshape_as(past[:, -1])


class _Convolutional(nn.Module):
    """Reads each pixel's coordinates too, since a convolution cannot tell where the walls are."""

    def __init__(self) -> None:
        super().__init__()
        layers = Conv(3, 24, 5, stride=4), Conv(24, 48, stride=2), Conv(48, 84, stride=2)
        self.hidden = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))
        self.head = Head(84, _INITIAL_LOGITS)

    def forward(self, planes: Tensor) -> Tensor:
        y, x = (torch.linspace(-1, 1, side, device=planes.device) for side in planes.shape[2:])
        located = torch.cat(torch.broadcast_tensors(planes, x, y[:, None]), 1)
        return self.head(self.hidden(located).amax((2, 3), keepdim=True))


class _Dense(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.size = settings.height, settings.width
        self.hidden, self.head = nn.Linear(settings.height * settings.width, 96), Head(96, _INITIAL_LOGITS)

    def forward(self, planes: Tensor) -> Tensor:
        check_shape("fc-fdtn", height=(planes.shape[2], self.size[0]), width=(planes.shape[3], self.size[1]))
        return self.head(self.hidden(planes.flatten(1)).sigmoid()[..., None, None])


def _mirrored(difference: Tensor) -> Tensor:
    """Return four motions as channels: as it is, and turned round in x, in y and in both."""
    in_x = difference.flip(-1).roll(1, -1)
    return torch.cat([difference, in_x, in_x.conj(), difference.conj()], 1)
