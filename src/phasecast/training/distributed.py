"""Distributed data-parallel training, over this process alone or all that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import nn


class World(NamedTuple):
    rank: int
    size: int
    device: torch.device

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that validates, reports and writes files."""
        return self.rank == 0

    def wrap(self, module: nn.Module) -> nn.Module:
        return (
            nn.parallel.DistributedDataParallel(module, broadcast_buffers=False) if self.size > 1 else module
        )

    def broadcast(self, value: float) -> float:
        """Return rank 0's value, so that clocks that differ cannot make the processes part ways."""
        if self.size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        dist.broadcast(shared, 0)
        return shared.item()


@contextmanager
def process_group(device: torch.device) -> Iterator[World]:
    """Join the other processes, if `torchrun` started any. Each takes the GPU of its local rank."""
    ours = dist.is_torchelastic_launched() and not dist.is_initialized()
    if ours:
        if device.type == "cuda":
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(device)
        dist.init_process_group(dist.get_default_backend_for_device(device))
    try:
        yield (
            World(dist.get_rank(), dist.get_world_size(), device)
            if dist.is_initialized()
            else World(0, 1, device)
        )
    finally:
        if ours:
            dist.destroy_process_group()
