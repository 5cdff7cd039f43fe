"""Extended objects as layers: a ground, trails over it, and then a matte and a depth for each."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from phasecast.objects.assignment import count_objects
from phasecast.objects.background import Ground
from phasecast.objects.layer import Layer, Pose, Scene, composite, flatten
from phasecast.objects.matting import layer_of, typical_cut
from phasecast.objects.refinement import uncovered_ground
from phasecast.objects.tracking import follow
from phasecast.objects.video import Film, distance

_BLOCK = 96  # frames that share a textured ground; fewer follow the light better, and uncover less
_SEEDS = 8  # frames among which tracking starts at the one with the most separate objects
_SAMPLED = 16  # frames that the final ground and the depths are taken from
# Pixels that an object must travel to count as moving. On a texture less is flicker, or leaves in the wind.
_TRAVEL_ON_PLAIN, _TRAVEL_ON_TEXTURE = 0.02, 1.5
_DIRECT = 0.75  # of the length of its path that an object must get from its start, unless that is far


def plain_scene(film: Film) -> Scene | None:
    """Return the objects that move over a ground of one colour, or None if the ground is not plain."""
    if (ground := Ground.plain(film)) is None:
        return None
    layers = _layers(film, lambda time: ground)
    moving = [layer for layer in layers if _travel(layer) > _TRAVEL_ON_PLAIN]
    still = [layer for layer in layers if _travel(layer) <= _TRAVEL_ON_PLAIN]
    scenery = composite(ground.image, Scene.posed(still, len(film) - 1))
    return Scene(scenery, _by_depth(moving, film))


def textured_scene(film: Film) -> Scene | None:
    """Return the objects that move over any still ground, or None if all of the picture moves."""
    blocks = film.blocks(_BLOCK)
    grounds = {}
    for block in blocks:
        if (ground := Ground.textured(film, range(block[0], block[-1] + 1))) is None:
            return None
        grounds.update(dict.fromkeys(block.tolist(), ground))
    layers = _layers(film, grounds.__getitem__)
    layers = [layer for layer in layers if len(layer.seen) >= min(len(film), 4) and _gets_somewhere(layer)]
    times = blocks[-1][np.unique(np.linspace(0, len(blocks[-1]) - 1, _SAMPLED).astype(int))]
    return Scene(uncovered_ground(layers, film, times), _by_depth(layers, film))


def _layers(film: Film, ground_at: Callable[[int], Ground]) -> list[Layer]:
    seed = max(
        film.spread(_SEEDS)[::-1], key=lambda time: count_objects(ground_at(time).foreground(film, time))
    )
    trails = follow(film, ground_at, int(seed))
    cuts = {trail: typical_cut(trail, film.shape) for trail in trails if len(trail.poses) > 1}
    return [layer_of(trail, cut, film, ground_at(cut.time)) for trail, cut in cuts.items()]


def _travel(layer: Layer) -> float:
    """Return how far an object's centre or rim gets from where it began."""
    track, twists = layer.track[layer.seen], layer.twists[layer.seen]
    return float(
        np.max(np.abs(track - track[0]) + np.abs(twists - twists[0]) * min(layer.sprite.image.shape[:2]) / 8)
    )


def _gets_somewhere(layer: Layer) -> bool:
    """Tell a thing that travels from flicker and from leaves, whose tracks only wander."""
    track, travel = layer.track[layer.seen], _travel(layer)
    direct = np.abs(track - track[0]).max() >= _DIRECT * np.abs(np.diff(track[::3])).sum()
    return travel > _TRAVEL_ON_TEXTURE and (direct or travel > min(layer.sprite.image.shape[:2]) / 2)


def _by_depth(layers: list[Layer], film: Film) -> list[Layer]:
    """Sort by who shows where two overlap. Of those that never meet, the lower in the picture comes first."""
    wins = np.zeros(len(layers))
    for time in film.spread(_SAMPLED):
        shown = {index: layer for index, layer in enumerate(layers) if np.isfinite(layer.track[time])}
        for first, second in combinations(shown, 2):
            lead = _lead(shown[first], shown[second], film, time)
            wins[[first, second]] += lead, -lead
    lowest = [-np.nanmean(layer.track.imag) for layer in layers]
    return [layers[index] for index in np.lexsort(np.array([lowest, -wins]))]


def _lead(first: Layer, second: Layer, film: Film, time: int) -> float:
    """Return how much better the first layer explains the pixels that both cover."""
    if 2 * abs(first.track[time] - second.track[time]) > max(first.sprite.image.shape) + max(
        second.sprite.image.shape
    ):
        return 0.0
    (rows, columns), ours = first.sprite.placed(first.pose(time), film.shape, order=1)
    pose = Pose(second.track[time] - complex(columns.start, rows.start), second.twists[time])
    patch = film[time, rows, columns]
    theirs = flatten([(second.sprite, pose)], patch.shape)
    both = np.minimum(ours[..., -1], theirs[..., -1]) > 0.9
    return float((distance(theirs[..., :-1], patch) - distance(ours[..., :-1], patch))[both].sum())
