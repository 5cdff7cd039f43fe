"""The layers of a short clip, and judging how well they account for it."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from phasecast.objects.background import plain_ground
from phasecast.objects.following import follow
from phasecast.objects.layer import Layer, Scene, flatten
from phasecast.objects.levels import Range, level_and_noise
from phasecast.objects.matting import layers_of
from phasecast.objects.video import Film, distance, grey, grown
from phasecast.papers.relational.refinement import polished
from phasecast.pyramid import Pyramid

_JUDGED = 4  # frames that a scene is redrawn for
_TOO_NOISY = 0.3  # of the frames' range: a threshold above it would hide most of any object
_EXACT = 0.008  # the unexplained share below which no other way of finding layers is tried


class Account(NamedTuple):
    """Squared differences at each pixel: what a scene leaves unexplained, and what changes at all."""

    errors: np.ndarray
    changes: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, scene: Scene, film: Film) -> Self:
        times = film.spread(_JUDGED)
        frames = film[times]
        redrawn = np.stack([scene.frame(time) for time in times])
        return cls(
            significant(redrawn, frames, film), significant(np.roll(frames, 1, 0), frames, film), times
        )

    @property
    def unexplained(self) -> float:
        return float(self.errors.sum() / (self.changes.sum() + 1e-12))

    def near(self, layer: Layer) -> tuple[float, float]:
        """Return the worst frame's error on and round one layer, and the mean change there."""
        sums = np.array(
            [
                [sum_near(layer, time, errors), sum_near(layer, time, changes)]
                for errors, changes, time in zip(*self, strict=True)
            ]
        )
        return float(sums[:, 0].max()), float(sums[:, 1].mean())


def significant(first: np.ndarray, second: np.ndarray, film: Film) -> np.ndarray:
    """Return the squared difference at each pixel, where it is more than noise."""
    difference = distance(first, second)
    return np.square(difference) * (difference > film.threshold)


def sum_near(layer: Layer, time: int, plane: np.ndarray) -> float:
    """Return the sum of a plane on and round a layer, or 0 if that is out of view."""
    if np.isnan(layer.track[time]):
        return 0.0
    there, image = layer.sprite.placed(layer.pose(time), plane.shape, order=0)
    return float(plane[there][grown(image[..., -1] > 0.05, 2)].sum()) if image.size else 0.0


def _attempts(pyramid: Pyramid, film: Film) -> Iterator[Scene | None]:
    """Objects that touch at the start may be apart at the end, so drawn frames are followed backwards too."""
    plain, spots = plain_ground(film) is not None, True
    for backwards, fitted in ((False, True), (False, False), (True, False)):
        if (backwards and (plain or not film.is_footage)) or (not backwards and spots):
            played = Film(film[::-1], -film.times[::-1], Range(0, 1)) if backwards else film
            tracks, behind = follow(pyramid, played, spots=fitted)
            layers, spots = layers_of(tracks, len(film)), any(track.spots for track in tracks)
            layers = [*map(_reversed, layers)] if backwards else layers
            yield (scene := Scene(_ground(layers, film, behind), layers))
            yield polished(scene, film, plain=plain)


def _reversed(layer: Layer) -> Layer:
    outlines = {len(layer.track) - 1 - time: outline for time, outline in layer.outlines.items()}
    return Layer(layer.sprite, layer.track[::-1], layer.twists[::-1], outlines)


def _ground(layers: list[Layer], film: Film, behind: np.ndarray) -> np.ndarray:
    """Solve for the ground from what shows through the layers. Elsewhere it is what was `behind`."""
    spread = level_and_noise(grey(behind))[1]
    weight = np.asarray((film.noise**2 + 1e-5) / (spread**2 + 1e-9), np.float32)
    total = weight * behind
    for time in film.spread(4 * _JUDGED):
        front = flatten(Scene.posed(layers, time), film.shape)
        clear = 1 - front[..., -1:]
        total, weight = total + clear * (film[time] - front[..., :-1]), weight + clear**2
    return total / weight


def find_scene(pyramid: Pyramid, film: Film) -> tuple[Scene, Account]:
    """Track a short clip, refine its layers where that redraws it better, and return the best account."""
    found: list[tuple[Scene, Account]] = []
    changes = (distance(film[time], film[-1]).max() for time in film.spread(4 * _JUDGED)[:-1])
    if film.threshold < _TOO_NOISY and any(change > film.threshold for change in changes):
        for scene in _attempts(pyramid, film):
            if scene is not None and scene.layers:
                found.append((scene, Account.of(scene, film)))
                if found[-1][1].unexplained < _EXACT:
                    break
    if not found:
        nothing = Scene(film[-1], [])
        return nothing, Account.of(nothing, film)
    return min(found, key=lambda candidate: candidate[1].unexplained * (2 + len(candidate[0].layers)))
