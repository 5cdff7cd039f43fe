"""The still ground, and what stands out from it."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from phasecast.objects.blobs import number_blobs
from phasecast.objects.levels import level_and_noise
from phasecast.objects.video import FOOTAGE, Film, distance, grey, grown, solid

_SAMPLED = 16  # frames that a textured ground is made from
_MOST_MOVING = 0.6  # of the frame; past it the camera moves, and there is no still ground
_CORE = 0.12  # of the greatest contrast: on a plain ground, fainter pixels do not join two objects
_EXACT = 0.02  # of the range: what drawn frames must differ by, which are exactly still between objects
_EXPOSURE_SAMPLES, _BANDS = 4000, 5  # pixels, and bands of brightness, that exposure is compared on
_GAP = 1 / 160  # of the frame's side: half the widest gap that is bridged within an object


class Foreground(NamedTuple):
    cores: np.ndarray
    """Pixels that are surely an object's."""
    support: np.ndarray
    """The cores and their faint rims."""
    blobs: np.ndarray
    """The cores, numbered from 1."""


class Ground(NamedTuple):
    image: np.ndarray
    hidden: np.ndarray | None
    """Where something moved in every frame. None for a plain ground, which is known everywhere."""
    threshold: float
    """The difference from the image at which a pixel is a core."""
    footage: bool = False
    """Whether the frames were filmed, so that nothing in them is quite rigid."""

    @classmethod
    def plain(cls, film: Film) -> Self | None:
        """Return the one colour that most of the newest frame has, if there is one."""
        frame = film[-1]
        level, spread = np.array(
            [level_and_noise(plane) for plane in np.moveaxis(frame, -1, 0)], np.float32
        ).T
        if spread.max() > film.threshold / 3:
            return None
        contrast = float(distance(frame, level).max())
        return cls(np.broadcast_to(level, film.shape), None, max(_CORE * contrast, film.threshold))

    @classmethod
    def textured(cls, film: Film, span: range) -> Self | None:
        """Return each pixel's median over the frames of `span` in which nothing moved there."""
        footage = film.is_footage
        threshold = max(film.threshold, FOOTAGE if footage else _EXACT)
        times = np.unique(np.linspace(span[0], span[-1], _SAMPLED).round().astype(int))
        frames, moving = film[times], np.stack([_moving(film, time, threshold) for time in times])
        frames = np.stack([_exposed_as(frames[-1], frame) for frame in frames])
        if np.median(moving.mean((1, 2))) > _MOST_MOVING:
            return None
        return cls(median_where(frames, ~moving), np.asarray(moving.all(0)), threshold, footage)

    @property
    def is_plain(self) -> bool:
        return self.hidden is None

    def foreground(self, film: Film, time: int) -> Foreground:
        frame = film[time]
        if self.hidden is None:
            difference = distance(frame, self.image)
            cores = difference > self.threshold
            support = grown(cores, 4) & grown(difference > film.threshold, 1)
            return Foreground(cores, support, number_blobs(cores, at_necks=False))
        moving = _moving(film, time, self.threshold)
        differs = distance(_exposed_as(self.image, frame), self.image) > self.threshold
        # Light that has changed since the ground was seen differs from it too, but does not move.
        cores = np.where(self.hidden, moving, differs & grown(moving, 2 * _gap(film)))
        cores = grown(grown(solid(cores, _gap(film)), -1), 1)
        return Foreground(cores, cores, number_blobs(cores, at_necks=True))


def median_where(frames: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Return each pixel's `usable` value of median brightness. One with none is filled in from round it."""
    order = np.where(usable, grey(frames), np.inf).argsort(0)
    middle = np.take_along_axis(order, usable.sum(0, keepdims=True) // 2, 0)
    image = np.take_along_axis(frames, middle[..., None], 0)[0]
    weight = np.asarray(usable.any(0), np.float32)
    while 0 < weight.mean() < 1:
        total = cv2.blur(image * weight[..., None], (7, 7)).reshape(image.shape)
        share = cv2.blur(weight, (7, 7))
        rim = (weight == 0) & (share > 0.01)
        image[rim], weight[rim] = total[rim] / share[rim, None], 1
    return image


def _moving(film: Film, time: int, threshold: float) -> np.ndarray:
    """Return where a frame differs from those two before and after it, which also shows slow objects."""
    frame, others = film[time], {max(time - 2, 0), min(time + 2, len(film) - 1)} - {time}
    change = np.max([distance(frame, _exposed_as(frame, film[other])) for other in others], 0)
    return solid(change > threshold, _gap(film))


def _exposed_as(reference: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Undo a change of exposure: at each brightness, take out the median difference from the reference."""
    stride = max(1, int((frame.shape[0] * frame.shape[1] / _EXPOSURE_SAMPLES) ** 0.5))
    ours, theirs = (grey(image[::stride, ::stride]).ravel() for image in (frame, reference))
    if len(ours) < _EXPOSURE_SAMPLES:
        return frame  # objects may outnumber the ground at some brightness
    bands = (ours + theirs).argsort()[: len(ours) // _BANDS * _BANDS].reshape(_BANDS, -1)
    gain, offset = np.polyfit(
        np.median(ours[bands], 1) + np.arange(_BANDS) * 1e-6, np.median((theirs - ours)[bands], 1), 1
    )
    return frame * np.float32(1 + gain) + np.float32(offset)


def _gap(film: Film) -> int:
    return max(2, round(_GAP * (film.shape[0] * film.shape[1]) ** 0.5))
