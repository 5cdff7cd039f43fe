"""Telling apart two objects that touch, by their motion."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from phasecast.objects.algebra import product
from phasecast.objects.layer import Pose
from phasecast.objects.registration import Template, View, refined, shifted

_ROUNDS = 3  # of fitting two motions and dealing the points out again
_GAIN = 0.4  # the share of one motion's error that two must get below
_SMALLEST = 0.15  # the share of the points that either part must have
_NEIGHBOURHOOD = 1.5  # spacings of the points over which evidence is pooled; more gives smoother borders
_COMPACT = 0.05  # of one motion's mean error: the cost of being a radius farther from a part's middle


class Split(NamedTuple):
    second: np.ndarray
    """Which of the template's points belong to the second part."""
    poses: tuple[Pose, Pose]
    """Each part's pose, as if it were the whole."""
    error: float


def split(template: Template, view: View, guess: Pose, pose: Pose, spacing: float) -> Split | None:
    """Return two parts that explain a view far better than the one `pose` does, if there are any.

    The first halves lie either side of the short axis, and then of the long one. `spacing` is the points'.
    """
    points = np.column_stack([template.offsets.real, template.offsets.imag])
    near = np.exp(
        -np.minimum(cdist(points, points, "sqeuclidean") / (2 * (_NEIGHBOURHOOD * spacing) ** 2), 30)
    )
    near /= near.sum(1, keepdims=True)
    whole = float(template.errors(view, pose).mean())
    along = template.offsets * np.exp(-0.5j * np.angle(np.square(template.offsets).sum()))
    best = None
    for second in (along.real > 0, along.imag > 0):
        found = _dealt(template, view, guess, second, near, whole)
        if found and found.error < (best.error if best else _GAIN * whole):
            best = found
    return best


def _dealt(
    template: Template, view: View, guess: Pose, second: np.ndarray, near: np.ndarray, whole: float
) -> Split | None:
    poses = [shifted(template.part(own), view, guess) for own in (~second, second) if own.any()]
    for _ in range(_ROUNDS):
        if not _SMALLEST < second.mean() < 1 - _SMALLEST:
            return None
        parts = ~second, second
        poses = [refined(template.part(own), view, pose) for own, pose in zip(parts, poses, strict=True)]
        errors = np.stack([template.errors(view, pose) for pose in poses])
        away = np.stack([np.abs(template.offsets - template.offsets[own].mean()) for own in parts])
        second = (product(errors, near.T) + _COMPACT * whole * away / template.radius).argmin(0) == 1
    if not _SMALLEST < second.mean() < 1 - _SMALLEST:
        return None
    return Split(second, (poses[0], poses[1]), float(np.where(second, errors[1], errors[0]).mean()))
