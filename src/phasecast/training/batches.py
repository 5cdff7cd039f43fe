"""Batches of crops and generated scenes. Each depends on the seed and its own number alone."""

import math
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from phasecast.datasets import generate_scene
from phasecast.training.crops import random_crop

OBSERVED = 9
"""The most frames of a batch that the model is shown. The rest are only ever forecast."""
_LONGEST = 21
_FUTURE = 5  # frames that follow the last one observed, at the least
# That augmented crops stand for, in turn. The largest cost the most and differ the least.
_FRAME_SIZES: list[tuple[int, ...]] = [
    size for large in ((720, 1280), (1080, 1920)) for size in ((288, 352), (360, 640), large, (360, 640))
]
_REUSE = 4  # times that a scene is seen, turned differently, since drawing one takes time too
_POOL = 3  # batches' worth of recent scenes that a batch draws on
_LANES = 16  # take the batches in turn, each with scenes of its own, so that so many processes can share them

Sample = tuple[Tensor, Tensor]
"""One clip of a batch: its frames and its shifts."""


class Batch(NamedTuple):
    frames: Tensor
    """`(time, clip, 1, side, side)`, from 0 to 255."""
    shifts: Tensor
    """`(observed, clip, 2, side, side)`: the true motion of the frames to observe, or NaN."""
    size: tuple[int, ...]
    """The size of the frames that these crops stand for."""

    def to(self, device: torch.device) -> "Batch":
        """Return it there, in float32."""
        frames, shifts = (x.to(device, non_blocking=True).float() for x in (self.frames, self.shifts))
        return Batch(frames, shifts, tuple(self.size))


class Batches(Dataset[Batch]):
    """An endless, indexable supply. `scenes` is the share of the clips that are generated.

    Of those that are `held_out`, half are of a kind that training never sees.
    """

    def __init__(
        self,
        runs: Sequence[np.ndarray],
        crop_size: Callable[[tuple[int, ...]], int],
        *,
        clips: int,
        scenes: float,
        augment: bool,
        seed: int,
        held_out: bool = False,
    ) -> None:
        self._clips, self._held_out = clips, held_out
        self._runs, self._crop_size, self._scenes, self._seed = runs, crop_size, scenes, seed
        self._augment = augment or not runs
        self._length = min([_LONGEST, *map(len, runs)])
        self._observed = min(OBSERVED, self._length - _FUTURE)
        self._photos = [run[int(t)] for run in runs for t in np.linspace(0, len(run) - 1, 12)]
        self._pool = math.ceil(_POOL * clips * scenes)
        self._lanes = [lru_cache(self._pool + clips)(self._generate) for _ in range(_LANES)]

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self._seed, number])
        runs: Sequence[np.ndarray] = self._runs
        if self._augment:
            size: tuple[int, ...] = _FRAME_SIZES[number % len(_FRAME_SIZES)]
            side = self._crop_size(size)
        else:
            size = runs[int(rng.integers(len(runs)))].shape[1:]
            runs = [run for run in runs if run.shape[1:] == size]
            side = min(self._crop_size(size), *size) // 2 * 2
        clips = [self._clip(rng, runs, side, number) for _ in range(self._clips)]
        frames, shifts = (torch.stack(part, 1) for part in zip(*clips, strict=True))
        return Batch(frames[:, :, None], shifts, size)

    def prefetched(self, numbers: range, device: torch.device) -> Iterator[Batch]:
        """Yield those batches. For a GPU, other processes make them meanwhile."""
        spare = device.type == "cuda" and "fork" in multiprocessing.get_all_start_methods()
        if not spare:
            return (self[number].to(device) for number in numbers)
        workers = min(_LANES, len(numbers), 2 ** int(math.log2(os.cpu_count() or 1)))
        options: dict[str, Any] = {
            "pin_memory": True,
            "prefetch_factor": 1,
            "multiprocessing_context": "fork",
        }
        threads = cv2.getNumThreads()
        cv2.setNumThreads(0)  # a forked process would wait for OpenCV's threads, which it does not have
        try:
            loader = DataLoader(self, None, sampler=numbers, num_workers=workers, **options)
            return (Batch(*batch).to(device) for batch in iter(loader))
        finally:
            cv2.setNumThreads(threads)

    def _clip(self, rng: Generator, runs: Sequence[np.ndarray], side: int, number: int) -> Sample:
        if rng.random() < self._scenes:
            turn, lane = divmod(number, _LANES)
            index = int(turn * self._clips * self._scenes / _REUSE + rng.integers(self._pool))
            return _random_flip(rng, *self._lanes[lane](index * _LANES + lane, side))
        frames = torch.from_numpy(
            random_crop(rng, runs, self._length, (side, side), augment=self._augment).copy()
        )
        frames = frames.half() if frames.is_floating_point() else frames  # less to pass between processes
        unknown = torch.full((self._observed, 2, side, side), torch.nan, dtype=torch.float16)
        return _random_flip(rng, frames, unknown) if self._augment else (frames, unknown)

    def _generate(self, index: int, side: int) -> Sample:
        frames, shifts = generate_scene(
            self._seed + side,
            index,
            size=side,
            frames=self._length,
            photos=self._photos,
            held_out=self._held_out and index // _LANES % 2 == 0,
        )
        return torch.from_numpy(frames), torch.from_numpy(shifts[: self._observed]).half().permute(
            0, 3, 1, 2
        ).contiguous()


def _random_flip(rng: Generator, frames: Tensor, shifts: Tensor) -> Sample:
    """Apply one of the square's eight symmetries."""
    if rng.random() < 0.5:
        frames, shifts = frames.mT, shifts.flip(1).mT
    signs = rng.choice([-1, 1], 2).tolist()
    axes = [axis for axis, sign in zip((-1, -2), signs, strict=True) if sign < 0]
    return frames.flip(axes), shifts.flip(axes) * shifts.new_tensor(signs)[:, None, None]
