"""OpenCV's kernels on tensors' memory, and the rule for when they may stand in for PyTorch's."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

MAX_CHANNELS = 4
MAX_SIDE = 32766  # cv2.remap addresses pixels with 16 bits

_remap: Callable[..., np.ndarray] = cv2.remap  # its stub leaves out the form with one map


def applies(*tensors: Tensor) -> bool:
    """Tell whether these are plain CPU data, with no gradient to record and no graph to trace."""
    return not torch.compiler.is_compiling() and all(
        tensor.is_cpu and not tensor.requires_grad and tensor.dtype in (torch.float32, torch.uint8)
        for tensor in tensors
    )


def shrink(planes: Tensor, factor: int) -> Tensor:
    """Average blocks. None straddles two planes, so all the planes go through as one tall picture."""
    *batch, height, width = planes.shape
    tall = planes.numpy().reshape(-1, width)
    small = cv2.resize(tall, (width // factor, len(tall) // factor), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(small.reshape(*batch, height // factor, width // factor))


def enlarge(planes: Tensor, factor: int) -> Tensor:
    batch, channels, height, width = planes.shape
    small = planes.numpy()
    large = np.empty((batch, channels, height * factor, width * factor), np.float32)
    for index in np.ndindex(batch, channels):
        cv2.resize(small[index], (width * factor, height * factor), large[index])
    return torch.from_numpy(large)


def double(images: Tensor) -> Tensor:
    """Enlarge twofold, bicubically. Colour gains a fourth channel, with which `remap` is twice as fast."""
    batch, channels, height, width = images.shape
    pictures = _pictures(images)
    large = np.empty((batch, 2 * height, 2 * width, 4 if channels == 3 else channels), pictures.dtype)
    for picture, out in zip(pictures, large, strict=True):
        padded = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) if channels == 3 else picture
        cv2.resize(padded, (2 * width, 2 * height), out, interpolation=cv2.INTER_CUBIC)
    return torch.from_numpy(large).permute(0, 3, 1, 2)


def remap(images: Tensor, nodes: Tensor, cell: int, size: tuple[int, int], *, cubic: bool) -> Tensor:
    """Sample at the positions between `nodes` (batch, field, y, x, 2), which overhang by a cell all round."""
    batch, fields, rows, columns, _ = nodes.shape
    pictures, coarse = _pictures(images), nodes.numpy()
    planes = np.empty((batch, fields, images.shape[1], *size), pictures.dtype)
    interpolation = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    for picture, grids, outs in zip(pictures, coarse, planes, strict=True):
        # With two channels, and only then, OpenCV rounds positions to 1/32 px.
        parts = cv2.split(picture) if picture.shape[-1] == 2 else [picture]
        for grid, out in zip(grids, outs, strict=True):
            fine = cv2.resize(grid, (columns * cell, rows * cell))[
                cell : cell + size[0], cell : cell + size[1]
            ]
            if len(parts) == len(out):
                for part, plane in zip(parts, out, strict=True):
                    _remap(part, fine, None, interpolation, plane, cv2.BORDER_REPLICATE)
            else:
                cv2.split(_remap(picture, fine, None, interpolation, None, cv2.BORDER_REPLICATE), [*out])
    return torch.from_numpy(planes)


def split(images: Tensor) -> Tensor:
    pictures = _pictures(images)
    planes = np.empty(images.shape, pictures.dtype)
    for picture, out in zip(pictures, planes, strict=True):
        cv2.split(picture, [*out])
    return torch.from_numpy(planes)


def merge(planes: Tensor) -> Tensor:
    batch, channels, height, width = planes.shape
    source = planes.numpy()
    pictures = np.empty((batch, height, width, channels), source.dtype)
    for item, out in zip(source, pictures, strict=True):
        cv2.merge([*item], out)
    return torch.from_numpy(pictures).permute(0, 3, 1, 2)


def round_to_bytes(planes: Tensor) -> Tensor:
    """Round values that are not negative, saturating at 255."""
    tall = planes.numpy().reshape(-1, planes.shape[-1])
    return torch.from_numpy(cv2.convertScaleAbs(tall).reshape(planes.shape))


def _pictures(images: Tensor) -> np.ndarray:
    return np.ascontiguousarray(images.numpy().transpose(0, 2, 3, 1))
