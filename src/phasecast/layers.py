"""The few network layers that the learned stages are built from, and how their inputs are scaled.

Weights are stored as matrices, which the optimiser treats as such. Hidden features are channels last.
"""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

Vectors = Float[Tensor, "*batch 2 rows columns"]

_SAMPLE = 600  # cells, at most, behind a median; more are slower and hardly more exact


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


def squared_length(vectors: Vectors) -> Float[Tensor, "*batch 1 rows columns"]:
    x, y = vectors.split(1, -3)
    return torch.addcmul(x * x, y, y)


def compress(energy: Tensor, floor: float) -> Tensor:
    """Map a squared quantity to a range of about 0 to 3, logarithmically above `floor`."""
    return (energy * (1 / floor)).add_(1).log().mul_(0.25)


def describe(
    vectors: Float[Tensor, "batch count 2 rows columns"],
) -> Float[Tensor, "batch 3*count rows columns"]:
    """Give each vector as a direction and a compressed length, telling 0.02 px from 0.2 and 2 from 20."""
    energy = squared_length(vectors)
    return torch.cat([vectors * (energy + 0.02).rsqrt(), compress(energy, 1e-3)], 2).flatten(1, 2)


def typical(vectors: Vectors) -> Float[Tensor, "*batch 2 1 1"]:
    """Return the median over a sample of the cells: the camera's motion, if anything has one."""
    step = 1 + int((vectors.shape[-2] * vectors.shape[-1] / _SAMPLE) ** 0.5)
    sample = vectors.detach()[..., ::step, ::step].flatten(-2)
    return sample.median(-1).values[..., None, None]


def with_dead_zone(gates: Tensor, widths: Tensor) -> Tensor:
    """Count small gates as none. A gate toward rest needs that: the least of it bends a long travel."""
    return gates - gates.clamp(-widths, widths)


def combine(gates: Tensor, vectors: Float[Tensor, "batch count 2 rows columns"]) -> Tensor:
    """Sum vectors under each of several sets of gates, `(batch, sets * count, rows, columns)`."""
    gates = gates.unflatten(1, (-1, vectors.shape[1], 1))
    return (gates * vectors[:, None]).sum(2)
