"""The convolutional LSTM (Shi et al. 2015), without peepholes."""

import torch
from torch import Tensor, nn

from phasecast.papers.layers import Conv

Memory = tuple[Tensor, Tensor]
"""An LSTM's output and its cell."""


class ConvLSTM(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.seen, self.remembered = Conv(inputs, 4 * width), Conv(width, 4 * width)

    def forward(self, features: Tensor, memory: Memory | None) -> Memory:
        gates = self.seen(features) + self.remembered(memory[0]) if memory else self.seen(features)
        input_gate, forget_gate, output_gate, candidate = gates.chunk(4, 1)
        cell = input_gate.sigmoid() * candidate.tanh()
        if memory:
            cell = torch.addcmul(cell, forget_gate.sigmoid(), memory[1])
        return output_gate.sigmoid() * cell.tanh(), cell
