"""Ordinary frames, predicted as layers that move by their relations, with the phase pyramid behind them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from phasecast.objects.layer import Layer, Pose, Scene, composite, flatten, grid, tracks_of
from phasecast.objects.levels import FAINT
from phasecast.objects.video import Film, distance, grown
from phasecast.ops import to_bytes
from phasecast.ops.arrays import clamp
from phasecast.papers.relational import Related, Window
from phasecast.papers.relational.decomposition import find_scene, significant, sum_near
from phasecast.papers.relational.primitives import fit_line
from phasecast.predictor import Frame, MotionField, Predictor, valid_everywhere
from phasecast.pyramid import Pyramid

# A layer is drawn only if it is rigid and steady; the pyramid does better on anything else.
_RIGID = 0.25  # the share of the change round it that it may leave unexplained
_BETTER = 0.5  # the same as a share of the error of the pyramid's hindcast
_HINDCAST = 4  # its lead on drawn frames; on footage it is 1, since nothing there stays rigid for long
_STEADY = 0.5  # pixels that its track may stray from its primitive
_CONVINCING = 0.03  # the unexplained share of a whole scene, below which its layers need no more proof
_LEFT_OVER = 0.03  # of the change; if less remains without the layers, the rest is held still
_MISSED = 0.25  # of its contrast that drawing a lost layer may add to the error, or it is gone and not hidden
_MOST_GROWTH = 1.5  # the log of the scale at which a layer stops growing or shrinking


class Stage(NamedTuple):
    """One clip: the `layers` that are drawn, and the pyramid's state on the `rest`, if that moves."""

    film: Film
    layers: list[Layer]
    newest: Tensor
    """The newest frame without the layers."""
    rest: Any


class LayeredPredictor(Related):
    """The three parts are methods: `layers` finds, `places` carries on, and `predict` composites.

    The checkpoint holds the dynamics alone. The pyramid is the `fallback`. Gradients reach the frames
    through what the layers leave, and not through the layers.
    """

    kind = "objects"

    @abstractmethod
    def fallback(self, device: torch.device) -> Predictor:
        """Return the model that forecasts what the layers leave."""

    @abstractmethod
    def pyramid(self) -> Pyramid:
        """Return the pyramid for arrays, whose flow and background the tracker reads."""

    def tracks(self, clip: np.ndarray) -> np.ndarray:
        scene, _ = find_scene(self.pyramid(), Film.without_glare(clip, np.arange(1.0 - len(clip), 1)))
        return tracks_of(scene.layers, len(clip))

    def layers(self, film: Film, rival: Callable[[], np.ndarray]) -> Scene:
        """Return the ground, and the layers that are rigid and steady enough to be drawn.

        `rival` returns the errors of the pyramid's own forecast of the newest frame, which takes time.
        """
        scene, account = find_scene(self.pyramid(), film)
        layers = self._present(scene, film)
        if layers:
            misfits = self.dynamics.relate(tracks_of(layers, len(film)), film.times).links.misfit
            layers = [layer for layer, misfit in zip(layers, misfits, strict=True) if misfit < _STEADY]
        if account.unexplained < _CONVINCING or not layers:
            return Scene(scene.ground, layers)
        errors, changes = np.array([account.near(layer) for layer in layers]).T
        bars = _RIGID * changes
        if len(film) > 2:
            missed = rival()
            bars = np.minimum(bars, [_BETTER * sum_near(layer, len(film) - 1, missed) for layer in layers])
        return Scene(scene.ground, list(compress(layers, errors < bars)))

    def _present(self, scene: Scene, film: Film) -> list[Layer]:
        """Return the layers in the newest frame, and those lately lost that it may hide."""
        layers = [layer for layer in scene.layers if len(film) - 3 <= layer.seen[-1]]
        if all(np.isfinite(layer.track[-1]) for layer in layers):
            return layers
        places = self.places(layers, film, np.zeros(1))[:, 0]
        return [
            layer
            for layer, place in zip(layers, places, strict=True)
            if np.isfinite(layer.track[-1]) or not _vanished(layer, place, scene, film)
        ]

    def places(self, layers: list[Layer], film: Film, leads: np.ndarray) -> np.ndarray:
        """Return each layer's position `(layer, lead)`."""
        return self.dynamics.relate(tracks_of(layers, len(film)), film.times).at(leads)

    def predict(self, state: Window, leads: Sequence[float], *, sharp: float = 0.0) -> Iterator[Frame]:
        clips = [self._frames(stage, leads, sharp) for stage in state.analysed(self._stages)]
        return map(torch.cat, zip(*clips, strict=True))

    def valid(self, state: Window, leads: Sequence[float]) -> Iterator[Tensor]:
        clips = [self._valid(stage, leads) for stage in state.analysed(self._stages)]
        return map(torch.cat, zip(*clips, strict=True))

    def motion(self, state: Window) -> MotionField:
        fields = [self._motion(stage) for stage in state.analysed(self._stages)]
        return MotionField(*map(torch.cat, zip(*fields, strict=True)))

    def _stages(self, state: Window) -> list[Stage]:
        return [self._stage(clip, np.array(state.times)) for clip in torch.stack(state.frames, 1)]

    def _stage(self, clip: Tensor, times: np.ndarray) -> Stage:
        film = Film.without_glare(clip.movedim(1, -1).numpy(force=True), times)
        pyramid = self.fallback(clip.device)
        whole = cache(lambda: _watched(pyramid, clip, film))
        scene = self.layers(film, lambda: _hindcast(pyramid, film, whole()[0]))
        if not scene.layers:
            return Stage(film, [], clip[-1:], whole()[1] if (clip != clip[-1]).any() else None)
        covered = np.stack([_covered(scene, time) for time in range(len(film))])
        ground = _as_frames(film.range.from_unit(scene.ground)[None], clip)
        rest = torch.where(torch.from_numpy(covered[:, None]).to(clip.device), ground, clip)
        frames, erased = film[:], film.range.to_unit(rest.movedim(1, -1).numpy(force=True))
        left, change = (significant(each[1:], each[:-1], film).sum() for each in (erased, frames))
        # The pyramid would pass over a flat frame, and bring back what has vanished from it.
        moves = left > _LEFT_OVER * change and np.ptp(erased[-1], axis=(0, 1)).max() > film.threshold
        return Stage(film, scene.layers, rest[-1:], _watched(pyramid, rest, film)[1] if moves else None)

    def _poses(self, stage: Stage, leads: Sequence[float]) -> Iterator[list[Pose]]:
        """Yield the layers' poses at each lead. Turning and growth go on at their mean rates."""
        twists = fit_line(np.stack([layer.twists for layer in stage.layers]), stage.film.times).at(
            np.array(leads)
        )
        twists.real = twists.real.clip(-_MOST_GROWTH, _MOST_GROWTH)
        places = self.places(stage.layers, stage.film, np.array(leads))
        return (list(map(Pose, *columns)) for columns in zip(places.T, twists.T, strict=True))

    def _frames(self, stage: Stage, leads: Sequence[float], sharp: float) -> Iterator[Frame]:
        behind: Iterator[Frame] = (stage.newest for _ in leads)
        if stage.rest is not None:
            behind = self.fallback(stage.newest.device).predict(stage.rest, leads, sharp=sharp)
        if not stage.layers:
            yield from behind
            return
        film, sprites = stage.film, [layer.sprite for layer in stage.layers]
        for frame, poses in zip(behind, self._poses(stage, leads), strict=True):
            front = torch.from_numpy(flatten(zip(sprites, poses, strict=True), film.shape)).to(frame.device)
            colour, alpha = front.movedim(-1, 0).split([film.shape[2], 1])
            drawn = film.range.span * colour + alpha * film.range.low + (1 - alpha) * frame
            own = frame.detach().float()  # a hot pixel lies outside the film's range, and stays
            drawn = clamp(drawn, own.clamp(max=film.range.low), own.clamp(min=film.range.high))
            yield to_bytes(drawn.contiguous()) if frame.dtype == torch.uint8 else drawn

    def _valid(self, stage: Stage, leads: Sequence[float]) -> Iterator[Tensor]:
        if stage.rest is None:
            return valid_everywhere(stage.newest, leads)
        return self.fallback(stage.newest.device).valid(stage.rest, leads)

    def _motion(self, stage: Stage) -> MotionField:
        field = (
            MotionField.none(stage.newest)
            if stage.rest is None
            else self.fallback(stage.newest.device).motion(stage.rest)
        )
        if not stage.layers:
            return field
        both = torch.cat(field, 1)[0].movedim(0, -1).numpy(force=True)
        for layer, before, now in reversed([*zip(stage.layers, *self._poses(stage, [-1, 0]), strict=True)]):
            there, image = layer.sprite.placed(now, stage.film.shape, order=1)
            shift, shown = grid(there) - before.apply(now.undo(grid(there))), image[..., -1] > 0.05
            both[there][shown] = np.stack([shift.real, shift.imag, np.ones(shift.shape)], -1)[shown]
        return MotionField(*_as_frames(both[None], field.shift).split([2, 1], 1))


def _watched(pyramid: Predictor, clip: Tensor, film: Film) -> tuple[Any, Any]:
    """Return the pyramid's states at the frame that a hindcast starts from, and at the newest."""
    earlier = state = None
    for index, elapsed in enumerate(np.diff(film.times, prepend=film.times[0] - 1).tolist()):
        state = pyramid.observe(state, clip[index, None], elapsed)
        earlier = state if index == _hindcast_start(film) else earlier
    return earlier, state


def _hindcast_start(film: Film) -> int:
    return max(1, len(film) - 1 - (1 if film.is_footage else _HINDCAST))


def _hindcast(pyramid: Predictor, film: Film, earlier: Any) -> np.ndarray:
    (frame,) = pyramid.predict(earlier, [-float(film.times[_hindcast_start(film)])])
    return significant(film.range.to_unit(frame[0].movedim(0, -1).numpy(force=True)), film[-1], film)


def _vanished(layer: Layer, place: complex, scene: Scene, film: Film) -> bool:
    """Tell whether the newest frame shows bare ground where a layer should be."""
    others = Scene.posed(scene.layers, len(film) - 1)
    own = [(layer.sprite, Pose(place, layer.twists[layer.seen[-1]]))]
    pairs = (others + own, film[-1]), (others, film[-1]), (own, scene.ground)
    with_it, without, contrast = (
        np.square(distance(composite(scene.ground, posed), image)).sum() for posed, image in pairs
    )
    return bool(with_it - without > _MISSED * contrast)


def _covered(scene: Scene, time: int) -> np.ndarray:
    return grown(flatten(Scene.posed(scene.layers, time), scene.ground.shape)[..., -1] > FAINT, 2)


def _as_frames(images: np.ndarray, like: Tensor) -> Frame:
    """Return float32 `(count, y, x, channel)` as frames of the dtype and on the device of others."""
    frames = torch.from_numpy(images).movedim(-1, 1).to(like.device)
    return to_bytes(frames.contiguous()) if like.dtype == torch.uint8 else frames
