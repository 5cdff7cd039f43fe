"""A prediction and its truth: checking the pair, and averaging over the pixels that both have."""

from typing import TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.errors import InputError

Frames: TypeAlias = Float[Tensor, "*batch channel height width"]
Scores: TypeAlias = Float[Tensor, "*batch"]

FRAME_AXES = (-3, -2, -1)


def check_pair(prediction: Tensor, truth: Tensor) -> None:
    """Raise `InputError` unless both are float frames of one shape."""
    if prediction.shape != truth.shape:
        raise InputError(
            f"prediction has shape {tuple(prediction.shape)} and truth {tuple(truth.shape)}; "
            "expected the same shape, so crop or expand one of them"
        )
    if truth.ndim < 3 or 0 in truth.shape[-3:]:
        raise InputError(
            f"frames have shape {tuple(truth.shape)}; expected (*batch, C, H, W) with at least one pixel, "
            "so give a grey frame as frame[None]"
        )
    if not (prediction.is_floating_point() and truth.is_floating_point()):
        raise InputError(
            f"prediction is {prediction.dtype} and truth {truth.dtype}; expected floats in [0, 1], "
            "so divide integers by their largest value, as in frames / 255"
        )


def fill_gaps(prediction: Frames, truth: Frames) -> tuple[Frames, Frames, Frames]:
    """Return both with zeros where either is NaN, and a weight that is 0 there and 1 elsewhere.

    Half precision is widened, since its sums overflow and its variances cancel.
    """
    dtype = torch.promote_types(torch.result_type(prediction, truth), torch.float32)
    missing = prediction.isnan() | truth.isnan()
    return (
        prediction.to(dtype).masked_fill(missing, 0),
        truth.to(dtype).masked_fill(missing, 0),
        (~missing).to(dtype),
    )


def quotient(total: Scores, weight: Scores) -> Scores:
    """Return `total / weight`, or NaN with a zero gradient where there is no weight."""
    empty = weight == 0
    return (total / weight.masked_fill(empty, 1)).masked_fill(empty, torch.nan)
