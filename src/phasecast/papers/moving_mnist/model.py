"""Sprites, carried on by a network that has learned their arena, and drawn wherever they may be."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from phasecast.objects.video import Film
from phasecast.ops import to_bytes
from phasecast.papers.moving_mnist.rendering import Whereabouts, expected_frame
from phasecast.papers.moving_mnist.replay_buffer import Logbook, tracks_of
from phasecast.papers.moving_mnist.sprites import Collage, find_collage
from phasecast.papers.moving_mnist.transition_model import Fan, Start, StepNetwork
from phasecast.papers.relational import Window
from phasecast.papers.relational.base import RelationalSettings
from phasecast.predictor import Clips, Frame, MotionField, Predictor, Unrolled, valid_everywhere
from phasecast.settings import check_settings

_LESSONS = 512  # moments of tracks in an update
_PUNCTUAL = 0.05  # of a step; the network counts in frames, so a clip with more jitter is not for it
_FARTHEST = 200  # steps that are followed; later leads get the frame of this one


@dataclass(frozen=True)
class ArenaSettings:
    hidden: int = 160
    depth: int = 4
    memory: int = 18
    """The past steps that the network reads, its own forecasts among them."""
    reach: int = 8
    """The longest step that is looked for, in pixels on each axis. The search grows with its square."""

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 513), depth=range(1, 9), memory=range(3, 65), reach=range(1, 33))


class Play(NamedTuple):
    """One clip that shows the arena."""

    film: Film
    collage: Collage
    start: Start


class SpritePredictor(Unrolled[Window]):
    """A clip that does not look like the arena is forecast by the `fallback`, whose state this shares.

    Sprites are found on the host, and pass no gradients to the frames.
    """

    kind = "arena"
    settings_type = ArenaSettings
    settings: ArenaSettings
    context = RelationalSettings.context
    learning_rate = 4e-3
    batch_size = 2
    crop = 2**16  # the walls are the point, so clips are taken whole

    def __init__(self, settings: ArenaSettings) -> None:
        super().__init__()
        self.settings = settings
        self.network = StepNetwork(settings.hidden, settings.depth, settings.memory, settings.reach)
        self._logbook = Logbook(settings.memory, settings.reach)

    @abstractmethod
    def fallback(self, device: torch.device) -> Predictor:
        """Return the model that forecasts every other clip."""

    def observe(self, state: Window | None, frame: Frame, elapsed: float = 1.0) -> Window:
        return self.fallback(frame.device).observe(state, frame, elapsed)

    def predict(self, state: Window, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        newest = state.frames[-1]
        clips = [
            self._frames(part, leads, sharp, newest)
            if isinstance(part, Play)
            else self.fallback(newest.device).predict(part, leads, sharp=sharp)
            for part in state.analysed(self._parts)
        ]
        return map(torch.cat, zip(*clips, strict=True))

    def valid(self, state: Window, leads: Sequence[float]) -> Iterator[Tensor]:
        newest = state.frames[-1]
        clips = [
            valid_everywhere(newest[:1], leads)
            if isinstance(part, Play)
            else self.fallback(newest.device).valid(part, leads)
            for part in state.analysed(self._parts)
        ]
        return map(torch.cat, zip(*clips, strict=True))

    def motion(self, state: Window) -> MotionField:
        device = state.frames[-1].device
        fields = [
            _motion(part, device) if isinstance(part, Play) else self.fallback(device).motion(part)
            for part in state.analysed(self._parts)
        ]
        return MotionField(*map(torch.cat, zip(*fields, strict=True)))

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        """Return the surprise at each next step, on the tracks of this batch and of earlier ones."""
        clips, size = torch.cat([past, future], 1).movedim(2, -1).numpy(force=True), self.network.size
        if self.training:
            self._logbook.enter(clips)
            size.copy_(torch.tensor(clips.shape[3:1:-1]))
        found = self._logbook.lessons(_LESSONS, rng) if self.training else self._logbook.examination(clips)
        if found is None:  # as surprised as a blind guess, with nothing to learn
            weights = torch.stack([weight.sum() for weight in self.parameters()])
            return math.log(2 * self.settings.reach + 1) + 0 * weights.sum()
        return self.network.loss(found[0].to(size.device), found[1].to(size.device))

    def _parts(self, state: Window) -> list[Play | Window]:
        clips = [
            Window(frames, state.times) for frames in zip(*(f.split(1) for f in state.frames), strict=True)
        ]
        return [self._play(clip) or clip for clip in clips]

    def _play(self, clip: Window) -> Play | None:
        size, times = self.network.size, np.array(clip.times)
        evenly = len(times) > 1 and np.allclose(np.diff(times), 1, atol=_PUNCTUAL)
        if not evenly or [*clip.frames[0].shape[:1:-1]] != size.tolist():
            return None
        film = Film(torch.cat(clip.frames).movedim(1, -1).numpy(force=True), times)
        collage = find_collage(film, self.settings.reach)
        if not collage or not any(np.diff(cutout.corners).any() for cutout in collage.cutouts):
            return None
        rivals = [
            (index, *reading) for index, own in enumerate(collage.cutouts) for reading in own.readings()
        ]
        owners, cutouts, odds = zip(*rivals, strict=True)
        tracks = tracks_of(cutouts).to(size.device)
        start = self.network.start(tracks, size.new_tensor(owners).long(), size.new_tensor(odds))
        return start and Play(film, collage, start)

    def _frames(self, play: Play, leads: Sequence[float], sharp: float, like: Frame) -> Iterator[Frame]:
        coming, fans = self.network.fans(play.start), list[Fan]()
        for lead in (min(lead, _FARTHEST) for lead in leads):
            steps = max(1, math.ceil(lead))
            fans.extend(islice(coming, max(0, steps - len(fans))))
            frame = torch.from_numpy(_drawn(play, fans[steps - 1], steps - lead, sharp)).movedim(-1, 0)[None]
            yield (to_bytes(frame.contiguous()) if like.dtype == torch.uint8 else frame).to(like.device)


def _drawn(play: Play, fan: Fan, early: float, sharp: float) -> np.ndarray:
    """Return the frame that comes the share `early` of a step before the fan's."""
    owners, places, odds = (x.numpy(force=True) for x in (fan.owner, fan.corner - early * fan.step, fan.odds))
    sprites = []
    for index, cutout in enumerate(play.collage.cutouts):
        where = Whereabouts.of(places[owners == index], odds[owners == index])
        sprites.append((cutout.image, where.likeliest() if sharp >= 0.5 else where))
    return play.film.range.from_unit(play.collage.ground + expected_frame(sprites, play.film.shape))


def _motion(play: Play, device: torch.device) -> MotionField:
    """Give each pixel the last step of the sprite that shows there."""
    field, strongest = (np.zeros((*planes, *play.film.shape[:2]), np.float32) for planes in ((3,), ()))
    for cutout in play.collage.cutouts:
        (x, y), strength = cutout.corners[:, -1], np.abs(cutout.image).max(-1)
        box = np.s_[y : y + len(strength), x : x + strength.shape[1]]
        step = cutout.corners[:, -1] - cutout.corners[:, -2]
        field[:, *box][:, strength > strongest[box]] = np.append(step, 1)[:, None]
        strongest[box] = np.maximum(strongest[box], strength)
    return MotionField(*torch.from_numpy(field[None]).to(device).split([2, 1], 1))
