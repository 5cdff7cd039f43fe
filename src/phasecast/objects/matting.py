"""From tracks to layers: how each object looks and how opaque it is, and which is in front."""

from collections.abc import Sequence

import numpy as np

from phasecast.objects.detection import Detection
from phasecast.objects.layer import Layer, Pose, Sprite
from phasecast.objects.spots import spot_sprite
from phasecast.objects.track import Track
from phasecast.objects.video import distance, grown, solid

_FILLED = 0.85  # of its outline that an opaque body fills, at the least
_SHARP = 0.5  # of an object's mean contrast that its edge must have to count as an opaque one's
_MISSHAPEN = 0.15  # the error of a log width or a peak from which a spot within another is not trusted


def layers_of(tracks: Sequence[Track], count: int) -> list[Layer]:
    """Return a layer over `count` frames for each track, the nearest first.

    Of those that never meet, the brighter spot or the lower in the picture comes first.
    """

    def farness(track: Track) -> tuple[float, float]:
        return track.depth, -(track.looks[0] if track.spots else track.pose.position.imag)

    return [_layer(track, count) for track in sorted(tracks, key=farness)]


def _layer(track: Track, count: int) -> Layer:
    poses = track.poses
    if track.spots:
        shapes, crowded = (np.array(each) for each in zip(*track.spots.values(), strict=True))
        usual = np.median(shapes[~crowded] if not crowded.all() else shapes, 0)
        odd = crowded & (np.abs(shapes - usual)[:, [0, 2]].max(1) > _MISSHAPEN)
        doubted = set(np.array([*track.spots])[odd].tolist() if (~odd).sum() > 2 else ())
        sprite, twist = spot_sprite(usual)
        poses = {time: Pose(poses[time].position, twist) for time in poses.keys() - doubted}
    else:
        sprite = _sprite(track.key)
    places, twists = np.full((2, count), np.nan + 0j)
    places[[*poses]], twists[[*poses]] = np.array([*poses.values()]).T
    return Layer(sprite, places, twists, {} if track.spots else track.outlines)


def _sprite(key: Detection) -> Sprite:
    plain = not np.ptp(key.behind[key.mask], axis=0).any()
    alpha, colour = _on_plain(key) if plain else (key.mask[..., None], key.patch * key.mask[..., None])
    # The margin lets the spline ring out where the window ends at the frame's border.
    image = np.pad(np.dstack([colour, alpha]).astype(np.float32), ((2, 2), (2, 2), (0, 0)))
    return Sprite(image, key.centre - key.corner + (2 + 2j))


def _on_plain(key: Detection) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha and colour. A body with a sharp edge is opaque; ink is as opaque as it is strong."""
    patch, behind = key.patch, key.behind
    contrast, body = distance(patch, behind) * key.mask, solid(key.core, 1)
    alpha = contrast / np.maximum(distance(np.round(1 - behind), behind), contrast.max())
    inner = grown(body, -1)
    filled = grown(body, -3).sum() > body.sum() / 3 and key.area > _FILLED * body.sum()
    if filled and (body & ~inner).any() and contrast[body & ~inner].mean() > _SHARP * contrast[inner].mean():
        alpha = np.maximum(alpha, inner)
    return alpha[..., None], (patch - behind) * (key.mask | inner)[..., None] + alpha[..., None] * behind
