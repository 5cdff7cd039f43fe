"""The replay buffer of tracks. Finding one costs as much as learning from it hundreds of times."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from phasecast.errors import InputError
from phasecast.objects.video import Film
from phasecast.ops.arrays import tree_map
from phasecast.papers.moving_mnist.sprites import Cutout, find_collage
from phasecast.papers.moving_mnist.transition_model import Tracks, Trajectory

_CAPACITY = 2**18  # tracks; past it, the oldest are forgotten
_PATIENCE = 64  # sequences that may come without a track before the first one
_MISREAD = 1e-7  # the likelihood of a track that no rule explains
_TRUNCATED = 0.3  # the share of samples that start later than their track, for variety
_LATE_BIAS = 0.6  # below 1, it favours steps with a long past, from which forecasts are mostly made


def tracks_of(cutouts: Sequence[Cutout]) -> Tracks:
    positions = np.stack([cutout.track for cutout in cutouts])
    outlines, anchors = np.stack([x.outline for x in cutouts]), np.stack([x.anchor for x in cutouts])
    outlines = outlines - np.expand_dims(anchors, -1)
    mirrored = torch.zeros(len(cutouts), dtype=torch.bool)
    return Tracks(torch.from_numpy(positions).float(), torch.from_numpy(outlines).float(), mirrored)


def with_rule(tracks: Tracks, memory: int) -> Tracks:
    """Mark one sequence's tracks as mirrored if the sub-pixel filter finds that they fit that rule better."""
    evidence = tracks.under_both_rules().latest(memory).belief.evidence()
    stopped, mirrored = (evidence[1:].unflatten(2, (2, -1)) + _MISREAD).log().sum((1, 3)).amax(0)
    return tracks._replace(mirrored=tracks.mirrored | (mirrored > stopped))


class ReplayBuffer:
    """Each sequence is searched once, and its tracks are cut to `memory` steps and the one that follows."""

    def __init__(self, memory: int, reach: int) -> None:
        self._memory, self._reach = memory, reach
        self._held_out: dict[int, Tracks | None] = {}
        self._known: set[int] = set()
        self._size: tuple[int, ...] | None = None
        self._tracks: Tracks | None = None
        self._offered = self._count = 0

    def add(self, clips: np.ndarray) -> None:
        """Keep the tracks of sequences `(count, time, y, x, channel)`."""
        size = clips.shape[3:1:-1]
        self._size = self._size or size
        if size != self._size:
            raise InputError(
                "the frames are {}x{} in one source and {}x{} in another; ".format(*self._size, *size)
                + "an arena has one size, so train a model for each"
            )
        for clip in clips:
            if (key := hash(clip.tobytes())) not in self._known and (tracks := self._found(clip)):
                self._keep(tracks)
            self._known.add(key)
        self._offered += len(clips)
        if self._offered >= _PATIENCE and not self._count:
            raise InputError(
                f"none of {self._offered} sequences shows rigid sprites on a plain ground that move up to "
                f"{self._reach} pixels a frame; for faster ones use --set reach=N, or train another model"
            )

    def sample(self, count: int, rng: Generator) -> tuple[Trajectory, Tensor] | None:
        """Return random moments of the tracks that are kept, each with the step that followed."""
        if self._tracks is None:
            return None
        rows = torch.from_numpy(rng.integers(min(self._count, _CAPACITY), size=count))
        tracks = tree_map(lambda part: part[rows], self._tracks)
        early, kept, forgets = torch.from_numpy(rng.random((3, count)))
        steps = tracks.positions[:, 0].isfinite().sum(-1) - 1
        trajectory, step = tracks.at(
            self._memory - ((1 - early**_LATE_BIAS) * (steps - 1e-6)).long(), self._memory
        )
        ages = torch.where(forgets < _TRUNCATED, 1 + kept * self._memory, math.inf)
        trajectory.steps.masked_fill_(torch.arange(self._memory) >= ages[:, None, None], math.nan)
        return trajectory, step

    def validation_batch(self, clips: np.ndarray) -> tuple[Trajectory, Tensor] | None:
        """Return every moment of sequences that are not to be learned from."""
        found = []
        for clip in clips:
            if (key := hash(clip.tobytes())) not in self._held_out:
                self._held_out[key] = self._found(clip)
            found.append(self._held_out[key])
        if not (parts := [tracks for tracks in found if tracks]):
            return None
        return Tracks(*map(torch.cat, zip(*parts, strict=True))).moments(self._memory)

    def _found(self, clip: np.ndarray) -> Tracks | None:
        collage = find_collage(Film(clip, np.arange(1.0 - len(clip), 1)), self._reach)
        return with_rule(tracks_of(collage.cutouts), self._memory) if collage else None

    def _keep(self, tracks: Tracks) -> None:
        length, frames = self._memory + 2, tracks.positions.shape[-1]
        if self._tracks is None:
            self._tracks = Tracks(
                torch.empty(_CAPACITY, 2, length), torch.empty(_CAPACITY, 2, 3), torch.empty(_CAPACITY).bool()
            )
        padded = torch.nn.functional.pad(tracks.positions, (length, 0), value=math.nan)
        for end in range(frames, 1, 1 - length):
            rows = (self._count + torch.arange(len(padded))) % _CAPACITY
            self._tracks.positions[rows] = padded[..., end : end + length]
            self._tracks.outlines[rows], self._tracks.mirrored[rows] = tracks.outlines, tracks.mirrored
            self._count += len(rows)
