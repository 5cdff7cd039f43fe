"""The pyramid's steps under `torch.compile`, with their arguments in one form so that one graph serves."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from phasecast.models.pyramid.continuity import Steps
from phasecast.models.pyramid.state import PyramidState, mapped


def compiled_step(step: Callable[..., Any], backend: str) -> Callable[..., Any]:
    """Trace a graph for each size, since `rfft2` cannot be traced with a symbolic one.

    Past PyTorch's limit on graphs the step runs uncompiled. With `fullgraph` that would be an error.
    """
    graph = torch.compile(step, backend=backend, dynamic=False)
    return lambda *arguments: graph(*mapped(_dense, list(arguments)))


def compiled_advance(advance: Callable[..., PyramidState], backend: str) -> Callable[..., PyramidState]:
    """Compile `PhasePyramid.advance` once for frames with gaps or none, at any spacing."""
    return partial(_advanced, compiled_step(advance, backend))


def _advanced(
    advance: Callable[..., PyramidState],
    model: torch.nn.Module,
    state: PyramidState,
    frame: Tensor,
    seen: Tensor | None,
    elapsed: Steps,
) -> PyramidState:
    if frame.is_floating_point():
        state, seen = state.uniform(), torch.ones_like(frame[:, :1]) if seen is None else seen
    return advance(model, state, frame, seen, torch.zeros_like(state.history.age) + elapsed)


def _dense(tensor: Tensor) -> Tensor:
    """Give the strides that the shape implies, even on axes of length 1, which `contiguous` leaves."""
    return tensor.contiguous().view(-1).view(tensor.shape)
