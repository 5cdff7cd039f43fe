"""`find_objects`: the things that move in a clip, their tracks, and who moves relative to whom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from phasecast.api.limits import check_result_size
from phasecast.api.loading import Model, place_model
from phasecast.api.objects_clip import WorkingClip
from phasecast.api.sequences import Frames
from phasecast.api.timing import Times, checked_count
from phasecast.errors import InputError
from phasecast.objects.decomposition import find_scene
from phasecast.objects.layer import Layer, Scene, flatten, tracks_of
from phasecast.objects.levels import Range
from phasecast.objects.video import Film
from phasecast.papers.relational import Related
from phasecast.papers.relational.channels import channel_layer, follow_channels
from phasecast.papers.relational.clip_graph import Movement, SoftGraph, describe, lasting_parents, soft_graphs
from phasecast.viz.objects import objects_html, previews


@dataclass(frozen=True)
class Layers(Sequence[np.ndarray]):
    """Float32 images `(H, W, C + 1)`: colour in the frames' units, and then alpha from 0 to 1.

    Each is drawn when it is asked for, where its object was last seen.
    """

    _layers: list[Layer] = field(repr=False)
    _shape: tuple[int, ...]
    _factor: int
    """How many times larger the frames are than those that the layers were found in."""
    _depths: np.ndarray = field(repr=False)
    _bounds: Range
    """The values that 0 and 1 stand for in a layer."""
    _levels: np.ndarray | None = field(repr=False)
    """The ground of each channel, if they are separated. A layer then holds only its own channel."""

    def __len__(self) -> int:
        return len(self._layers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        seen = self._layers[index].seen
        return self.at(index, seen[-1] if len(seen) else 0)

    def at(self, index: int, time: int) -> np.ndarray:
        """Return an object's image in one frame. All of it is there, even what another object hid."""
        shape = self._shape if self._levels is None else (*self._shape[:2], 1)
        image = flatten(Scene.posed([_enlarged(self._layers[index], self._factor)], time), shape).clip(0, 1)
        colour, alpha = image[..., :-1] / np.maximum(image[..., -1:], 1e-6), image[..., -1:]
        if self._levels is not None:
            colour = np.where(np.eye(len(self), dtype=bool)[index], colour, self._levels)
        return np.dstack([self._bounds.from_unit(colour), alpha])

    def labels(self, time: int) -> np.ndarray:
        """Return `(H, W)`: the object that shows at each pixel of a frame, or -1."""
        height, width = self._shape[:2]
        labels = np.full((height // self._factor, width // self._factor), -1)
        for index in self._depths.argsort()[::-1]:
            if np.isfinite((layer := self._layers[index]).track[time]):
                there, mask = layer.mask(time, labels.shape)
                labels[there][mask] = index
        labels = labels.repeat(self._factor, 0).repeat(self._factor, 1)
        return np.pad(labels, ((0, height % self._factor), (0, width % self._factor)), "edge")


@dataclass(frozen=True)
class FoundObjects:
    """K objects in T frames, as NumPy arrays. An object's entries are NaN in frames that do not show it."""

    layers: Layers
    tracks: np.ndarray
    """`(T, K, 2)`: centres `(x, y)` in pixels."""
    angles: np.ndarray
    """`(T, K)`: degrees clockwise since the object was first seen."""
    scales: np.ndarray
    """`(T, K)`: size as a multiple of that when it was first seen."""
    parents: np.ndarray
    """`(K,)`: the object that each moves relative to, or -1. There is never a cycle."""
    movements: list[Movement]
    graphs: list[SoftGraph] = field(repr=False)
    """What `links` holds, for only the objects in view. It stays small in a long clip."""
    _previews: dict[int, np.ndarray] = field(repr=False)
    """A few small frames, by index, for a notebook."""

    def _repr_html_(self) -> str:
        return objects_html(self._previews, self.layers.labels, self.tracks, self.parents, self.summary())

    def summary(self, start: int = 0) -> list[str]:
        """Say in a line for each object when it is seen and how it moves. The first frame is `start`."""
        lines = []
        for index, (movement, parent) in enumerate(zip(self.movements, self.parents, strict=True)):
            seen = start + np.flatnonzero(np.isfinite(self.tracks[:, index, 0]))
            when = f" (frames {seen[0]} to {seen[-1]})" if len(seen) else ""
            lines.append(f"{index}{when}: {movement.in_words(parent)}")
        return lines

    @cached_property
    def links(self) -> np.ndarray:
        """`(T, K, K)`: the probability, after each frame, that i is the parent of j."""
        shape = (len(self.parents),) * 2
        check_result_size(len(self.graphs), shape, 4)
        links = np.zeros((len(self.graphs), *shape), np.float32)
        for frame, (members, probabilities) in zip(links, self.graphs, strict=True):
            frame[np.ix_(members, members)] = probabilities[:-1]
        return links


def find_objects(
    frames: Frames,
    *,
    separated: bool = False,
    times: Times | None = None,
    shrink: int | None = None,
    model: Model | None = None,
) -> FoundObjects:
    """Return the things that move over a still background, their tracks and their relations.

    Args:
        frames: One clip of at least two frames, in any form that `predict` takes. A graph needs three.
        separated: Each channel holds one object, and object k is channel k.
        times: Each frame's time. A step is then their lower median spacing.
        shrink: Look at frames this many times smaller. Results are in the frames' own pixels all the same.
        model: Whose dynamics to use: by default `objects`, or `relational` for separated frames.
    """
    predictor = place_model(model or ("relational" if separated else "objects"), None)
    if not isinstance(predictor, Related):
        raise InputError(
            f"model {model!r} knows no objects; use objects, relational or a checkpoint of either"
        )
    factor = checked_count("shrink", shrink, most=64) if shrink is not None else 1 if separated else None
    clip = WorkingClip(frames, times, factor)
    numbered = _layers(clip, separated)
    layers = numbered._layers
    tracks = tracks_of([_enlarged(layer, clip.factor) for layer in layers], len(clip.times))
    dynamics = predictor.dynamics
    graphs = soft_graphs(dynamics, tracks, clip.times, predictor.context)
    parents = lasting_parents(graphs, len(layers), predictor.context)
    with torch.inference_mode():
        movements = [describe(dynamics, tracks, clip.times, *link) for link in enumerate(parents)]
    twists = np.array([_since_first_seen(layer) for layer in layers], complex).reshape(tracks.shape).T
    return FoundObjects(
        numbered,
        np.where(np.isfinite(tracks.T[..., None]), np.stack([tracks.T.real, tracks.T.imag], -1), np.nan),
        np.where(np.isfinite(twists), np.degrees(twists.imag), np.nan),
        np.exp(twists.real),
        parents,
        movements,
        graphs,
        previews(clip.frames, clip.kept),
    )


def _layers(clip: WorkingClip, separated: bool) -> Layers:
    if separated:
        bodies = follow_channels(clip.frames, span := clip.range)
        layers, depths = [*map(channel_layer, bodies)], np.arange(len(bodies))
        levels = np.array([body.level for body in bodies], np.float32)
    else:
        film = Film.without_glare(clip.frames, clip.times[clip.kept])
        layers, span, levels = find_scene(film)[0].layers, film.range, None
        # Objects are numbered as they appear, but the finder lists them by depth.
        depths = np.argsort([layer.seen[0] for layer in layers], kind="stable")
    bounds = Range(span.low + clip.offset, span.high + clip.offset)
    numbered = [clip.in_all_frames(layers[index]) for index in depths]
    return Layers(numbered, clip.shape, clip.factor, depths, bounds, levels)


def _enlarged(layer: Layer, factor: int) -> Layer:
    return Layer(
        layer.sprite, layer.track * factor + (factor - 1) / 2 * (1 + 1j), layer.twists + math.log(factor)
    )


def _since_first_seen(layer: Layer) -> np.ndarray:
    return layer.twists - layer.twists[layer.seen[:1]].sum()
