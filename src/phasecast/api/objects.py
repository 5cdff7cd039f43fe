"""`find_objects`: the things that move in a clip, their tracks, and who moves relative to whom."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import dropwhile, islice
from typing import Any

import cv2
import numpy as np
import torch

from phasecast.api.limits import check_result_size
from phasecast.api.loading import Model, place_model
from phasecast.api.objects_clip import WorkingClip
from phasecast.api.sequences import Frames
from phasecast.api.timing import Horizon, Times, checked_count, leads_of
from phasecast.errors import InputError
from phasecast.models.fallbacks import tracking_pyramid
from phasecast.objects.following import OPENING, follow
from phasecast.objects.layer import Layer, Scene, flatten, tracks_of
from phasecast.objects.levels import Range
from phasecast.objects.matting import layers_of
from phasecast.objects.video import Film
from phasecast.papers.relational import Related
from phasecast.papers.relational.channels import channel_layer, follow_channels
from phasecast.papers.relational.clip_graph import (
    Movement,
    SoftGraph,
    describe,
    future_places,
    lasting_parents,
    soft_graphs,
)
from phasecast.viz.objects import objects_html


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
        image = flatten(Scene.posed([_enlarged(self._layers[index], self._factor)], time), shape)
        cover: np.ndarray = image[..., -1:]
        colour, alpha = image[..., :-1] / cover.clip(1e-6), cover.clip(0, 1)
        if self._levels is not None:
            colour = np.where(np.eye(len(self), dtype=bool)[index], colour, self._levels)
        return np.dstack([self._bounds.from_unit(colour), alpha])

    def boxes(self, index: int) -> dict[int, np.ndarray]:
        """Return an object's left, top, width and height in each frame that shows it."""
        layer, size, boxes = self._layers[index], np.floor_divide(self._shape[:2], self._factor), {}
        for time in layer.seen.tolist():
            (rows, columns), mask = layer.mask(time, size.tolist())
            if mask.any():
                box = np.add(cv2.boundingRect(mask.view(np.uint8)), [columns.start, rows.start, 0, 0])
                boxes[time] = box * self._factor
        return boxes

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
    """K objects in T frames, as NumPy arrays. Entries are NaN before an object comes and after it goes."""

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
    _future: Callable[[np.ndarray], np.ndarray] = field(repr=False)
    _step: float | None = field(repr=False)

    def predict(self, horizon: Horizon = 10) -> np.ndarray:
        """Return `(L, K, 2)`: the centres at each lead after the last frame; NaN for what has gone."""
        leads = leads_of(horizon, self._step)
        check_result_size(len(leads), self.tracks.shape[1:], 8)
        return _as_points(self._future(np.array(leads)).T)

    @cached_property
    def boxes(self) -> np.ndarray:
        """`(T, K, 4)`: left, top, width and height in pixels, round the object or where it is hidden."""
        boxes = np.full((*self.tracks.shape[:2], 4), np.nan)
        for index, centres in enumerate(self.tracks.swapaxes(0, 1)):
            centres = np.hstack([centres, 0 * centres])
            if seen := self.layers.boxes(index):
                offsets = np.array([*seen.values()]) - centres[[*seen]]
                boxes[:, index] = centres + np.stack(
                    [np.interp(range(len(boxes)), [*seen], x) for x in offsets.T], 1
                )
        return boxes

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
    """Return the things that move against the background, their tracks and their relations.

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
    clip = WorkingClip(frames, times, factor, held=separated)
    numbered = _separated(clip) if separated else _tracked(clip)
    layers, dynamics, times = numbered._layers, predictor.dynamics, clip.times
    tracks = tracks_of([_enlarged(layer, clip.factor) for layer in layers], len(times))
    graphs = soft_graphs(dynamics, tracks, times, predictor.context)
    parents = lasting_parents(graphs, len(layers), predictor.context)
    with torch.inference_mode():
        movements = [describe(dynamics, tracks, times, *link) for link in enumerate(parents)]
    twists = np.array([_since_first_seen(layer) for layer in layers], complex).reshape(tracks.shape)
    latest = np.s_[-predictor.context :]
    future = partial(future_places, dynamics, tracks[:, latest], times[latest], parents)
    if not separated:
        tracks = _bridged(_coasted(tracks, future, clip), clip)
        twists = np.where(np.isfinite(tracks), _bridged(twists, clip, after=None), np.nan)
    return FoundObjects(
        numbered,
        _as_points(tracks.T),
        np.where(np.isfinite(twists), np.degrees(twists.imag), np.nan).T,
        np.exp(twists.real).T,
        parents,
        movements,
        graphs,
        clip.previews.frames,
        future,
        clip.step,
    )


def _separated(clip: WorkingClip) -> Layers:
    frames = np.stack([frame for frame, _ in clip])
    bodies = follow_channels(frames, span := Range.of(frames))
    levels = np.array([body.level for body in bodies], np.float32)
    return _in_clip(clip, [*map(channel_layer, bodies)], np.arange(len(bodies)), span, levels)


def _tracked(clip: WorkingClip) -> Layers:
    """Blank frames at the start say nothing of the range of values, so the tracker starts after them."""
    frames = dropwhile(lambda each: not np.ptp(each[0]), clip)
    opening = [*islice(frames, OPENING)]
    if len(opening) < 2:
        return _in_clip(clip, [], np.arange(0), Range(0, 1), None)
    film = Film.without_glare(np.stack([x for x, _ in opening]), np.cumsum([steps for _, steps in opening]))
    blank = len(clip.kept) - len(opening)
    tracks, _ = follow(tracking_pyramid(), film, frames)
    check_result_size(len(clip.times), (len(tracks), 2), 16)
    layers = layers_of(tracks, len(clip.kept) - blank)
    # Objects are numbered as they appear, but the tracker lists them by depth.
    depths = np.argsort([layer.seen[0] for layer in layers], kind="stable")
    return _in_clip(clip, [layers[index] for index in depths], depths, film.range, None)


def _in_clip(
    clip: WorkingClip, layers: list[Layer], depths: np.ndarray, span: Range, levels: np.ndarray | None
) -> Layers:
    """Give layers that were found in the last of the kept frames no pose in all the others."""
    spread = []
    for layer in layers:
        kept, (track, twists) = clip.kept[-len(layer.track) :], np.full((2, len(clip.times)), np.nan + 0j)
        track[kept], twists[kept] = layer.track, layer.twists
        spread.append(Layer(layer.sprite, track, twists, {kept[t]: x for t, x in layer.outlines.items()}))
    bounds = Range(span.low + clip.offset, span.high + clip.offset)
    return Layers(spread, clip.shape, clip.factor, depths, bounds, levels)


def _coasted(tracks: np.ndarray, future: Callable[[np.ndarray], np.ndarray], clip: WorkingClip) -> np.ndarray:
    """Give what has only just been hidden its expected place in the last frame, if that is in view."""
    coasted, last = tracks.copy(), clip.kept[-1]
    expected = future(clip.times[[last]])[:, 0]
    within = (_as_points(expected) >= 0) & (_as_points(expected) < clip.shape[1::-1])
    np.copyto(coasted[:, last], expected, where=within.all(1) & np.isnan(tracks[:, last]))
    return coasted


def _bridged(tracks: np.ndarray, clip: WorkingClip, after: float | None = np.nan) -> np.ndarray:
    """Join each track's sightings by straight lines, through the frames with data in which it was hidden."""
    bridged, times = tracks.copy(), clip.times
    for track in bridged:
        seen = np.isfinite(track)
        track[clip.kept] = np.interp(times[clip.kept], times[seen], track[seen], np.nan, after)
    return bridged


def _as_points(places: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(places[..., None]), np.stack([places.real, places.imag], -1), np.nan)


def _enlarged(layer: Layer, factor: int) -> Layer:
    return Layer(
        layer.sprite, layer.track * factor + (factor - 1) / 2 * (1 + 1j), layer.twists + math.log(factor)
    )


def _since_first_seen(layer: Layer) -> np.ndarray:
    return layer.twists - layer.twists[layer.seen[:1]].sum()
