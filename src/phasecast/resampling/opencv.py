"""OpenCV's kernels on tensors' memory, and the rule for when they may stand in for PyTorch's."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

MAX_CHANNELS = 4
MAX_SIDE = 32766  # cv2.remap addresses pixels with 16 bits

_DTYPES = (torch.float32, torch.uint8)
_NINTHS = np.full((1, 3), 1 / 9, np.float32)


def is_plain(tensor: Tensor) -> bool:
    """Tell whether this is CPU data that no compiler, tracer or transform such as `vmap` is following."""
    return (
        not torch.compiler.is_compiling()
        and tensor.is_cpu
        and not torch.jit.is_tracing()
        and torch.func.debug_unwrap(tensor) is tensor
        and unpack_dual(tensor).tangent is None
    )


def applies(tensor: Tensor) -> bool:
    """Tell whether this is plain data of a type that OpenCV takes, with no gradient to record."""
    return not tensor.requires_grad and tensor.dtype in _DTYPES and is_plain(tensor)


def shrink(planes: Tensor, factor: int) -> Tensor:
    """Average blocks. None straddles two planes, so all the planes go through as one tall picture."""
    *batch, height, width = planes.shape
    tall = planes.numpy().reshape(-1, width)
    if factor == 3:  # `INTER_AREA` takes four times as long: it has a quick kernel only for halving
        rows = tall.reshape(-1, 3, width)
        tall = cv2.add(cv2.add(rows[:, 0], rows[:, 1]), rows[:, 2])
        tall = cv2.transform(tall.reshape(len(tall), -1, 3), _NINTHS)
    else:
        for step in (2, 2) if factor == 4 else (factor,):
            tall = cv2.resize(tall, (tall.shape[1] // step, len(tall) // step), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(tall.reshape(*batch, height // factor, width // factor))


def enlarge(planes: Tensor, factor: int, size: tuple[int, int]) -> Tensor:
    stacked = _stacked(planes.numpy())
    large = cv2.resize(stacked, (stacked.shape[1] * factor, len(stacked) * factor))
    large = large.reshape(*planes.shape[:2], -1, large.shape[1])
    return torch.from_numpy(large[..., factor : factor + size[0], : size[1]])


def smooth(planes: Tensor) -> Tensor:
    blurred = cv2.GaussianBlur(_stacked(planes.numpy()), (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    return torch.from_numpy(blurred.reshape(*planes.shape[:2], -1, planes.shape[3])[..., 1:-1, :])


def filtered(planes: Tensor, down: Sequence[float], across: Sequence[float]) -> Tensor:
    """Filter all planes as one tall picture, and drop the rows where the kernel straddles two."""
    height, width = planes.shape[-2:]
    tall = cv2.sepFilter2D(planes.numpy().reshape(-1, width), -1, np.array(across), np.array(down))
    sums = torch.from_numpy(tall.reshape(planes.shape))
    sums = sums.narrow(-2, len(down) // 2, height + 1 - len(down))
    return sums.narrow(-1, len(across) // 2, width + 1 - len(across))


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
    """Sample at the positions between `nodes` (batch, field, 2, y, x), which overhang by a cell all round."""
    batch, fields, _, rows, columns = nodes.shape
    height, width = size
    pictures, interpolation = _pictures(images), cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    planes = np.empty((batch, images.shape[1], fields * rows * cell, width), pictures.dtype)
    # An image's fields go through as one tall map; the overhang keeps them apart.
    used = slice(cell, (fields - 1) * rows * cell + cell + height)
    for picture, grids, out in zip(pictures, nodes.numpy().swapaxes(1, 2), planes[:, :, used], strict=True):
        maps = cv2.resize(grids.reshape(-1, columns), (columns * cell, 2 * fields * rows * cell))
        x, y = maps.reshape(2, -1, columns * cell)[:, used, cell : cell + width]
        if len(out) > 2:
            cv2.split(cv2.remap(picture, x, y, interpolation, None, cv2.BORDER_REPLICATE), [*out])
        else:  # with two channels at once, OpenCV rounds positions to 1/32 px
            for channel, plane in enumerate(out):
                cv2.remap(picture[..., channel], x, y, interpolation, plane, cv2.BORDER_REPLICATE)
    return torch.from_numpy(
        planes.reshape(batch, -1, fields, rows * cell, width).swapaxes(1, 2)[..., cell : cell + height, :]
    )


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


def _stacked(planes: np.ndarray) -> np.ndarray:
    """Return all planes as one tall picture, each between copies of its first and its last row."""
    return np.concatenate([planes[..., :1, :], planes, planes[..., -1:, :]], 2).reshape(-1, planes.shape[3])


def _pictures(images: Tensor) -> np.ndarray:
    return np.ascontiguousarray(images.numpy().transpose(0, 2, 3, 1))
