"""Move pictures by shifts that are given on a grid of cells."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from phasecast.resampling import opencv
from phasecast.resampling.scaling import Planes

Fields = Float[Tensor, "batch field 2 rows columns"]
Warped = Float[Tensor, "batch field channel height width"]


def positions(like: Tensor) -> Float[Tensor, "2 rows columns"]:
    """Return the `(x, y)` index of each point on the last two axes of `like`."""
    y, x = (torch.arange(side, dtype=like.dtype, device=like.device) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


def interleave(planes: Tensor) -> Tensor:
    """Return the same values channels last, the layout that `warp` reads fastest."""
    if opencv.applies(planes) and 1 < planes.shape[1] <= opencv.MAX_CHANNELS:
        return opencv.merge(planes)
    return planes.contiguous(memory_format=torch.channels_last)


def warp(image: Planes, shifts: Fields, cell: int, *, cubic: bool = False) -> Warped:
    """Move `image` by each field of shifts: `out(p) = image(p - shift(p))`, repeating the border.

    A field holds one shift, in pixels, for each block of `cell` x `cell` pixels, and is interpolated
    bilinearly between the blocks' centres.
    """
    return _sample(image, shifts, cell, (image.shape[2], image.shape[3]), cubic=cubic).float()


class SharpSource:
    """A frame to be warped many times, with nearly bicubic sharpness at bilinear cost.

    It is enlarged twofold once, bicubically, and each warp samples that bilinearly.
    """

    def __init__(self, frame: Tensor) -> None:
        self._channels, self._size = frame.shape[1], (frame.shape[2], frame.shape[3])
        if opencv.applies(frame) and self._channels <= opencv.MAX_CHANNELS:
            self._doubled = opencv.double(frame)
        else:
            self._doubled = F.interpolate(frame.float(), scale_factor=2, mode="bicubic")

    def warp(self, shift: Planes, cell: int) -> Planes:
        """Move the frame by one field of shifts, as `warp` does."""
        return _sample(self._doubled, shift[:, None], cell, self._size)[:, 0, : self._channels].float()


def _sample(
    image: Tensor, shifts: Fields, cell: int, size: tuple[int, int], *, cubic: bool = False
) -> Tensor:
    """Warp onto a grid of `size`, of which the image's own is a whole multiple."""
    batch, channels, height, width = image.shape
    # Positions are linear between nodes, so they can be worked out on the cells and interpolated after.
    padded = F.pad(shifts.flatten(0, 1), (1, 1, 1, 1), mode="replicate")
    nodes = ((positions(padded) - 0.5) * cell - padded) * (height // size[0])
    fits = channels <= opencv.MAX_CHANNELS and max(height, width) <= opencv.MAX_SIDE
    if fits and opencv.applies(image, shifts):
        nodes = torch.stack((nodes - 0.5).unbind(1), -1).unflatten(0, (batch, -1))
        return opencv.remap(image, nodes, cell, size, cubic=cubic)
    nodes = torch.stack([nodes[:, 0] * (2 / width) - 1, nodes[:, 1] * (2 / height) - 1], 1)
    grid = F.interpolate(nodes, scale_factor=cell, mode="bilinear")
    grid = grid[..., cell : cell + size[0], cell : cell + size[1]].permute(0, 2, 3, 1)
    grid = grid.reshape(batch, -1, size[1], 2)
    mode = "bicubic" if cubic else "bilinear"
    moved = F.grid_sample(image.to(grid.dtype), grid, mode, padding_mode="border", align_corners=False)
    return moved.unflatten(2, (-1, size[0])).transpose(1, 2)
