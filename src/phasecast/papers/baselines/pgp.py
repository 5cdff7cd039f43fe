"""The Predictive Gating Pyramid (Michalski et al. 2014), in the convolutional form of Azizi et al. (2018).

To learn in minutes, it normalises its factors' products, has `tanh` mappings, and predicts the change of a
mapping.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phasecast import metrics
from phasecast.papers.baselines.losses import SlowCurriculum, squared_and_absolute, straight_through_clamp
from phasecast.predictor import Clips
from phasecast.settings import check_settings

_NORM_FLOOR = (
    1e-2  # products of factors weaker than this fade out; lower amplifies the noise of empty patches
)
_DSSIM_WEIGHT = 0.05  # the weight of DSSIM, which clears a faint ripple from the ground; more fades the digit


@dataclass(frozen=True)
class GatingSettings:
    factors: int = 64
    mappings: int = 16

    def __post_init__(self) -> None:
        check_settings(self, factors=range(1, 513), mappings=range(1, 257))


class GatingPyramid(SlowCurriculum):
    """One gated autoencoder relates frames, and a second relates its mappings: velocity and acceleration.

    It forecasts each channel by itself, at any size.
    """

    kind = "pgp"
    settings_type = GatingSettings
    settings: GatingSettings
    context = seed_frames = 3
    batch_size, learning_rate = 4, 4e-3  # at 1e-2 it diverges once the horizon is long

    def __init__(self, settings: GatingSettings) -> None:
        super().__init__()
        self.settings = settings
        self.first = _GatedAutoencoder(1, settings.factors, settings.mappings, size=11, stride=4, gate=1)
        self.second = _GatedAutoencoder(settings.mappings, settings.mappings, settings.mappings, size=3)

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        structure = metrics.dssim(prediction, truth, size=5, padded=True).mean()
        return squared_and_absolute(prediction, truth) + _DSSIM_WEIGHT * structure

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        oldest, earlier, later = (frames.flatten(0, 1)[:, None] for frames in past.unbind(1))
        velocity = self.first.relate(oldest, earlier)
        while True:
            before, velocity = velocity, self.first.relate(earlier, later)
            coming = velocity + self.second.apply_to(velocity, self.second.relate(before, velocity))
            earlier, later = later, straight_through_clamp(self.first.apply_to(later, coming))
            yield later.reshape_as(past[:, -1])


class _GatedAutoencoder(nn.Module):
    """`m = tanh(W (U x * V y))` tells how `x` became `y`, and `V' (U y * W' m)` does the same to `y`.

    It starts by roughly copying `y` with a `gate` of 1, and by giving next to nothing with 0.
    """

    def __init__(
        self, inputs: int, factors: int, mappings: int, size: int, stride: int = 1, gate: float = 0
    ) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        filters = torch.randn(factors, inputs * size**2) * stride / (size * factors**0.5)
        self.u_weight, self.v_weight = nn.Parameter(filters), nn.Parameter(filters.clone())
        self.w_weight = nn.Parameter(torch.randn(mappings, factors * 9) / (9 * factors**0.5))
        self.gates = nn.Parameter(torch.full((factors,), float(gate)))

    def relate(self, earlier: Tensor, later: Tensor) -> Tensor:
        products = self._factors(earlier, self.u_weight) * self._factors(later, self.v_weight)
        products = products * (products.square().mean(1, keepdim=True) + _NORM_FLOOR**2).rsqrt()
        return F.conv2d(products, _kernels(self.w_weight, 3), padding=1).tanh()

    def apply_to(self, later: Tensor, mapping: Tensor) -> Tensor:
        gates = F.conv_transpose2d(mapping, _kernels(self.w_weight, 3), self.gates, padding=1)
        gated, kernels = self._factors(later, self.u_weight) * gates, _kernels(self.v_weight, self.size)
        spare = [(side - 1) % self.stride for side in later.shape[2:]]
        return F.conv_transpose2d(gated, kernels, None, self.stride, self.size // 2, spare)

    def _factors(self, planes: Tensor, filters: Tensor) -> Tensor:
        return F.conv2d(planes, _kernels(filters, self.size), None, self.stride, self.size // 2)


def _kernels(matrix: Tensor, size: int) -> Tensor:
    return matrix.view(len(matrix), size, size, -1).permute(0, 3, 1, 2)
