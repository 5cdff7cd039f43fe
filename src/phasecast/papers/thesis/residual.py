"""The post-prediction refiner: the L8 network of Svoboda et al., as adapted in section 4.3."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.papers.layers import Conv

_LAYERS = ((32, 11), (64, 3), (64, 3), (64, 3), (64, 1), (64, 5), (128, 1))  # width and size; it sees 25 x 25
_SKIPPED_TO = (3, 5)  # the layers that also read the first one's output


class ResidualNetwork(nn.Module):
    """Adds a learned image to each channel of a prediction. Until it is trained, that is blank."""

    def __init__(self) -> None:
        super().__init__()
        widths = [3, *(width for width, _ in _LAYERS)]
        self.layers = nn.ModuleList(
            Conv(widths[index] + widths[1] * (index in _SKIPPED_TO), width, size)
            for index, (width, size) in enumerate(_LAYERS)
        )
        self.last = nn.Conv2d(widths[-1], 1, 5, padding=2)
        nn.init.zeros_(self.last.weight)
        self.last.bias = nn.Parameter(torch.zeros(1))

    def forward(
        self,
        frames: Float[Tensor, "batch channel height width"],
        shift: Float[Tensor, "batch 2 height width"],
    ) -> Float[Tensor, "batch channel height width"]:
        planes = torch.cat([frames.flatten(0, 1)[:, None], shift.repeat_interleave(frames.shape[1], 0)], 1)
        hidden = first = self.layers[0](planes.contiguous(memory_format=torch.channels_last)).relu()
        for index, layer in enumerate(self.layers[1:], 1):
            hidden = layer(torch.cat([hidden, first], 1) if index in _SKIPPED_TO else hidden).relu()
        return frames + self.last(hidden).view(frames.shape)
