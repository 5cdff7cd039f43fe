"""Finding the layers of a clip, and judging how well they account for it."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from phasecast.objects.layer import Layer, Scene
from phasecast.objects.linking import spot_scene
from phasecast.objects.refinement import polished
from phasecast.objects.segmentation import plain_scene, textured_scene
from phasecast.objects.video import Film, distance, grown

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


def _attempts(film: Film) -> Iterator[Scene | None]:
    yield spot_scene(film)
    for finder in (plain_scene, textured_scene):
        yield (scene := finder(film))
        yield scene and polished(scene, film, plain=finder is plain_scene)


def find_scene(film: Film) -> tuple[Scene, Account]:
    """Try spots, then sprites on a plain and a textured ground, and return the best and simplest account."""
    found: list[tuple[Scene, Account]] = []
    changes = (distance(film[time], film[-1]).max() for time in film.spread(4 * _JUDGED)[:-1])
    if film.threshold < _TOO_NOISY and any(change > film.threshold for change in changes):
        for scene in _attempts(film):
            if scene is not None and scene.layers:
                found.append((scene, Account.of(scene, film)))
                if found[-1][1].unexplained < _EXACT:
                    break
    if not found:
        nothing = Scene(film[-1], [])
        return nothing, Account.of(nothing, film)
    return min(found, key=lambda candidate: candidate[1].unexplained * (2 + len(candidate[0].layers)))
