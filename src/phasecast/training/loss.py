"""A streaming model's loss: observe a batch frame by frame, and after each frame forecast what follows."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from phasecast.models import Streaming
from phasecast.ops.arrays import tree_map
from phasecast.training.batches import Batch

_FLOOR = 2.0  # squared levels of 255; errors far below it no longer count, so idle crops do not take over
_GUIDANCE = 0.6  # of true motion, where there is any, against the forecast's own error
_MARGIN_WEIGHT = 0.3  # of a crop's outer eighth: a frame has far less border than its crops have
_PATCH_SHARE = 0.25  # of the error that is taken patch by patch, so that a lost part does not excuse the rest
_UNCERTAINTY = 0.01  # it has weights of its own, and this only keeps its gradient from clipping the others'
_OUTLIER = 100.0  # stated variances, past which an error such as a cut's counts by its logarithm
_BETA = 0.6  # higher gives the worst pixels more say, and fits the others less well
_ROUNDING = 0.1  # squared levels of 255
# One pair is drawn for each update. They are few, since on a GPU each has a graph of its own.
_LEADS = (1, 2), (1, 3), (1, 4), (1, 5), (1, 5), (2, 6), (1, 8), (1, 11), (1, 16)
_FIRST_LEADS = (1, 4)
_VALIDATION_LEADS = (1, 5)


class FrameLoss(nn.Module):
    """One frame's loss as a module, which DistributedDataParallel can wrap."""

    def __init__(self, model: Streaming) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, state: Any, frame: Tensor, shift: Tensor, truths: list[Tensor], leads: Sequence[int]
    ) -> tuple[Tensor, Tensor, Any]:
        """Return the loss to descend, the forecast's share of it, and the state after the frame."""
        state = self.model.observe(state, frame)
        squares = squared_errors(self.model, state, truths, leads)
        error, guidance = forecast_error(squares), self.model.guidance(state, shift).mean()
        doubt = uncertainty_loss(torch.cat(list(self.model.uncertainty(state, leads))), squares.detach())
        return error + _GUIDANCE * guidance + _UNCERTAINTY * doubt, error.detach(), state


def losses(
    frame_loss: nn.Module, model: Streaming, batch: Batch, rng: Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield a loss for each observed frame. Gradients reach back to that frame and no further."""
    state = model.begin(batch.frames[0], batch.size)
    for t in range(1, len(batch.shifts)):
        fitting = [leads for leads in _LEADS if t + leads[-1] < len(batch.frames)]
        leads = fitting[int(rng.integers(len(fitting)))] if t > 1 else _FIRST_LEADS
        truths = [batch.frames[t + lead] for lead in leads]
        loss, error, state = frame_loss(state, batch.frames[t], batch.shifts[t], truths, leads)
        state = tree_map(Tensor.detach, state)
        yield loss, error


@torch.no_grad()
def validation_error(model: Streaming, batches: Sequence[Batch]) -> float:
    """Return the mean forecast error over the last three observed frames of each batch."""
    errors = []
    for batch in batches:
        state = model.begin(batch.frames[0], batch.size)
        for t in range(1, len(batch.shifts)):
            state = model.observe(state, batch.frames[t])
            if t >= len(batch.shifts) - 3:
                truths = [batch.frames[t + lead] for lead in _VALIDATION_LEADS]
                errors.append(forecast_error(squared_errors(model, state, truths, _VALIDATION_LEADS)))
    return float(torch.stack(errors).mean())


def squared_errors(model: Streaming, state: Any, truths: list[Tensor], leads: Sequence[int]) -> Tensor:
    return (torch.cat(list(model.predict(state, leads))) - torch.cat(truths)).square()


def uncertainty_loss(stated: Tensor, squares: Tensor) -> Tensor:
    """Return nearly the beta-NLL (Seitzer et al. 2022), least where `stated` is the errors' own size."""
    variance = stated.square() + _ROUNDING
    say = (variance / variance.mean((1, 2, 3), keepdim=True)).detach() ** _BETA
    return (say * (_OUTLIER * (squares / (_OUTLIER * variance)).log1p() + variance.log())).mean()


def forecast_error(squares: Tensor) -> Tensor:
    """Return the logarithm of each clip's squared error, averaged. Like PSNR, it weighs all clips alike."""
    weight = squares.new_full(squares.shape[-2:], _MARGIN_WEIGHT)
    margin = len(weight) // 8
    weight[margin:-margin, margin:-margin] = 1
    patches = F.avg_pool2d(squares * weight, len(weight) // 4) / weight.mean()
    whole = (patches.mean((1, 2, 3)) + _FLOOR).log().mean()
    return torch.lerp(whole, (patches + _FLOOR).log().mean(), _PATCH_SHARE)
