"""Transformation-based prediction (van Amersfoort et al. 2017): an affine transform for each patch.

The transforms between two frames are fitted, a network predicts the next ones from them, and the patches are
warped and averaged. Unlike the paper's, it reads one set of transforms and not three, since the protocol has
two frames. It fits by Gauss-Newton, and learns from the frames' error and not from the transforms'.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from phasecast import spectral
from phasecast.ops import positions
from phasecast.papers.autoregressive import Autoregressive
from phasecast.papers.baselines.losses import squared_and_absolute
from phasecast.papers.layers import Conv, Head
from phasecast.predictor import Clips
from phasecast.settings import check_settings

Frames = Float[Tensor, "batch channel height width"]
Transforms = Float[Tensor, "batch rows columns 2 3"]
"""How far a pixel has come, along x and y: factors on 1, and on its `(x, y)` in the patch, from -1 to 1."""

_FITTED, _DRAWN, _HOP = 15, 7, 4  # pixels: the patch that is fitted, its middle that is drawn, and their hop
_ROUNDS = 5  # of Gauss-Newton
_RIDGE = (2e-3, 2e-2, 2e-2)  # on each factor; it keeps a blank patch at rest


@dataclass(frozen=True)
class AffineSettings:
    hidden: int = 32
    depth: int = 6
    """The convolutions before the last."""

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 257), depth=range(1, 17))


class LocalAffine(Autoregressive):
    """Fits on the mean of the channels, and moves them all. It takes any size."""

    kind = "local-affine"
    settings_type = AffineSettings
    settings: AffineSettings
    batch_size, learning_rate = 4, 3e-3

    def __init__(self, settings: AffineSettings) -> None:
        super().__init__()
        self.settings, widths = settings, [settings.hidden] * settings.depth
        self.body = nn.ModuleList(map(Conv, [6, *widths], widths))
        self.head = Head(settings.hidden, [0.0] * 6)

    def error(self, prediction: Clips, truth: Clips) -> Tensor:
        return squared_and_absolute(prediction, truth)

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        frames, transforms = past[:, -1], fit_transforms(*past.detach().mean(2, keepdim=True).unbind(1))
        while True:
            hidden = transforms.flatten(3).movedim(-1, 1)
            for layer in self.body:
                hidden = layer(hidden).relu()
            transforms = transforms + self.head(hidden).movedim(1, -1).unflatten(-1, (2, 3))
            frames = transformed(frames, transforms)
            yield frames


def fit_transforms(earlier: Frames, later: Frames) -> Transforms:
    """Return the transforms that best take each patch of one grey frame to the next."""
    grid = spectral.grid_shape((later.shape[2], later.shape[3]), hop=_HOP)
    transforms, basis = later.new_zeros(len(later), *grid, 2, 3), _basis(_FITTED, later)
    padded = F.pad(later, (1, 1, 1, 1), mode="replicate")
    slopes = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    target, *both = _patches(torch.cat([later, *slopes], 1), transforms, _FITTED, "bilinear").unbind(1)
    jacobian = (torch.stack(both, -2)[..., None, :] * (0.5 * basis)).flatten(-3, -2)
    ridge = later.new_tensor(_RIDGE * 2)
    inverse = torch.linalg.inv_ex(jacobian @ jacobian.mT + ridge.diag()).inverse
    for _ in range(_ROUNDS):
        miss = _patches(earlier, transforms, _FITTED, "bilinear")[:, 0] - target
        pull = jacobian @ miss[..., None] - (ridge * transforms.flatten(3))[..., None]
        transforms = (transforms + (inverse @ pull).view_as(transforms)).clamp(-_DRAWN, _DRAWN)
    return transforms


def transformed(frames: Frames, transforms: Transforms) -> Frames:
    """Return the mean of the overlapping patches, each warped by its transform."""
    patches = _patches(frames, transforms, _DRAWN, "bicubic").unflatten(-1, (_DRAWN, _DRAWN))
    shape = frames.shape[2], frames.shape[3]
    sums, counts = (spectral.overlap_add(x, _HOP, shape) for x in (patches, torch.ones_like(patches[0, 0])))
    return sums / counts


def _patches(
    frames: Frames, transforms: Transforms, side: int, mode: str
) -> Float[Tensor, "batch channel rows columns pixel"]:
    basis, size = _basis(side, frames), frames.new_tensor(frames.shape[:1:-1])
    centres = _HOP * positions(transforms[..., 0, 0]).movedim(0, -1)[..., None]
    places = (centres + basis[1:] * (_FITTED // 2) - transforms @ basis).mT.nan_to_num()
    grid = ((2 * places + 1) / size - 1).flatten(1, 2)
    return F.grid_sample(frames, grid, mode, "border", align_corners=False).unflatten(
        2, transforms.shape[1:3]
    )


def _basis(side: int, like: Tensor) -> Float[Tensor, "3 pixel"]:
    offsets = (torch.arange(side).to(like) - side // 2) / (_FITTED // 2)
    x, y = (axis.flatten() for axis in torch.meshgrid(offsets, offsets, indexing="xy"))
    return torch.stack([torch.ones_like(x), x, y])
