"""Sprites that slide over a plain ground: what each looks like, and which pixel it is on in each frame."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from phasecast.objects.levels import level_and_noise
from phasecast.objects.video import Film, grown
from phasecast.papers.moving_mnist.beam_search import Sighting
from phasecast.papers.moving_mnist.identity_swaps import untangled
from phasecast.papers.moving_mnist.unmixing import drawn, unmix

_MOST_COVERED = 0.45, 6000  # share and count of a frame's pixels; past either, it is no scene of sprites
_OVERLAID = (
    0.01  # the say of a frame in which a pixel only outshines another sprite, beside one with it alone
)
_PATCH = 6  # hidden pixels that are guessed right or wrong together
_UNLIKELY = 1e-3  # the odds below which another centre is not worth following
_FILLINGS = 6  # rounds of smoothing; about the pixels that a guess at a hidden part reaches


class Cutout(NamedTuple):
    image: np.ndarray
    """`(y, x, channel)`; the difference from the ground."""
    corners: np.ndarray
    """`(2, time)`; the `(x, y)` of the image's first pixel in each frame."""
    outline: np.ndarray
    """`(2, 3)`; for x and y, the first pixel, the centre of mass and the last pixel within the image."""
    doubt: np.ndarray
    """The standard error of that centre in x and y, from parts that were never seen."""

    @property
    def anchor(self) -> np.ndarray:
        """The image's pixel that is nearest to its centre of mass."""
        return self.outline[:, 1].round()

    @property
    def track(self) -> np.ndarray:
        return self.corners + self.anchor[:, None]

    def readings(self) -> Iterator[tuple["Cutout", float]]:
        """Yield itself, and itself with each other anchor that the doubt leaves room for, with their odds."""
        fraction = self.outline[:, 1] - self.anchor
        beyond = special.ndtr((np.abs(fraction) - 0.5) / np.maximum(self.doubt, 1e-9))
        for moved in product((False, True), repeat=2):
            if (odds := float(np.where(moved, beyond, 1 - beyond).prod())) > _UNLIKELY:
                outline = self.outline.copy()
                outline[:, 1] += np.where(moved, np.copysign(1, fraction) - 2 * fraction, 0)
                yield self._replace(outline=outline), odds


class Collage(NamedTuple):
    ground: np.ndarray
    """One value for each channel."""
    cutouts: list[Cutout]


def find_collage(film: Film, reach: int) -> Collage | None:
    """Return None unless the film shows rigid sprites, each one whole in every frame, on a plain ground.

    Where they overlap, the one that differs more from the ground must show.
    """
    frames = film[:]
    ground = np.array([level_and_noise(plane)[0] for plane in np.moveaxis(frames, -1, 0)], np.float32)
    contrast = frames - ground
    strength = np.abs(np.moveaxis(contrast, -1, 0), order="C").max(0)
    shown = strength > film.threshold
    share, count = _MOST_COVERED
    if not 0 < np.count_nonzero(shown) <= len(film) * min(share * shown[0].size, count):
        return None
    levels = (strength * shown * (255 / strength.max()) + 0.5).astype(np.uint8)
    if not (sightings := unmix(levels, reach)):
        return None
    sightings = untangled(sightings, levels.shape[1:])
    if any(np.abs(np.diff(each.shifts)).max() > reach for each in sightings):
        return None
    rests = (drawn([other for other in sightings if other is not own], levels.shape) for own in sightings)
    cutouts = [_cut(own, rest, levels, contrast) for own, rest in zip(sightings, rests, strict=True)]
    return Collage(ground, cutouts)


def _cut(sighting: Sighting, others: np.ndarray, levels: np.ndarray, contrast: np.ndarray) -> Cutout:
    """Average each of a sprite's points over the frames in which no other sprite hides it."""
    sighting = _with_rim(sighting, (levels > 0) & (others == 0))
    where, first = sighting.where, sighting.points.min(1, keepdims=True)
    say = (others[where] == 0) + _OVERLAID * (others[where] < sighting.values)
    hidden = ~say.any(0)
    say[:, hidden] = 1
    points, shape = tuple(sighting.points - first), np.ptp(sighting.points, axis=1) + 1
    image, unknown = np.zeros((*shape, contrast.shape[-1]), np.float32), np.zeros(shape, bool)
    image[points], unknown[points] = np.einsum("tp,tpc->pc", say / say.sum(0), contrast[where]), hidden
    return _measured(
        _filled(image, unknown) if hidden.any() else image, image, (first + sighting.shifts)[::-1]
    )


def _measured(image: np.ndarray, bound: np.ndarray, corners: np.ndarray) -> Cutout:
    mass, most = (np.abs(each).sum(-1, np.float64) + 1e-9 for each in (image, bound))
    places = np.indices(mass.shape)[::-1]
    centre = (places * mass).sum((1, 2)) / mass.sum()
    # A guessed pixel is either nothing or as much as its bound.
    variance = (np.square(places - centre[:, None, None]) * mass * (most - mass).clip(0)).sum((1, 2))
    outline = np.column_stack([np.zeros(2), centre, places[:, -1, -1]])
    return Cutout(image, corners, outline, np.sqrt(_PATCH * variance) / mass.sum())


def _with_rim(sighting: Sighting, unclaimed: np.ndarray) -> Sighting:
    """Add the points that a sprite covers in only some frames, since it moves between pixels."""
    own, shifts = np.zeros(unclaimed.shape[1:], bool), sighting.shifts
    own[*sighting.points] = True
    rim = np.array(np.nonzero(grown(own, 1) & ~own))
    inside = (rim.T + shifts.min(1) >= 0) & (rim.T + shifts.max(1) < own.shape)
    rim = rim[:, inside.all(1)]
    rim = rim[:, unclaimed[sighting._replace(points=rim).where].any(0)]
    return Sighting(np.hstack([sighting.points, rim]), np.pad(sighting.values, (0, rim.shape[1])), shifts)


def _filled(bound: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Guess the pixels that were always hidden from those around them. What hid them is their `bound`."""
    image = np.where(unknown[..., None], bound / 2, bound)
    for _ in range(_FILLINGS):
        smooth = ndimage.uniform_filter(image, (3, 3, 1), mode="constant")
        image[unknown] = smooth.clip(np.minimum(bound, 0), np.maximum(bound, 0))[unknown]
    return image
