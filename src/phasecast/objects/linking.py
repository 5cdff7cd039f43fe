"""Sightings of spots, joined into layers."""

from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from phasecast.objects.layer import Layer, Pose, Scene, Sprite, flatten, grid
from phasecast.objects.levels import level_and_noise
from phasecast.objects.spots import Spots, find_spots
from phasecast.objects.video import Film, grey

_BLOCK = 12  # frames that are fitted together; more pin the ground down better, and cost their square
_FIRST_STEP, _SWERVE = 4.0, 2.0  # pixels a step that a spot usually moves by, and strays from its course by
_LIKENESS = 0.03  # the usual error of a log width or of a peak value
_UNRELATED = 16.0  # the cost at which a sighting is rather a new spot
_PATIENCE = 4  # frames that a spot may go unseen for
_INSIDE = 1.5  # widths from a spot's centre, within which another is hard to tell from it
_MISSHAPEN = 0.15  # the error of a log width or a peak from which a sighting within another is not trusted
_REACH = 4.5  # widths, past which a spot is nothing


def spot_scene(film: Film) -> Scene | None:
    """Return a layer for each bright spot, or else for each dark one; None if spots explain too little."""
    for dark in (False, True):
        if (spots := _sightings(film, dark)) is not None:
            tracks = _trusted(spots, [track for track in _linked(spots, film.times) if len(track) > 1])
            return _scene(film, [spots.keep(np.array(track)) for track in tracks])
    return None


def _sightings(film: Film, dark: bool) -> Spots | None:
    found = []
    for block in film.blocks(_BLOCK):
        frames = grey(film[block])
        if (spots := find_spots(1 - frames if dark else frames, film.noise, film.threshold)) is None:
            return None
        found.append(Spots(block[spots.times], spots.shapes))
    return Spots(*map(np.concatenate, zip(*found, strict=True)))


def _linked(spots: Spots, times: np.ndarray) -> list[list[int]]:
    """Return each object's sightings, found outwards from the frame that shows the most."""
    seed = int(np.bincount(spots.times, minlength=1).argmax())
    tracks = [[spot] for spot in np.flatnonzero(spots.times == seed).tolist()]
    for frames in (range(seed + 1, len(times)), range(seed - 1, -1, -1)):
        for frame in frames:
            live = [track for track in tracks if abs(spots.times[track[-1]] - frame) <= _PATIENCE]
            new = np.flatnonzero(spots.times == frame)
            costs = np.array([_costs(spots, track, new, times) for track in live]).reshape(
                len(live), len(new)
            )
            pairs = zip(*linear_sum_assignment(np.minimum(costs, _UNRELATED)), strict=True)
            matched = {column: live[row] for row, column in pairs if costs[row, column] < _UNRELATED}
            for column, spot in enumerate(new):
                if column not in matched:
                    tracks.append(matched.setdefault(column, []))
                matched[column].append(int(spot))
        tracks = [track[::-1] for track in tracks]
    return tracks


def _trusted(spots: Spots, tracks: list[list[int]]) -> list[list[int]]:
    """Drop what a fit makes up within another spot.

    That is a brief track that never leaves it, as photon noise gives, or a sighting unlike its fellows.
    """
    lives, hosts = np.zeros((2, len(spots.times)))
    for track in tracks:
        lives[track] = len(track)
    for time in np.unique(spots.times):
        own = np.flatnonzero(spots.times == time)
        places, widths = spots.shapes[own, :2] @ [1, 1j], np.exp(spots.shapes[own, 2])
        near = (np.abs(places[:, None] - places) < _INSIDE * widths) & (own[:, None] != own)
        hosts[own] = (near * lives[own]).max(1)
    trusted = []
    for track in (track for track in tracks if hosts[track].min() < 2 * len(track)):
        looks = spots.shapes[track, 2:]
        sound = (hosts[track] == 0) | (np.abs(looks - np.median(looks, 0)).max(1) < _MISSHAPEN)
        trusted.append(list(compress(track, sound)) if sound.sum() > 2 else track)
    return trusted


def _costs(spots: Spots, track: list[int], new: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return how badly each new sighting continues a track, in its course and in its looks."""
    last, when = spots.shapes[track[-2:], :2], times[spots.times[track[-2:]]]
    ahead = (times[spots.times[new]] - when[-1])[:, None]
    velocity = (last[1] - last[0]) / (when[1] - when[0]) if len(track) > 1 else 0
    stray = (spots.shapes[new, :2] - last[-1] - velocity * ahead) / ahead
    unlike = (spots.shapes[new, 2:] - np.median(spots.shapes[track[-_BLOCK:], 2:], 0)) / _LIKENESS
    course = np.square(stray / (_SWERVE if len(track) > 1 else _FIRST_STEP)).sum(1) / 2
    return course + np.log1p(np.square(unlike).sum(1))


def _scene(film: Film, objects: list[Spots]) -> Scene:
    """Give each object its usual width, and solve for the colours and the ground."""
    layers = [_white_layer(spots, film) for spots in objects]
    level, spread = np.array([level_and_noise(plane) for plane in np.moveaxis(film[-1], -1, 0)], np.float32).T
    layers = [_coloured(layer, film, level) for layer in layers]
    pull = (film.noise**2 + 1e-5) / (spread**2 + 1e-9)
    total, weight = pull * level, pull
    for time in film.spread(2 * _BLOCK):
        front = flatten(Scene.posed(layers, time), film.shape)
        clear = 1 - front[..., -1:]
        total, weight = total + clear * (film[time] - front[..., :-1]), weight + clear**2
    return Scene(total / weight, layers)


def _white_layer(spots: Spots, film: Film) -> Layer:
    width = float(np.exp(np.median(spots.shapes[:, 2])))
    reach = int(np.ceil(_REACH * width))
    centre = complex(reach, reach)
    alpha = np.exp(-0.5 * np.abs((grid((slice(0, 2 * reach + 1),) * 2) - centre) / width) ** 2)
    track = np.full(len(film), np.nan + 0j)
    track[spots.times] = spots.shapes[:, :2] @ [1, 1j]
    return Layer(
        Sprite(np.dstack([alpha] * (film.shape[2] + 1)).astype(np.float32), centre), track, 0 * track
    )


def _coloured(layer: Layer, film: Film, level: np.ndarray) -> Layer:
    """Take the colour from the spot's heart, where the ground shows the least."""
    colours = []
    for time in layer.seen[-_BLOCK:]:
        there, image = layer.sprite.placed(Pose(layer.track[time]), film.shape)
        alpha = image[..., -1:]
        excess = (alpha**7 * (film[time, *there] - level)).sum((0, 1))
        colours.append(level + excess / max(float((alpha**8).sum()), 1e-9))
    image = layer.sprite.image * np.array([*np.median(colours, 0), 1], np.float32)
    return layer._replace(sprite=layer.sprite._replace(image=image))
