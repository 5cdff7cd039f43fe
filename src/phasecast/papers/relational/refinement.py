"""Improving a few rigid layers together: each one's matte from all frames, its poses, and the ground.

Tracking takes an appearance from one frame, so what was hidden or misjudged there stays wrong. Here every
frame has a say, wherever no other layer is in the way.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from phasecast.objects.background import inpainted
from phasecast.objects.layer import Layer, Scene, Sprite, flatten, grid, sample
from phasecast.objects.registration import Template, View, refined
from phasecast.objects.video import Film, distance, grey, grown

_MOST_FRAMES, _MOST_LAYERS, _MOST_PIXELS = 16, 6, 256 * 256  # past these it costs more than it is worth
_ROUNDS = 3
_GROWTH = 2  # pixels by which a matte may spread in a round
_INERTIA = 2e-3  # the variance of the ground behind a pixel at which it counts as much as the old alpha
_COVERED = 0.1  # the alpha from which another layer is in the way


class Aligned(NamedTuple):
    """What each frame shows where a layer's pixels are, `(time, y, x, ...)`."""

    seen: np.ndarray
    behind: np.ndarray
    others: np.ndarray
    """The alpha of the layers that may hide it; 1 outside the frame."""

    @classmethod
    def of(cls, layer: Layer, others: list[Layer], ground: np.ndarray, film: Film) -> Self:
        offsets, stacks = _pixels(layer.sprite) - layer.sprite.centre, []
        for time in layer.seen:
            places = layer.pose(time).apply(offsets)
            clear = 1 - flatten(Scene.posed(others, time), film.shape)[..., -1:]
            both = sample(np.dstack([film[time], ground]), places)
            stacks.append((*np.split(both, 2, -1), 1 - sample(clear, places, order=1)[..., 0]))
        return cls(*map(np.stack, zip(*stacks, strict=True)))


def polished(scene: Scene, film: Film, *, plain: bool) -> Scene | None:
    """Return the scene after a few rounds, or None if it is too large for that."""
    if (
        len(film) > _MOST_FRAMES
        or len(scene.layers) > _MOST_LAYERS
        or scene.ground[..., 0].size > _MOST_PIXELS
    ):
        return None
    ground, layers = scene.ground, [_roomier(layer) for layer in scene.layers]
    views = [View.of(frame, ground, np.ones(film.shape[:2], bool)) for frame in film[:]]
    for _ in range(_ROUNDS):
        for index, layer in enumerate(layers):
            aligned = Aligned.of(layer, layers[:index] + layers[index + 1 :], ground, film)
            image = (_inked if plain else _matted)(layer.sprite.image, aligned)
            layers[index] = _registered(
                layer._replace(sprite=layer.sprite._replace(image=image)), aligned, views, plain
            )
        ground = ground if plain else uncovered_ground(layers, film, np.arange(len(film)))
    return Scene(ground, [layer for layer in layers if layer.sprite.image[..., -1].max() > _COVERED])


def uncovered_ground(layers: list[Layer], film: Film, times: np.ndarray) -> np.ndarray:
    """Return the ground as the frames show it between the layers."""
    covered = (flatten(Scene.posed(layers, time), film.shape)[..., -1] > _COVERED for time in times)
    frames, usable = film[times], np.stack([~grown(mask, 1) for mask in covered])
    order = np.where(usable, grey(frames), np.inf).argsort(0)
    middle = np.take_along_axis(order, usable.sum(0, keepdims=True) // 2, 0)
    return inpainted(np.take_along_axis(frames, middle[..., None], 0)[0], np.asarray(usable.any(0)))


def _matted(image: np.ndarray, aligned: Aligned) -> np.ndarray:
    """Regress what is seen on the ground that slides behind it: the slope is 1 - alpha."""
    weights = np.where(aligned.others < _COVERED, 1, 1e-3).astype(np.float32)[..., None]
    seen, behind = ((each * weights).sum(0) / weights.sum(0) for each in aligned[:2])
    change, slide = aligned.seen - seen, aligned.behind - behind
    together, sliding = (
        cv2.GaussianBlur(grey((weights * slide * each).sum(0)), (3, 3), 0.5) for each in (change, slide)
    )
    clear = (together + _INERTIA * (1 - image[..., -1])) / (sliding + _INERTIA)
    # Errors in the ground make a faint haze on either side of an edge.
    alpha = (1.2 - 1.4 * clear).clip(0, 1)
    alpha *= grown(grown(alpha > 0.5, -1), 2) & grown(image[..., -1] > 0.5, _GROWTH)
    alpha = alpha[..., None]
    return np.dstack([(seen - (1 - alpha) * behind).clip(0, alpha), alpha])


def _inked(image: np.ndarray, aligned: Aligned) -> np.ndarray:
    """Take each pixel from the frame where it is faintest, since another layer can only add to it."""
    strength = distance(aligned.seen, aligned.behind) + 9 * (aligned.others >= 1)
    faintest = strength.argmin(0)[None, ..., None]
    seen, behind = (np.take_along_axis(each, faintest, 0)[0] for each in aligned[:2])
    alpha = (distance(seen, behind) / distance(np.round(1 - behind), behind)).clip(0, 1)
    # Keep what is its own already, and what some frame shows that no other layer accounts for.
    needed = (alpha > aligned.others + _COVERED).any(0)
    own = grown(needed, _GROWTH) & grown(image[..., -1] > _COVERED, 2 * _GROWTH) & (strength.min(0) < 9)
    alpha = (alpha * own)[..., None]
    return np.dstack([(seen - behind) * own[..., None] + alpha * behind, alpha])


def _registered(layer: Layer, aligned: Aligned, views: list[View], plain: bool) -> Layer:
    image, window = layer.sprite.image, _window(layer.sprite)
    alpha = image[..., -1]
    mask = grown(alpha > _COVERED, 1) if plain else grown(alpha > 0.9, -1)
    if mask.sum() < 12:
        return layer
    looks = image[..., :-1] + (1 - alpha[..., None]) * aligned.behind.mean(0)
    template = Template.cut(View.of(looks, looks, mask), window, mask, layer.sprite.centre)
    points = np.round(template.offsets + layer.sprite.centre)
    others = aligned.others[:, points.imag.astype(int), points.real.astype(int)]
    track, twists = layer.track.copy(), layer.twists.copy()
    for time, covered in zip(layer.seen, others > _COVERED, strict=True):
        track[time], twists[time] = refined(
            template, views[time], layer.pose(time), np.where(covered, 0.02, 1)
        )
    return Layer(layer.sprite, track, twists)


def _roomier(layer: Layer) -> Layer:
    image = np.pad(layer.sprite.image, ((_GROWTH,) * 2, (_GROWTH,) * 2, (0, 0)))
    return layer._replace(sprite=Sprite(image, layer.sprite.centre + _GROWTH * (1 + 1j)))


def _window(sprite: Sprite) -> tuple[slice, slice]:
    return slice(0, sprite.image.shape[0]), slice(0, sprite.image.shape[1])


def _pixels(sprite: Sprite) -> np.ndarray:
    return grid(_window(sprite))
