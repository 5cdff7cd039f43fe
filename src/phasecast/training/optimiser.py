"""Muon for the hidden layers' matrices and AdamW for the rest, on one schedule."""

import torch
from torch import Tensor, nn

from phasecast.training.muon import Muon

_WARM_UP = 0.02  # of the budget
_DECAY = 0.7  # of the budget, at its end, over which the rate falls to nothing
_LONGEST_GRADIENT = 1.0
_LARGEST_MATRIX = 2**20  # entries; to orthogonalise a larger one costs more than a step


class Optimiser:
    def __init__(self, model: nn.Module, rate: float) -> None:
        self._rate, self._parameters = rate, list(model.parameters())
        named = dict(model.named_parameters())
        matrices = [named.pop(name) for name in list(named) if _orthogonalised(name, named[name])]
        self._parts: list[torch.optim.Optimizer] = []
        if matrices:
            self._parts.append(Muon(matrices, rate))
        if named:
            self._parts.append(
                torch.optim.AdamW(named.values(), rate, (0.9, 0.99), weight_decay=0.0, fused=True)
            )

    def schedule(self, done: float) -> None:
        """Set the rate for a share of the budget that is spent."""
        for part in self._parts:
            part.param_groups[0]["lr"] = self._rate * min(0.1 + done / _WARM_UP, 1, (1 - done) / _DECAY)

    def descend(self, loss: Tensor) -> None:
        """Take one step, unless the gradient is not finite."""
        loss.backward()
        finite = nn.utils.clip_grad_norm_(self._parameters, _LONGEST_GRADIENT).isfinite()
        for part in self._parts:
            if finite:
                part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        """Return the running moments by name, for `restore`."""
        return {
            f"{number}/{index}/{name}": value
            for number, part in enumerate(self._parts)
            for index, moments in part.state_dict()["state"].items()
            for name, value in moments.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self._parts]
        for key, value in tensors.items():
            number, index, name = key.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[name] = value
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _orthogonalised(name: str, parameter: Tensor) -> bool:
    return name.endswith("weight") and parameter.ndim == 2 and parameter.numel() <= _LARGEST_MATRIX
