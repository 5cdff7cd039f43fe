"""The pyramid as a PyTorch module: for tensors, GPUs, gradients and training."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phasecast.ops import CELL, enlarge, normalised, shrink, smooth, weighted
from phasecast.ops.arrays import tree_map
from phasecast.ops.vectors import squared_length
from phasecast.predictor import Frame, MotionField, Streaming
from phasecast.pyramid import KIND, Pyramid, PyramidSettings, Stream, Weights, migrated
from phasecast.pyramid.forecast import State, step
from phasecast.pyramid.networks import layers
from phasecast.pyramid.picture import Picture

_CROP_CELLS = 32  # a side of a training crop; about what the networks see round a cell
_MOVING = 0.1  # pixels a step from which a pixel counts as in motion
_MASK_WEIGHT = 0.5  # higher sharpens the mask of moving cells, at the expense of the forecast itself
_SEARCH_WEIGHT = 0.5  # of each level of a search, beside the final shift


class PhasePyramid(Streaming[Stream]):
    """Holds the weights that `pyramid.Pyramid` forecasts with."""

    kind = KIND
    context = Pyramid.context
    settings_type = PyramidSettings
    settings: PyramidSettings
    finds_fields = True
    """Whether a sequence that turns out to be a field is forecast as one."""

    def __init__(self, settings: PyramidSettings) -> None:
        super().__init__()
        self.settings, self._step = settings, step
        for name, layer in layers(settings).items():
            owner: nn.Module = self
            for part in name.split("."):
                if not hasattr(owner, part):
                    owner.add_module(part, nn.Module())
                owner = getattr(owner, part)
            for part, values in layer.initial(name, torch.randn).items():
                setattr(owner, part.rpartition(".")[2], nn.Parameter(values))

    @property
    def pyramid(self) -> Pyramid:
        return Pyramid(
            Weights(self.settings, dict(self.named_parameters())), self._step, finds_fields=self.finds_fields
        )

    def migrated(self, tensors: dict[str, Tensor], version: int) -> dict[str, Tensor]:
        return migrated(tensors, version)

    def plain_weights(self) -> Weights | None:
        """Return a copy for NumPy arrays, unless this is compiled, off the CPU, or of a subclass."""
        tensors = self.state_dict()
        if (
            type(self) is not PhasePyramid
            or self._step is not step
            or not self.finds_fields
            or not all(x.is_cpu for x in tensors.values())
        ):
            return None
        return Weights(self.settings, {name: x.float().numpy().copy() for name, x in tensors.items()})

    def observe(self, state: Stream | None, frame: Frame, elapsed: float = 1.0) -> Stream:
        return self.pyramid.observe(state, frame, elapsed)

    def observe_with_gaps(self, state: Stream | None, frame: Frame, gaps: Tensor, elapsed: float) -> Stream:
        return self.pyramid.observe_with_gaps(state, frame, gaps, elapsed)

    def predict(self, state: Stream, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        return self.pyramid.predict(state, leads, sharp=sharp)

    def valid(self, state: Stream, leads: Sequence[float]) -> Iterator[Tensor]:
        return self.pyramid.valid(state, leads)

    def uncertainty(self, state: Stream, leads: Sequence[float]) -> Iterator[Tensor]:
        return self.pyramid.uncertainty(state, leads)

    def travel(self, state: Stream, leads: Sequence[float]) -> Iterator[tuple[Tensor, int]]:
        return self.pyramid.travel(state, leads)

    def motion(self, state: Stream) -> MotionField:
        return MotionField(*self.pyramid.motion(state))

    def compiled(self, backend: str = "inductor") -> Self:
        """Each frame shape, batch size and dtype is a graph; uneven times and gaps are not.

        Past PyTorch's limit on graphs the step runs uncompiled; `fullgraph` would make that an error.
        """
        twin = copy.copy(self)
        twin._step = partial(_uniformly, torch.compile(step, backend=backend, dynamic=False))
        return twin

    def crop_size(self, size: tuple[int, ...]) -> int:
        scale = self.settings.scale(size)
        return (_CROP_CELLS if scale <= 2 else _CROP_CELLS * 3 // 4) * CELL * scale

    def begin(self, frame: Frame, size: tuple[int, ...]) -> Stream:
        return self.pyramid.begin(frame, None, self.settings.scale(size))

    def guidance(self, state: Stream, shift: Tensor) -> Tensor:
        """Return a loss on the flow, on each level of a search for it, and on the mask of moving cells."""
        inner, scale = state.state, state.state.picture.scale
        known = shift[:, 0, 0, 0].isfinite() & ~(inner.cuts.afresh | inner.cuts.repeated).flatten()
        shift = shift.nan_to_num()
        moving = shrink((squared_length(shift) > _MOVING**2).float(), scale)
        loss = F.binary_cross_entropy_with_logits(
            inner.trajectory.moving, shrink(moving, CELL), reduction="none"
        )

        # Motion matters where there is texture to move, and small objects must not drown in their background.
        later = inner.pair[:, 1:].detach()
        weight = ((later - smooth(later)).abs() + 0.01).sqrt() * (1 + 2 * moving)
        sums = shrink(weighted(shrink(shift, scale) / scale, weight), CELL // 2)
        loss = _MASK_WEIGHT * loss.mean((1, 2, 3)) + _distance(inner.shift, sums, 1)
        # Whether later frames are searched depends on the rest of the batch, and on the device.
        say = _SEARCH_WEIGHT * torch.where(inner.history.has_past.flatten(), 0.1, 1.0)
        for level, measured in enumerate(state.searched):
            loss = loss + say * _distance(measured, sums, 2**level)
            sums = shrink(sums, 2)
        return loss * known


def _distance(measured: Tensor, sums: Tensor, pixel: int) -> Tensor:
    """Return a mean distance to the truth that keeps rewarding precision and forgives outliers."""
    truth, weight = normalised(sums) / pixel, sums[:, 2:]
    error = (squared_length(enlarge(measured, 2, truth.shape) - truth) + 1e-4) ** 0.3
    return (error * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3))


def _uniformly(
    graph: Callable[..., Any], weights: Weights, state: State, picture: Picture, elapsed: Any
) -> Any:
    """Call a compiled step in one form, so that one graph serves frames with gaps or none, at any spacing."""
    earlier, later = (x._replace(whole=x.whole_cells()) for x in (state.picture, picture))
    arguments = state._replace(picture=earlier), later, torch.zeros_like(state.history.age) + elapsed
    # `contiguous` alone leaves any strides on axes of length 1.
    return graph(weights, *tree_map(lambda x: x.contiguous().view(-1).view(x.shape), arguments))
