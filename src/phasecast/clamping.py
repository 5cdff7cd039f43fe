"""Clamping values that often lie on a bound, as black and white pixels do."""

from torch import Tensor


def clamp(values: Tensor, low: float | Tensor | None = None, high: float | Tensor | None = None) -> Tensor:
    """Return `values.clamp(low, high)`, with the whole gradient for a value that lies exactly on a bound.

    From torch 2.16 on, `Tensor.clamp` gives such a value none, or half if the bound is a tensor.
    """
    clamped = values.clamp(low, high)  # type: ignore[arg-type]
    return values.where(values == clamped, clamped) if values.requires_grad else clamped
