"""A loss and its gradients as CUDA graphs. Launching thousands of small kernels one by one starves a GPU."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from phasecast.ops.arrays import tree_map


class Replayed(nn.Module):
    """Wraps a module whose first result is a loss, and records a graph for each form of its arguments."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module, self._pool = module, torch.cuda.graph_pool_handle()
        self._recordings: dict[str, _Recording] = {}

    def forward(self, *arguments: Any) -> tuple[Any, ...]:
        form = repr(tree_map(lambda x: (x.shape, x.dtype), arguments))
        if form not in self._recordings:
            self._recordings[form] = _Recording.of(self._differentiated, arguments, self._pool)
        gradients, loss, *others = self._recordings[form].replay(arguments)
        return _WithGradients.apply(loss, gradients, *self.parameters()), *others

    def _differentiated(self, *arguments: Any) -> tuple[Any, ...]:
        # Stand-ins, since autograd ties the weights themselves to the stream that first used them.
        weights = {name: x.detach().requires_grad_() for name, x in self.module.named_parameters()}
        results = torch.func.functional_call(self.module, weights, arguments)
        gradients = torch.autograd.grad(results[0], list(weights.values()), materialize_grads=True)
        return tree_map(Tensor.detach, (gradients, *results))


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    arguments: Any
    results: Any

    @classmethod
    def of(cls, function: Callable[..., Any], arguments: Any, pool: Any) -> "_Recording":
        graph, arguments = torch.cuda.CUDAGraph(), tree_map(_copy, arguments)
        function(*arguments)  # makes the constants, which a graph cannot bring from the host
        with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):
            return cls(graph, arguments, function(*arguments))

    def replay(self, arguments: Any) -> Any:
        tree_map(Tensor.copy_, self.arguments, arguments)
        self.graph.replay()
        return tree_map(_copy, self.results)  # the graphs share their memory


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known already."""

    @staticmethod
    def forward(context: Any, loss: Tensor, gradients: tuple[Tensor, ...], *_: Tensor) -> Tensor:
        context.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *torch._foreach_mul(context.gradients, outer[0])


def _copy(tensor: Tensor) -> Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)
