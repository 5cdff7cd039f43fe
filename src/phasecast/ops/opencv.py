"""The kernels for NumPy arrays, of float32 or uint8. `pytorch` defines what each one computes."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any

import cv2
import numpy as np

MAX_SIDE = 32766  # cv2.remap addresses pixels with 16 bits
HALFWAY = (-3 / 32, 19 / 32, 19 / 32, -3 / 32)
"""The taps that give the value halfway between two pixels: OpenCV's bicubic ones."""
_PACKED = 4  # channels; cv2.remap takes hardly longer for four than for one, and twice as long for three
_REPEAT = cv2.BORDER_REPLICATE
_BINOMIAL = np.array([0.25, 0.5, 0.25], np.float32)


def pad(planes: np.ndarray, left: int, right: int, above: int, below: int) -> np.ndarray:
    *batch, height, width = planes.shape
    if planes.size == height * width and planes.dtype == np.float32:
        alone = cv2.copyMakeBorder(planes.reshape(height, width), above, below, left, right, _REPEAT)
        return alone.reshape(*batch, *alone.shape)
    padded = np.empty((*batch, above + height + below, left + width + right), planes.dtype)
    rows = padded[..., above : above + height, :]
    rows[..., left : left + width] = planes
    if left or right:
        rows[..., :left], rows[..., left + width :] = planes[..., :1], planes[..., -1:]
    padded[..., :above, :], padded[..., above + height :, :] = rows[..., :1, :], rows[..., -1:, :]
    return padded


def shrink(planes: np.ndarray, factor: int) -> np.ndarray:
    """No block straddles two planes, so all the planes go through as one tall picture."""
    *batch, _, width = planes.shape
    tall = planes.reshape(-1, width)
    while factor % 2 == 0:  # `INTER_AREA` has a quick kernel only for halving
        tall, factor = cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), factor // 2
    if factor > 1:
        rows = tall.reshape(-1, factor, tall.shape[1]).sum(1)
        tall = sum((rows[:, offset::factor] for offset in range(1, factor)), rows[:, ::factor]) / factor**2
    return tall.reshape(*batch, -1, tall.shape[1])


def enlarge(planes: np.ndarray, factor: int) -> np.ndarray:
    *batch, rows, columns = planes.shape
    large = np.empty((*batch, rows * factor, columns * factor), planes.dtype)
    for plane, out in zip(
        planes.reshape(-1, rows, columns), large.reshape(-1, *large.shape[-2:]), strict=True
    ):
        cv2.resize(plane, out.shape[::-1], out)
    return large


def smooth(planes: np.ndarray) -> np.ndarray:
    tall = cv2.sepFilter2D(_stacked(planes), -1, _BINOMIAL, _BINOMIAL, borderType=_REPEAT)
    return _unstacked(tall, planes)


def dilate(planes: np.ndarray) -> np.ndarray:
    return _unstacked(cv2.dilate(_stacked(planes), np.ones((3, 3), np.uint8)), planes)


def filtered(planes: np.ndarray, down: Sequence[float], across: Sequence[float]) -> np.ndarray:
    """Filter all planes as one tall picture, and drop the rows where the kernel straddles two."""
    height, width = planes.shape[-2:]
    tall = cv2.sepFilter2D(planes.reshape(-1, width), -1, np.array(across), np.array(down))
    rows, columns = (
        slice(len(taps) // 2, side - (len(taps) - 1) // 2) for taps, side in ((down, height), (across, width))
    )
    return tall.reshape(planes.shape)[..., rows, columns]


def log(values: np.ndarray) -> np.ndarray:
    return cv2.log(values.reshape(1, -1)).reshape(values.shape)


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + cv2.exp(-odds.reshape(1, -1)).reshape(odds.shape))


def moments(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = [cv2.meanStdDev(clip.reshape(-1, planes.shape[-1])) for clip in planes]
    mean, spread = np.array(found, np.float32).reshape(-1, 2, 1, 1, 1).swapaxes(0, 1)
    return mean, spread


def solve(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrices, right)


def scatter_add(shares: np.ndarray, index: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros((*shares.shape[:2], size), shares.dtype)
    for clip, places, out in zip(shares, index.astype(np.intp), sums, strict=True):
        for channel, row in zip(clip, out, strict=True):
            np.add.at(row, places, channel)
    return sums


def packed(images: np.ndarray, zoom: int = 1) -> list[np.ndarray]:
    """Return pictures `(batch, height, width, channel)` of one channel or of four."""
    batch, channels, height, width = images.shape
    if channels == zoom == 1:
        return [images[:, 0, :, :, None]]
    groups = []
    for first in range(0, channels, _PACKED):
        group = images[:, first : first + _PACKED]
        depth = 1 if group.shape[1] == 1 else _PACKED
        groups.append(np.empty((batch, zoom * height, zoom * width, depth), images.dtype))
        for planes, out in zip(group, groups[-1], strict=True):
            picture = out if zoom == 1 else None
            if len(planes) == 3 and planes.strides[0] == planes.itemsize:
                picture = cv2.cvtColor(planes.transpose(1, 2, 0), cv2.COLOR_RGB2RGBA, picture)
            else:
                picture = cv2.merge([planes[index % len(planes)] for index in range(depth)], picture)
            if zoom > 1:
                _double(picture, out)
    return groups


def _double(picture: np.ndarray, out: np.ndarray) -> None:
    """Interleave the pixels with those halfway between them, along the rows and then down the columns."""
    taps, middle = np.array([HALFWAY], np.float32), len(HALFWAY) // 2 - 1
    halves = cv2.filter2D(picture, -1, taps, None, (middle, 0), 0, _REPEAT)
    rows = out[::2]
    parts = [part.reshape(*part.shape[:2], -1) for part in (picture, halves)]
    if out.strides[1] <= 4:  # a pixel as one number, which OpenCV interleaves several times as quickly
        pixel: Any = np.int32 if out.strides[1] == 4 else np.uint8
        cv2.merge([part.view(pixel) for part in parts], rows.view(pixel).reshape(len(rows), -1, 2))
    else:
        for start, part in enumerate(parts):
            rows.view(np.complex128)[:, start::2] = part.view(np.complex128)
    cv2.filter2D(rows, -1, taps.T, out[1::2], (0, middle), 0, _REPEAT)


def sample(
    source: list[np.ndarray], channels: int, nodes: np.ndarray, cell: int, size: tuple[int, ...], cubic: bool
) -> np.ndarray:
    (batch, fields), (height, width) = nodes.shape[:2], size
    method = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    planes = np.empty((batch, fields, sum(group.shape[3] for group in source), *size), source[0].dtype)
    for clip in range(batch):
        for field, outs in zip(nodes[clip], planes[clip], strict=True):
            maps = field if cell == 1 else enlarge(field, cell)
            x, y = maps[:, cell : cell + height, cell : cell + width]
            for number, group in enumerate(source):
                out = outs[_PACKED * number : _PACKED * (number + 1)]
                if len(out) == 1:
                    cv2.remap(group[clip], x, y, method, out[0], _REPEAT)
                else:
                    cv2.split(cv2.remap(group[clip], x, y, method, None, _REPEAT), [*out])
    return planes[:, :, :channels].astype(np.float32, copy=False)


def to_planes(frame: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(_split(frame), np.float32)


def sum_channels(frame: np.ndarray, weights: Sequence[int]) -> np.ndarray:
    wide = np.uint16 if frame.dtype == np.uint8 and sum(weights) < 258 else np.float32
    planes = _split(frame).swapaxes(0, 1)[:, :, None]
    terms = (np.multiply(plane, weight, dtype=wide) for plane, weight in zip(planes, weights, strict=True))
    total: np.ndarray = reduce(iadd, terms)
    return total.astype(np.float32, copy=False)


def to_bytes(planes: np.ndarray) -> np.ndarray:
    batch, channels, height, width = planes.shape
    _, positive = cv2.threshold(planes.reshape(-1, width), 0, 0, cv2.THRESH_TOZERO)
    tall = cv2.convertScaleAbs(positive).reshape(planes.shape)
    if not 1 < channels <= _PACKED:
        return tall
    pictures = np.empty((batch, height, width, channels), np.uint8)
    for clip, out in zip(tall, pictures, strict=True):
        cv2.merge([*clip], out)
    return pictures.transpose(0, 3, 1, 2)


def accumulate(sums: np.ndarray, planes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    for clip_sums, clip, (clip_weight,) in zip(sums, planes, weight, strict=True):
        for out, plane in zip(clip_sums, clip, strict=True):
            cv2.accumulateProduct(plane, clip_weight, out)
    return sums


def _split(frame: np.ndarray) -> np.ndarray:
    """Take interleaved channels apart, which NumPy is slow at."""
    if frame.strides[1] != frame.itemsize or not 1 < frame.shape[1] <= _PACKED:
        return frame
    planes = np.empty(frame.shape, frame.dtype)
    for picture, out in zip(frame.transpose(0, 2, 3, 1), planes, strict=True):
        cv2.split(picture, [*out])
    return planes


def _stacked(planes: np.ndarray) -> np.ndarray:
    """Return all planes as one tall picture, each between copies of its first and its last row."""
    alone = planes.size == planes.shape[-2] * planes.shape[-1]
    return (planes if alone else pad(planes, 0, 0, 1, 1)).reshape(-1, planes.shape[-1])


def _unstacked(tall: np.ndarray, like: np.ndarray) -> np.ndarray:
    planes = tall.reshape(*like.shape[:-2], -1, like.shape[-1])
    return planes if planes.size == like.size else planes[..., 1:-1, :]
