"""Rigid pose: a track's own template, registered to a fraction of a pixel for as long as it fits."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from phasecast.objects.detection import Detection, Foreground
from phasecast.objects.layer import Pose
from phasecast.objects.registration import Template, View, refined, shifted, turned
from phasecast.objects.splitting import split
from phasecast.objects.track import Track
from phasecast.objects.video import grey, grown

RIGID = 0.4
"""The misfit, in pixels, past which an object is not rigid."""
_EXACT = 0.15  # the misfit that needs no wider search
_GROWN = 1.2  # times its key's area, at which an object has come further into view
_MOST_GROWTH = math.log(3)  # of the scale, either way from the key's
_SPLIT_AREA = 48  # pixels that a shape needs for two motions to be told within it
_TOGETHER = 0.3  # pixels within which two parts move as one


def template_of(seen: Detection, plain: bool) -> Template:
    """On a texture, leave out the rim, which may be ground, unless the object has no other detail."""
    view, inner = View.of(seen.patch, seen.behind, seen.mask), grown(seen.mask, -2)
    detailed = inner.sum() > 20 and grey(seen.patch)[inner].std() > grey(seen.behind).std() / 4
    mask = inner if detailed and not plain else seen.mask
    return Template.cut(view, np.s_[0 : len(mask), 0 : mask.shape[1]], mask, seen.centre - seen.corner)


def registered(
    track: Track, template: Template, view: View, found: complex, others: Sequence[Track]
) -> tuple[Pose, float]:
    """Return the best pose near where a track is expected or was `found`, and its misfit.

    What the `others` may cover hardly counts.
    """
    weights = np.ones(len(template.offsets))
    for other in others:
        apart = track.pose.apply(template.offsets)[:, None] - other.pose.position - other.points()[0]
        weights[np.abs(apart).min(1) < 2.5] = 0.02
    best, least = track.pose, np.inf
    for start in _starts(track, template, view, Pose(found, track.pose.twist)):
        pose = refined(template, view, start, weights)
        misfit = template.misfit(view, pose, weights)
        if misfit < 0.8 * least and abs(pose.twist.real) < _MOST_GROWTH:
            best, least = pose, misfit
        if least < _EXACT:
            break
    return best, least


def renew_key(track: Track, seen: Detection, plain: bool) -> None:
    """Take a new template if the object has come further into view, or, ever more rarely, if none fits.

    The poses for which the old one held come to place the new one's centre.
    """
    larger = seen.area > _GROWN * track.key.area * np.exp(2 * track.pose.twist.real)
    outgrown = larger or (track.key.clipped and not seen.clipped)
    if not (outgrown if track.template else track.alone.bit_count() == 1):
        return
    anchor = track.pose.inverse().after(Pose(seen.centre))
    for count, time in enumerate(reversed(track.poses)):
        pose = track.poses[time]
        track.poses[time] = pose.after(anchor if count <= track.fits else Pose(0j, anchor.twist))
    track.key, track.template, track.pose = seen, template_of(seen, plain), Pose(seen.centre)


def parts(
    track: Track, view: View, pose: Pose, misfit: float, ground: Foreground
) -> list[tuple[Detection, Pose]]:
    """Return the two parts of a new track that show two motions, each with its pose; or nothing."""
    key, template = track.key, track.template
    if template is None or not track.sure or len(track.poses) > 1:
        return []
    if misfit < _EXACT or key.clipped or key.area < _SPLIT_AREA:
        return []
    found = split(template, view, track.pose, pose, (key.mask.sum() / len(template.offsets)) ** 0.5)
    if found is None:
        return []
    halves = []
    for own, moved in zip((~found.second, found.second), found.poses, strict=True):
        pixels = template.pixels_of(own)
        if not (key.core & pixels).any():
            return []
        half = ground.detection(key.window, key.core & pixels, key.mask & pixels)
        half = half._replace(patch=key.patch, behind=key.behind, looks=key.looks)
        halves.append((half, moved.after(Pose(half.centre - key.centre))))
    apart = np.abs(found.poses[0].apply(template.offsets) - found.poses[1].apply(template.offsets)).mean()
    return halves if apart > _TOGETHER else []


def _starts(track: Track, template: Template, view: View, found: Pose) -> Iterator[Pose]:
    yield track.pose if track.fits else found
    likely = track.sure or len(track.poses) < 2  # what has not fitted so far is not worth a search
    if likely or track.fits:
        yield shifted(template, view, found)
    if likely and not track.fits:
        yield shifted(template, view, turned(template, view, found))
