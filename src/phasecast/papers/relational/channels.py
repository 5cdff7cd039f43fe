"""Objects that come one to a channel, followed by their phase differences (Mosbach and Behnke 2021, 3.1).

Each is cut out of each frame with a margin. So the work does not grow with the frame, noise far from the
object has no say, and nothing wraps round a border.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from phasecast.errors import InputError
from phasecast.objects.layer import Layer, Pose, Sprite
from phasecast.objects.levels import FAINT, Range, level_and_noise
from phasecast.objects.registration import Template, View, refined, shifted
from phasecast.objects.video import grown

MOST_CHANNELS = 256
"""Every pair is tried as parent and child, so time and memory grow with the square of their number."""
_MARGIN = 2  # pixels round what stands out, for the rim that does not
_SIGNIFICANT = 6.0  # deviations of the smoothed noise that a pixel must pass
_SMOOTHED = 0.28  # of white noise that smoothing leaves
_SURE = 1.5  # thresholds that a shape must somewhere change by to be part of the object
_SLIVER = 0.1  # of its greatest energy, below which too little of an object shows to place it
_WHOLE = 0.97  # of its greatest energy, below which an object at the border counts as cut off


class Body(NamedTuple):
    """What one channel shows."""

    track: np.ndarray
    """Its centre `x + iy` in each frame, or NaN where it is absent or cut off."""
    corners: np.ndarray
    """The `x + iy` of each frame's cut-out."""
    cutouts: np.ndarray
    """`(time, y, x)`, less the level."""
    level: float
    """The value of the ground."""
    noisy: bool
    scenery: np.ndarray
    """Where something still, such as a hot pixel or a caption, stands apart from the object's path."""

    @property
    def views(self) -> np.ndarray:
        """The frames that its appearance is taken from: the newest whole one, or all of them under noise."""
        seen = np.flatnonzero(np.isfinite(self.track))
        return seen if self.noisy else seen[-1:]


def follow_channels(frames: np.ndarray, span: Range) -> list[Body]:
    """Follow the object in each channel of `frames` (time, y, x, channel)."""
    if frames.shape[-1] > MOST_CHANNELS:
        raise InputError(
            f"{frames.shape[-1]:,} channels are over the limit of {MOST_CHANNELS} objects; "
            "put the channels last, or merge them and use the model objects"
        )
    return [_follow(span.to_unit(channel)) for channel in np.moveaxis(frames, -1, 0)]


def channel_layer(body: Body) -> Layer:
    """Return a body as a layer of its own channel alone, as opaque as it is strong."""
    view = body.views[-1] if len(body.views) else 0
    cutout = body.cutouts[view]
    alpha = np.abs(cutout) / (np.abs(cutout).max() or 1)
    sprite = Sprite(np.dstack([cutout + alpha * body.level, alpha]), body.track[view] - body.corners[view])
    return Layer(sprite, body.track, 0 * body.track)


def _follow(frames: np.ndarray) -> Body:
    """Follow the one object in float32 `frames` (time, y, x)."""
    level, signal, threshold, noisy = _signal(frames)
    masks, scenery = _object_masks(np.stack([*map(_smoothed, signal)]) if noisy else signal, threshold)
    signal[:, scenery] = 0
    boxes = np.array([_box(mask) for mask in masks])
    cutouts, corners = _cut(signal, boxes), boxes[:, 0] + 1j * boxes[:, 1]
    whole = _whole(cutouts, boxes, frames.shape[1:])
    if whole.sum() < min(2, cutouts.any((1, 2)).sum()):
        track = _partial_track(signal, masks, cutouts, corners)
    else:
        track = corners + _places(cutouts, whole, noisy)
    return Body(track, corners, cutouts, level, noisy, scenery)


def _signal(frames: np.ndarray) -> tuple[float, np.ndarray, float, bool]:
    """Return the ground's level, the frames less that, the least that stands out, and whether there is noise.

    All is judged by this channel's own change, so that a dim one beside a bright one is not lost.
    """
    lit = np.ptp(frames, axis=(1, 2)) > 0  # a flat frame is blank whatever its value, as a missing one is
    shown = frames if lit.all() or not lit.any() else frames[lit]
    faint = FAINT * float(np.ptp(shown, axis=0).max() or np.ptp(shown))
    # Noise that is clipped at black, or is a few photons, leaves most pixels alike until it is smoothed.
    level, noise = level_and_noise(_smoothed(shown.reshape(-1, shown.shape[-1]), cv2.BORDER_REFLECT))
    if not (noisy := noise > _SMOOTHED * faint):
        level = level_and_noise(shown)[0]
    threshold = max(faint, _SIGNIFICANT * noise * noisy)
    return level, (frames - np.float32(level)) * lit[:, None, None], threshold, noisy


def _smoothed(image: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    return cv2.GaussianBlur(image, (5, 5), 1, borderType=border)


def _object_masks(signal: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the object's pixels in each frame, and the scenery. If nothing changes, all is the object."""
    masks = np.abs(signal) > threshold
    count, shapes = cv2.connectedComponents(grown(masks.any(0), _MARGIN).view(np.uint8))
    sure = (np.ptp(signal, axis=0) > _SURE * threshold) & (shapes > 0)
    if not sure.any():
        sure = np.abs(signal[-1]) > _SURE * threshold
    scenery = (np.bincount(shapes[sure], minlength=count) == 0).take(np.asarray(shapes, np.intp)) & (
        shapes > 0
    )
    return masks & ~scenery, scenery


def _places(cutouts: np.ndarray, whole: np.ndarray, noisy: bool) -> np.ndarray:
    """Return the object's centre within each cut-out that holds all of it, and NaN for the others."""
    if not whole.any():
        return np.full(len(cutouts), np.nan + 0j)
    spectra, key = fft.fft2(cutouts), np.flatnonzero(whole)[-1]
    shifts = mean_phase_step(spectra * spectra[key].conj())
    centre = np.mean((_centres(cutouts[whole]) - shifts[whole])[0 if noisy else -1 :])
    return np.where(whole, centre + shifts, np.nan)


def _partial_track(
    signal: np.ndarray, masks: np.ndarray, cutouts: np.ndarray, corners: np.ndarray
) -> np.ndarray:
    """Follow an object that the border cuts off by matching what shows: its centroid would lag behind."""
    energy = np.square(cutouts).sum((1, 2))
    seen, key = np.flatnonzero(energy >= _SLIVER * energy.max()), int(energy.argmax())
    track = np.full(len(signal), np.nan + 0j)
    track[seen] = corners[seen] + _centres(cutouts[seen])

    def view(time: int) -> View:
        return View.of(signal[time, ..., None], np.zeros((1, 1, 1), np.float32), masks[time])

    left, top, right, bottom = _box(masks[key])
    window = slice(top, bottom), slice(left, right)
    template = Template.cut(view(key), window, masks[key][window], track[key])
    for outward in (seen[seen <= key][::-1], seen[seen >= key]):
        velocity = 0j
        for known, time in pairwise(outward):
            # A sliver may correlate best with a part that looks like it, so the course so far is tried too.
            shown, onward = view(int(time)), Pose(track[known] + velocity * (time - known))
            poses = (
                refined(template, shown, x) for x in (shifted(template, shown, Pose(track[time])), onward)
            )
            track[time] = min(poses, key=partial(template.misfit, shown)).position
            velocity = (track[time] - track[known]) / (time - known)
    return track


def mean_phase_step(cross: np.ndarray) -> np.ndarray:
    """Return the shift `dx + i dy` of `later * conj(earlier)`, a full spectrum (..., fy, fx), by equation 2.

    That is the mean phase difference of adjacent frequencies, each weighted by its energy.
    """
    steps = [(cross * np.roll(cross, -1, axis).conj()).sum((-2, -1), dtype=complex) for axis in (-1, -2)]
    return (cross.shape[-1] * np.angle(steps[0]) + 1j * cross.shape[-2] * np.angle(steps[1])) / (2 * np.pi)


def _box(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom of a mask, with the margin."""
    height, width = mask.shape
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    if not w:
        return 0, 0, 0, 0
    return max(x - _MARGIN, 0), max(y - _MARGIN, 0), min(x + w + _MARGIN, width), min(y + h + _MARGIN, height)


def _cut(signal: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the boxes' contents on one size of tile, with room to shift each onto any other."""
    width, height = (fft.next_fast_len(int(side * 1.25) + 4) for side in (boxes[:, 2:] - boxes[:, :2]).max(0))
    cutouts = np.zeros((len(signal), height, width), np.float32)
    for cutout, image, (left, top, right, bottom) in zip(cutouts, signal, boxes.tolist(), strict=True):
        cutout[: bottom - top, : right - left] = image[top:bottom, left:right]
    return cutouts


def _whole(cutouts: np.ndarray, boxes: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Tell in which frames all of the object is in view. One that fills the frame counts as whole."""
    energy = np.square(cutouts).sum((1, 2))
    clear = ((boxes[:, :2] > 0) & (boxes[:, 2:] < size[::-1])).all(1)
    whole = (energy > 0) & (clear | (energy >= _WHOLE * energy.max()))
    fills_frame = (boxes[-1, 2:] - boxes[-1, :2] > np.multiply(size[::-1], 0.8)).all()
    return energy > 0 if fills_frame else whole


def _centres(cutouts: np.ndarray) -> np.ndarray:
    energy = np.square(cutouts, dtype=float)
    x, y = (profile @ np.arange(profile.shape[1]) for profile in (energy.sum(1), energy.sum(2)))
    return (x + 1j * y) / energy.sum((1, 2))
