"""From a trail to a layer: which pixels are the object's, and how opaque they are."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from phasecast.objects.background import Ground
from phasecast.objects.layer import Layer, Pose, Sprite, grid, overlap, sample
from phasecast.objects.track import Cut, Trail
from phasecast.objects.video import Film, distance, grown, solid

_COMPARED = 6  # frames nearest to a cut, that its pixels must move along with
_DRIFT = 8  # frames over which a long track is drawn back to its masks; fewer let their flicker in
_FILLED = 0.85  # of its outline that an opaque body fills, at the least
_SHARP = 0.5  # of an object's mean contrast that its edge must have to count as an opaque one's


def typical_cut(trail: Trail, size: tuple[int, ...]) -> Cut:
    """Return a view of an object's usual size, clear of the border if it ever was; the newest of equals.

    The largest would often be one where it had run into another.
    """
    cuts = sorted(trail.cuts.values(), key=lambda cut: -cut.time)
    whole = [cut for cut in cuts if not cut.touches(size)]
    if not whole:
        return max(cuts, key=lambda cut: cut.core.sum())
    areas = np.log([cut.core.sum() for cut in whole]) - [
        2 * trail.poses[cut.time].twist.real for cut in whole
    ]
    return whole[int(np.maximum(np.abs(areas - np.median(areas)), 0.1).argmin())]


def layer_of(trail: Trail, cut: Cut, film: Film, ground: Ground) -> Layer:
    poses, patch, behind = dict(trail.poses.of(cut)), film[cut.time, *cut.window], ground.image[cut.window]
    if ground.is_plain:
        alpha, colour = _on_plain(cut, patch, behind)
    else:
        alpha = _moving_along(cut, poses, film, ground.threshold)[..., None]
        colour = patch * alpha
    track, twists = np.full((2, len(film)), np.nan + 0j)
    track[list(poses)], twists[list(poses)] = np.array(list(poses.values())).T
    outlines = {time: (each.window, each.core) for time, each in trail.cuts.items()}
    if len(poses) > 2 * _DRIFT and trail.recuts > _DRIFT:
        track += _drift(trail, track)
    # The margin lets the spline ring out where the cut ends at the frame's border.
    image = np.pad(np.dstack([colour, alpha]).astype(np.float32), ((2, 2), (2, 2), (0, 0)))
    return Layer(Sprite(image, cut.centre - cut.corner + (2 + 2j)), track, twists, outlines)


def _drift(trail: Trail, track: np.ndarray) -> np.ndarray:
    """Return how far a track has crept from the middle of its object, by matching each view with the last."""
    times = sorted(trail.cuts)
    strays = np.interp(
        np.arange(len(track)), times, [trail.cuts[time].centre for time in times] - track[times]
    )
    return gaussian_filter1d(strays, _DRIFT, mode="nearest")


def _on_plain(cut: Cut, patch: np.ndarray, behind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha and colour. A body with a sharp edge is opaque; ink is as opaque as it is strong."""
    contrast, body = distance(patch, behind) * cut.mask, solid(cut.core, 1)
    alpha = contrast / np.maximum(distance(np.round(1 - behind), behind), contrast.max())
    inner = grown(body, -1)
    filled = grown(body, -3).sum() > body.sum() / 3 and cut.core.sum() > _FILLED * body.sum()
    if filled and (body & ~inner).any() and contrast[body & ~inner].mean() > _SHARP * contrast[inner].mean():
        alpha = np.maximum(alpha, inner)
    return alpha[..., None], (patch - behind) * (cut.mask | inner)[..., None] + alpha[..., None] * behind


def _moving_along(cut: Cut, poses: dict[int, Pose], film: Film, threshold: float) -> np.ndarray:
    """Return the pixels of a cut that other frames show again where the poses take them."""
    patch, offsets = film[cut.time, *cut.window], grid(cut.window) - cut.centre
    others = sorted(poses.keys() - {cut.time}, key=lambda time: abs(time - cut.time))[:_COMPARED]
    moved = np.median([distance(_read(film, time, poses[time].apply(offsets)), patch) for time in others], 0)
    stayed = np.median([distance(film[time, *cut.window], patch) for time in others], 0)
    along = (
        grown(cut.mask, 1) & (moved < np.maximum(stayed, threshold / 2)) & (cut.mask | (stayed > threshold))
    )
    mask = grown(grown(solid(grown(grown(along, -1), 1), 2), -1), 1)
    return mask if mask.sum() > cut.mask.sum() / 4 else cut.mask


def _read(film: Film, time: int, places: np.ndarray) -> np.ndarray:
    corner = complex(int(places.real.min()) - 2, int(places.imag.min()) - 2)
    (rows, columns), _ = overlap(
        corner, (int(np.ptp(places.imag)) + 6, int(np.ptp(places.real)) + 6), film.shape
    )
    return sample(film[time, rows, columns], places - complex(columns.start, rows.start), order=1)
