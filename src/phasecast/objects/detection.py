"""Detection: the shapes in a frame that differ from the background, or move against it."""

from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from scipy import ndimage

from phasecast.objects.background import Background, Measured, gap_of
from phasecast.objects.layer import Slices, grid
from phasecast.objects.video import distance, grey, grown, nearest, number_blobs, solid

MARGIN = 4
"""Pixels round a shape, for the spline and the rim."""
_SMALLEST, _SMALLEST_SHARE = 6, 3e-4  # of an object: in pixels, and as a share of the frame
_CORE = 0.12  # of the greatest contrast: on a plain ground, fainter pixels do not join two objects
_CRUMB = 0.25  # of a shape's area; on a plain ground, a smaller one within the margin is a piece of it
_OWN_MOTION = 0.4, 0.15  # pixels, and a share of the camera's shift, by which an object's flow differs
_GHOST = 0.7  # a shape whose outline is this much weaker in the frame than in the background has left
_BLACK, _HUE = 0.08, 2.5  # the value under which a colour is noise, and the weight of hue against brightness
_SAMPLES = 64  # pixels that a shape's flow and each of its colours are taken from
BANDS = 3  # from top to bottom, whose mean colours describe a shape's looks


class Spot(NamedTuple):
    shape: np.ndarray
    """Its log width, its flatness, its peak, and then its colour."""
    crowded: bool
    """Whether it lies within another."""


class Detection(NamedTuple):
    """An object in one frame. The arrays cover its `window`."""

    window: Slices
    core: np.ndarray
    """Pixels that are surely the object's."""
    mask: np.ndarray
    """The core and its faint rim."""
    patch: np.ndarray
    behind: np.ndarray
    centre: complex
    size: np.ndarray
    """The standard deviation of its pixels along x and y."""
    looks: np.ndarray
    flow: complex
    """How far it has come since the frame before."""
    clipped: bool
    """Whether it reaches the border of the frame."""
    fitted: Spot | None = None
    """Its profile, if it was fitted as a spot. Its centre and size are then exact."""

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.core))

    @property
    def places(self) -> np.ndarray:
        return grid(self.window)[self.core]

    @property
    def corner(self) -> complex:
        return complex(self.window[1].start, self.window[0].start)


class Foreground(NamedTuple):
    """A frame, what is behind its objects, and their `blobs`, numbered from 1."""

    now: Measured
    behind: np.ndarray
    blobs: np.ndarray
    rims: np.ndarray | None
    """On a plain ground: the blobs and the faint pixels round them."""
    differs: np.ndarray
    """Where the frame is unlike the background at all."""

    @classmethod
    def of(cls, now: Measured, background: Background) -> Self:
        behind, threshold, gap = background.image, background.threshold, gap_of(now.frame.shape)
        difference = distance(now.frame, behind)
        if background.plain:
            cores = difference > max(_CORE * difference.max(), threshold)
            rims = grown(cores, MARGIN) & grown(difference > threshold, 1)
            return cls(now, behind, _without_crumbs(number_blobs(cores)), rims, cores)
        differs = cores = difference > threshold
        if background.panning:
            against = np.abs(now.flow - now.camera) - _OWN_MOTION[1] * np.abs(now.camera)
            cores = grown(cores, gap) & (now.enlarged(against) > _OWN_MOTION[0])
        if background.footage:
            cores = cv2.medianBlur(cores.view(np.uint8), 3).view(bool)
        blobs = number_blobs(grown(grown(solid(cores, gap), -1), 1))
        blobs = blobs if background.panning else _without_ghosts(blobs, now.frame, behind)
        return cls(now, behind, blobs, None, differs)

    @property
    def smallest(self) -> float:
        """The fewest pixels that make a new object."""
        return _SMALLEST if self.rims is not None else max(_SMALLEST, _SMALLEST_SHARE * self.blobs.size)

    def detections(self, labels: np.ndarray) -> dict[int, Detection]:
        """Return the shape under each number of a plane such as `blobs`."""
        owners, found = labels, {}
        if self.rims is not None:  # a faint pixel is the nearest shape's, even if `labels` leaves that out
            owners = nearest(np.where(labels > 0, labels, -self.blobs)).clip(0) * self.rims
        for label, box in enumerate(ndimage.find_objects(owners), 1):
            if box:
                window: Any = tuple(
                    slice(max(side.start - MARGIN, 0), min(side.stop + MARGIN, limit))
                    for side, limit in zip(box, labels.shape, strict=True)
                )
                found[label] = self.detection(window, labels[window] == label, owners[window] == label)
        return found

    def detection(self, window: Slices, core: np.ndarray, mask: np.ndarray) -> Detection:
        places, patch = grid(window)[core], self.now.frame[window].copy()
        colours, moments = patch[core], cv2.moments(core.view(np.uint8))
        bands = colours[np.linspace(0, len(colours) - 1, BANDS * _SAMPLES).astype(int)]
        flow = self.now.at(self.now.flow, places[:: 1 + len(places) // _SAMPLES])
        axes = zip((places.imag, places.real), self.blobs.shape, strict=True)
        return Detection(
            *(window, core, mask, patch, self.behind[window].copy(), complex(places.mean())),
            np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / len(places) + 0.25),
            looks_of(bands.reshape(BANDS, _SAMPLES, -1)),
            complex(*np.sort([flow.real, flow.imag])[:, len(flow) // 2]),
            any(along.min() == 0 or along.max() == side - 1 for along, side in axes),
        )


def looks_of(bands: np.ndarray) -> np.ndarray:
    """Return each band's brightness and hue, as logarithms, which tell dark things apart too."""
    logs = np.log(bands.clip(0) + _BLACK).mean(1)
    brightness = logs.mean(1, keepdims=True)
    return np.hstack([brightness, _HUE * (logs - brightness)]).ravel()


def _without_crumbs(blobs: np.ndarray) -> np.ndarray:
    """Give a crumb the number of the largest shape near it."""
    clusters, areas = number_blobs(grown(blobs > 0, MARGIN // 2)), np.bincount(blobs.ravel())
    cluster_of = np.zeros(len(areas), int)
    cluster_of[blobs] = clusters * (blobs > 0)
    largest = dict(zip(cluster_of[order := areas.argsort()], order, strict=True))
    hosts = np.array([largest[cluster] for cluster in cluster_of])
    return np.where(areas < _CRUMB * areas[hosts], hosts, np.arange(len(areas)))[blobs]


def _without_ghosts(blobs: np.ndarray, frame: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """Drop the places that differ only because the background remembers something there."""
    square = np.ones((3, 3), np.uint8)
    outline = (blobs > 0) & ~grown(blobs > 0, -1)
    ours, theirs = (
        np.bincount(blobs[outline], cv2.morphologyEx(grey(each), cv2.MORPH_GRADIENT, square)[outline], 1)
        for each in (frame, behind)
    )
    return blobs * (ours >= _GHOST * theirs).take(blobs, mode="clip")
