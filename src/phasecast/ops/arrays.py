"""The little that NumPy and PyTorch spell differently. With it, one function serves arrays and tensors."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or a tensor. A function returns the kind that it is given."""
Planes: TypeAlias = Annotated[Array, "batch channel height width"]
Vectors: TypeAlias = Annotated[Array, "*batch 2 rows columns"]
PerClip: TypeAlias = Annotated[Array, "batch 1 1 1"]
Steps: TypeAlias = Annotated[Any, "a float, or a PerClip"]

PIXELS = (1, 2, 3)
"""The axes to reduce for one value a clip."""


def is_tensor(value: object) -> bool:
    """Tell without importing torch."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def as_tensor(array: Array) -> Array:
    """Return a tensor as it is, and an array as one that shares its memory."""
    import torch

    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array


def as_numpy(array: Array) -> np.ndarray:
    """Return an array as it is, and a tensor as one on the host. Floats of under 32 bits become float32."""
    if not is_tensor(array):
        return array
    return (array.float() if array.is_floating_point() and array.itemsize < 4 else array).numpy(force=True)


def namespace(array: Array) -> Any:
    """Return `numpy` or `torch`."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def detached(array: Array) -> Array:
    return array if isinstance(array, np.ndarray) else array.detach()


def astype(array: Array, dtype: Any) -> Array:
    return array.astype(dtype, copy=False) if isinstance(array, np.ndarray) else array.to(dtype)


def floats(array: Array) -> Array:
    return astype(array, namespace(array).float32)


def concatenate(parts: list[Array], axis: int = 1) -> Array:
    return namespace(parts[0]).concatenate(parts, axis)


def stack(parts: list[Array]) -> Array:
    """Stack along a new axis after the batch's."""
    if isinstance(parts[0], np.ndarray):  # `np.stack` takes three times as long on the few cells of a frame
        return np.concatenate([part[:, None] for part in parts], 1)
    return namespace(parts[0]).stack(parts, 1)


def repeat(array: Array, count: int) -> Array:
    """Repeat each value along the last two axes."""
    if isinstance(array, np.ndarray):
        return array.repeat(count, -1).repeat(count, -2)
    return array.repeat_interleave(count, -1).repeat_interleave(count, -2)


def zeros(like: Array, *shape: int) -> Array:
    """Return zeros for each clip of a batch: `(batch, *shape)`."""
    return namespace(like).zeros((len(like), *shape), dtype=like.dtype, device=like.device)


def sort(array: Array) -> Array:
    """Sort along the last axis."""
    return np.sort(array) if isinstance(array, np.ndarray) else array.sort().values


def gather(rows: Array, places: Array) -> Array:
    """Pick from each row of a matrix, at places that are rounded down."""
    if isinstance(rows, np.ndarray):
        return np.stack([row.take(at) for row, at in zip(rows, places.astype(np.intp), strict=True)])
    return rows.gather(1, places.long())


def lerp(start: Array, end: Array, share: Array) -> Array:
    return start + (end - start) * share


def clamp(values: Array, low: Array = None, high: Array = None) -> Array:
    """Return `values.clip(low, high)`, with the whole gradient for a value that lies exactly on a bound.

    From torch 2.16 on, `clip` gives such a value none, or half if the bound is a tensor.
    """
    clamped = values.clip(low, high)
    return values.where(values == clamped, clamped) if getattr(values, "requires_grad", False) else clamped


def sigmoid(odds: Array) -> Array:
    return kernels(odds).sigmoid(odds)


def constant(make: Callable[..., np.ndarray], like: Array, *arguments: Any) -> Array:
    """Return `make(*arguments)` as `like`'s kind, dtype and device. It is kept, so do not write to it."""
    if isinstance(like, np.ndarray):
        return _kept(make, *arguments)
    from phasecast.ops import pytorch

    return pytorch.constant(make, like, *arguments)


@lru_cache(128)
def _kept(make: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    return np.ascontiguousarray(make(*arguments), np.float32)


def on_host(array: Array) -> bool:
    """Tell whether its values can be read without stalling a device or breaking a traced graph."""
    return isinstance(array, np.ndarray) or (array.is_cpu and not namespace(array).compiler.is_compiling())


def possible(verdict: Array) -> bool:
    """Tell whether it may hold for any clip, to skip work that would change nothing."""
    return not on_host(verdict) or bool(verdict.any())


def tree_map(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function to the matching arrays in lists and tuples. Other leaves are the last tree's."""
    like = trees[-1]
    if isinstance(like, list | tuple):
        parts = [tree_map(function, *matching) for matching in zip(*trees, strict=True)]
        return type(like)(*parts) if hasattr(like, "_fields") else type(like)(parts)
    return function(*trees) if isinstance(like, np.ndarray) or is_tensor(like) else like


def chosen(verdict: PerClip, yes: Any, no: Any) -> Any:
    """Choose for each clip between two trees of arrays."""
    if not possible(verdict):
        return no

    def where(first: Array, second: Array) -> Array:
        clips = verdict.reshape((-1,) + (1,) * (second.ndim - 1))
        if second.dtype == clips.dtype:  # ONNX Runtime's Where takes no booleans
            return (clips & first) | (~clips & second)
        return namespace(verdict).where(clips, first, second)

    return tree_map(where, yes, no)


def kernels(array: Array) -> Any:
    """Return the module whose kernels take this kind of array."""
    if isinstance(array, np.ndarray):
        return sys.modules["phasecast.ops.opencv"]
    from phasecast.ops import pytorch

    return pytorch
