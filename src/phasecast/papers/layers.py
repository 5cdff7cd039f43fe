"""The few network layers that the papers' models are built from.

Weights are stored as matrices, which the optimiser treats as such. Hidden features are channels last.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Conv(nn.Module):
    """A convolution over the cell grid."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, *, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.size, self.stride, self.dilation = size, stride, dilation
        self.weight = nn.Parameter(torch.randn(outputs, size * size * inputs) / (size * inputs**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self.size, self.size, -1).permute(0, 3, 1, 2)
        return F.conv2d(
            features, kernel, self.bias, self.stride, self.size // 2 * self.dilation, self.dilation
        )


class Embed(Conv):
    """A 1 x 1 convolution from planes to hidden features. The product itself changes the layout."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, planes: Tensor) -> Tensor:
        features = torch.baddbmm(self.bias, planes.flatten(2).mT, self.weight.T.expand(len(planes), -1, -1))
        return features.unflatten(1, planes.shape[2:]).permute(0, 3, 1, 2)


class Head(nn.Module):
    """A 1 x 1 convolution from hidden features to planes, which gives `start` until it is trained."""

    def __init__(self, inputs: int, start: list[float]) -> None:
        super().__init__()
        self.readout = nn.Parameter(torch.zeros(len(start), inputs))
        self.bias = nn.Parameter(torch.tensor(start, dtype=torch.float32))

    def forward(self, features: Tensor) -> Tensor:
        planes = torch.baddbmm(
            self.bias[:, None], self.readout.expand(len(features), -1, -1), features.flatten(2)
        )
        return planes.unflatten(2, features.shape[2:])
