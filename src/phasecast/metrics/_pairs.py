"""A prediction and its truth: checking the pair, and averaging over the pixels that both have."""

import math
from collections.abc import Callable
from typing import TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from phasecast.errors import InputError
from phasecast.ops.pytorch import is_plain

Frames: TypeAlias = Float[Tensor, "*batch channel height width"]
Scores: TypeAlias = Float[Tensor, "*batch"]

FRAME_AXES = (-3, -2, -1)

# Rows that a CPU scores at a time. Fewer stay in cache; more take fewer calls, and repeat less at the seams.
STRIP_ROWS = 64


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


def mean_score(
    score: Callable[[Frames, Frames, Frames | None], tuple[Frames, Frames | None]],
    prediction: Frames,
    truth: Frames,
    size: int = 1,
) -> Scores:
    """Return each frame's weighted mean of a map of scores, which are taken over windows of `size`.

    `score` gets what `_fill_gaps` returns, and gives the map and its weights. None stands for all ones.
    """
    rows = max(truth.shape[-2] - size + 1, 1)
    step, sums = STRIP_ROWS if truth.is_cpu else rows, []
    for top in range(0, rows, step):
        strips = (frames[..., top : top + step + size - 1, :] for frames in (prediction, truth))
        scores, weight = score(*_fill_gaps(*strips))
        total = (scores if weight is None else scores * weight).sum(FRAME_AXES)
        count = (
            torch.full_like(total, math.prod(scores.shape[-3:])) if weight is None else weight.sum(FRAME_AXES)
        )
        sums.append(torch.stack([total, count]))
    return quotient(*torch.stack(sums).sum(0))


def _fill_gaps(prediction: Frames, truth: Frames) -> tuple[Frames, Frames, Frames | None]:
    """Return both with zeros where either is NaN, and a weight that is 0 there and 1 elsewhere.

    Only plain data is searched for gaps at all; a device would have to be waited for. Half precision is
    widened, since its sums overflow and its variances cancel.
    """
    dtype = torch.promote_types(torch.result_type(prediction, truth), torch.float32)
    prediction, truth = prediction.to(dtype), truth.to(dtype)
    if is_plain(total := prediction.sum() + truth.sum()) and not total.isnan():
        return prediction, truth, None
    missing = prediction.isnan() | truth.isnan()
    return prediction.masked_fill(missing, 0), truth.masked_fill(missing, 0), (~missing).to(dtype)


def quotient(total: Scores, weight: Scores) -> Scores:
    """Return `total / weight`, or NaN with a zero gradient where there is no weight."""
    empty = weight == 0
    return (total / weight.masked_fill(empty, 1)).masked_fill(empty, torch.nan)
