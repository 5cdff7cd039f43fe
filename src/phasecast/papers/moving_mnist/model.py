"""Sprites are tracked, propagated as particles by a learned transition model, and drawn in expectation."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from phasecast.objects.video import Film
from phasecast.ops import to_bytes
from phasecast.ops.arrays import tree_map
from phasecast.papers.moving_mnist.rendering import PositionDistribution, expected_frame
from phasecast.papers.moving_mnist.replay_buffer import ReplayBuffer, tracks_of
from phasecast.papers.moving_mnist.sprites import Collage, find_collage
from phasecast.papers.moving_mnist.transition_model import InitialParticles, Particles, TransitionModel
from phasecast.papers.relational import Window
from phasecast.papers.relational.base import RelationalSettings
from phasecast.predictor import Clips, Frame, MotionField, Predictor, Unrolled, valid_everywhere
from phasecast.settings import check_settings

_SAMPLES = 512  # moments of tracks in an update
_JITTER = 0.05  # of a step; the network counts in frames, so a clip with more jitter is not for it
_SUREST = 1.0  # of the odds on a rule while it learns, so that other walls can still overturn them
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


class SpriteScene(NamedTuple):
    """One clip that shows the arena."""

    film: Film
    collage: Collage
    start: InitialParticles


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
        self.network = TransitionModel(settings.hidden, settings.depth, settings.memory, settings.reach)
        self._replay = ReplayBuffer(settings.memory, settings.reach)

    def migrated(self, tensors: dict[str, Tensor], version: int) -> dict[str, Tensor]:
        """Format 1 knew only walls that stop. It keeps them, with no odds for a mirror."""
        if version > 1:
            return tensors
        priors = {
            name: tensors[name].repeat(2, 1) for name in ("network.prior.odds", "network.prior.rebounds")
        }
        embed = F.pad(tensors["network.embed.weight"], (0, 1))
        return tensors | priors | {"network.embed.weight": embed, "network.mirror_odds": torch.tensor(-25.0)}

    @abstractmethod
    def fallback(self, device: torch.device) -> Predictor:
        """Return the model that forecasts every other clip."""

    def observe(self, state: Window | None, frame: Frame, elapsed: float = 1.0) -> Window:
        return self.fallback(frame.device).observe(state, frame, elapsed)

    def predict(self, state: Window, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        newest = state.frames[-1]
        clips = [
            self._frames(part, leads, sharp, newest)
            if isinstance(part, SpriteScene)
            else self.fallback(newest.device).predict(part, leads, sharp=sharp)
            for part in state.analysed(self._parts)
        ]
        return map(torch.cat, zip(*clips, strict=True))

    def valid(self, state: Window, leads: Sequence[float]) -> Iterator[Tensor]:
        newest = state.frames[-1]
        clips = [
            valid_everywhere(newest[:1], leads)
            if isinstance(part, SpriteScene)
            else self.fallback(newest.device).valid(part, leads)
            for part in state.analysed(self._parts)
        ]
        return map(torch.cat, zip(*clips, strict=True))

    def motion(self, state: Window) -> MotionField:
        device = state.frames[-1].device
        fields = [
            _motion(part, device) if isinstance(part, SpriteScene) else self.fallback(device).motion(part)
            for part in state.analysed(self._parts)
        ]
        return MotionField(*map(torch.cat, zip(*fields, strict=True)))

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        """Return the negative log-likelihood of each next step, on this batch and on replayed tracks."""
        clips, size = torch.cat([past, future], 1).movedim(2, -1).numpy(force=True), self.network.size
        if self.training:
            self._replay.add(clips)
            self.network.mirror_odds.data.clamp_(-_SUREST, _SUREST)
            size.copy_(torch.tensor(clips.shape[3:1:-1]))
        found = self._replay.sample(_SAMPLES, rng) if self.training else self._replay.validation_batch(clips)
        if found is None:  # the loss of a blind guess, with nothing to learn
            weights = torch.stack([weight.sum() for weight in self.parameters()])
            return math.log(2 * self.settings.reach + 1) + 0 * weights.sum()
        return self.network.loss(*tree_map(lambda part: part.to(size.device), found))

    def _parts(self, state: Window) -> list[SpriteScene | Window]:
        clips = [
            Window(frames, state.times) for frames in zip(*(f.split(1) for f in state.frames), strict=True)
        ]
        return [self._scene(clip) or clip for clip in clips]

    def _scene(self, clip: Window) -> SpriteScene | None:
        size, times = self.network.size, np.array(clip.times)
        evenly = len(times) > 1 and np.allclose(np.diff(times), 1, atol=_JITTER)
        if not evenly or [*clip.frames[0].shape[:1:-1]] != size.tolist():
            return None
        film = Film(torch.cat(clip.frames).movedim(1, -1).numpy(force=True), times)
        collage = find_collage(film, self.settings.reach)
        if not collage or not any(np.diff(cutout.corners).any() for cutout in collage.cutouts):
            return None
        hypotheses = [
            (index, *reading) for index, own in enumerate(collage.cutouts) for reading in own.readings()
        ]
        owners, cutouts, probability = zip(*hypotheses, strict=True)
        tracks = tree_map(lambda part: part.to(size.device), tracks_of(cutouts))
        start = self.network.start(tracks, size.new_tensor(owners).long(), size.new_tensor(probability))
        return start and SpriteScene(film, collage, start)

    def _frames(
        self, scene: SpriteScene, leads: Sequence[float], sharp: float, like: Frame
    ) -> Iterator[Frame]:
        coming, by_step = self.network.propagate(scene.start), list[Particles]()
        for lead in (min(lead, _FARTHEST) for lead in leads):
            steps = max(1, math.ceil(lead))
            by_step.extend(islice(coming, max(0, steps - len(by_step))))
            drawn = _drawn(scene, by_step[steps - 1], steps - lead, sharp)
            frame = torch.from_numpy(drawn).movedim(-1, 0)[None]
            yield (to_bytes(frame.contiguous()) if like.dtype == torch.uint8 else frame).to(like.device)


def _drawn(scene: SpriteScene, particles: Particles, early: float, sharp: float) -> np.ndarray:
    """Return the frame that comes the share `early` of a step before the particles'."""
    owners, corners, steps, probability = (part.numpy(force=True) for part in particles)
    places = corners - early * steps
    sprites = []
    for index, cutout in enumerate(scene.collage.cutouts):
        where = PositionDistribution.of(places[owners == index], probability[owners == index])
        sprites.append((cutout.image, where.likeliest() if sharp >= 0.5 else where))
    return scene.film.range.from_unit(scene.collage.ground + expected_frame(sprites, scene.film.shape))


def _motion(scene: SpriteScene, device: torch.device) -> MotionField:
    """Give each pixel the last step of the sprite that shows there."""
    field, strongest = (np.zeros((*planes, *scene.film.shape[:2]), np.float32) for planes in ((3,), ()))
    for cutout in scene.collage.cutouts:
        (x, y), strength = cutout.corners[:, -1], np.abs(cutout.image).max(-1)
        box = np.s_[y : y + len(strength), x : x + strength.shape[1]]
        step = cutout.corners[:, -1] - cutout.corners[:, -2]
        before = strongest[box]
        field[:, *box][:, strength > before] = np.append(step, 1)[:, None]
        np.maximum(before, strength, out=before)
    return MotionField(*torch.from_numpy(field[None]).to(device).split([2, 1], 1))
