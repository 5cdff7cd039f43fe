"""Blobs that are not one whole object: pieces of one, and groups of several."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from phasecast.objects.detection import Detection, Foreground
from phasecast.objects.track import Track
from phasecast.objects.video import distance, number_blobs

_JOIN = 12  # steps unseen, after which a track is too vague to join a group
_ON_BLOB = 0.35  # of a track's pixels that must lie on a blob for it to be in that group
_DENSE, _WIDER = 0.4, 1.25  # an object's pieces together: at least so dense as the larger, at most so wide
_JOINED = 0.9  # the share that pieces count as: too little to learn from, or two that part would stay one
_SWOLLEN, _STRAY = (
    1.3,
    0.4,
)  # times its tracks' area, that a blob and a further object in it have at the least
_CLEAR_OF = 2.6  # standard deviations of a shape, past which a pixel is not its own; fewer cut off limbs
_MISMATCH = 0.18  # the difference in colour from which a pixel is something else's
_HIDDEN = 0.5  # the cost of a pixel that a nearer object accounts for, where a mismatch costs 1
_INERTIA = 0.5  # the cost of straying by its own radius


class Sighting(NamedTuple):
    """A track's pixels in a frame, its centre, the share of it that shows, and the others in its group."""

    seen: Detection
    place: complex
    shows: float = 1.0
    others: Sequence[Track] = ()


def with_strays(tracks: Sequence[Track], foreground: Foreground) -> dict[int, Detection]:
    """Return the blobs, after renumbering any large part of one that lies clear of the tracks on it."""
    found = foreground.detections(foreground.blobs)
    hosts = {x: _host(x, foreground.blobs) for x in tracks if x.confirmed and not x.sure and x.missed < _JOIN}
    for label, blob in [*found.items()]:
        members = [track for track in hosts if hosts[track] == label]
        if not members or blob.clipped or blob.area < _SWOLLEN * sum(track.area for track in members):
            continue
        clear = np.zeros_like(blob.core)
        clear[blob.core] = _remoteness(blob, {x: x.pose.position for x in members}).min(0) > _CLEAR_OF
        pieces = number_blobs(clear)
        stray = pieces == 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()
        if _STRAY * min(track.area for track in members) < stray.sum() < blob.area:
            foreground.blobs[blob.window][stray] = new = foreground.blobs.max() + 1
            for number, core in ((label, blob.core & ~stray), (new, stray)):
                found[number] = foreground.detection(blob.window, core, core)
    return found


def _remoteness(blob: Detection, places: dict[Track, complex]) -> np.ndarray:
    """Return each pixel's distance from each track, in standard deviations of that one's shape."""
    offsets = [(blob.places - place, track.size) for track, place in places.items()]
    scaled = [(x.real / width, x.imag / height) for x, (width, height) in offsets]
    distances = [np.hypot(across, down) for across, down in scaled]
    return np.array(distances)


def regrouped(
    tracks: Sequence[Track], pairs: dict[Track, int], found: dict[int, Detection], foreground: Foreground
) -> tuple[dict[Track, Sighting], list[Detection]]:
    """Join each object's pieces and part each group. Return the sightings, and the blobs that are new."""
    labels, groups = foreground.blobs.copy(), {label: [track] for track, label in pairs.items()}
    for track in tracks:
        waiting = track.confirmed and track not in pairs and track.missed < _JOIN
        if waiting and (label := _host(track, labels)):
            groups.setdefault(label, []).append(track)
    new, changed = [], set()
    for label in found.keys() - groups.keys():
        if host := next((x for x in groups if _completes(found[label], found[x], *groups[x])), None):
            labels[found[label].window][found[label].core] = host
            changed.add(host)
        elif found[label].area >= foreground.smallest:
            new.append(found[label])
    sightings: dict[Track, Sighting] = {}
    foreground = foreground._replace(blobs=labels)
    for label, members in groups.items():
        seen = foreground.detections(label * (labels == label))[label] if label in changed else found[label]
        members = [track for track in members if track.confirmed] or members
        if len(members) > 1 or members[0].is_partly_hidden(seen):
            sightings |= _parted(members, seen, foreground, labels == label)
        else:
            joined = label in changed and not members[0].sure
            sightings[members[0]] = Sighting(seen, seen.centre, _JOINED if joined else 1.0)
    return sightings, new


def _host(track: Track, labels: np.ndarray) -> int:
    """Return the blob that a track lies on, or 0."""
    places = track.pose.position + track.points()[0]
    in_view = (places.real >= -0.5) & (places.imag >= -0.5)
    in_view &= (places.real < labels.shape[1] - 0.5) & (places.imag < len(labels) - 0.5)
    shares = np.bincount(_read(labels, places[in_view]), minlength=2)[1:] / len(places)
    return int(shares.argmax()) + 1 if shares.max() > _ON_BLOB else 0


def _completes(piece: Detection, host: Detection, track: Track, *others: Track) -> bool:
    """Tell whether a blob is a piece of the object that a track has found in another, as behind a post."""
    if others or abs(piece.centre - host.centre) > 4 * track.size.max():
        return False
    union = np.append(piece.places, host.places)
    size = np.array([union.real.std(), union.imag.std()]) + 1e-3
    dense = len(union) / size.prod() > _DENSE * min(host.area / host.size.prod(), 4 * np.pi)
    return bool(dense and (size < _WIDER * track.size).all())


def _parted(
    members: list[Track], group: Detection, foreground: Foreground, blob: np.ndarray
) -> dict[Track, Sighting]:
    """Give each pixel to the member whose shape it lies deepest within."""
    places = _located(members, foreground.now.frame, blob)
    owners = np.zeros(blob.shape, np.int32)
    owners[blob] = 1 + _remoteness(group, {track: place for track, (place, _) in places.items()}).argmin(0)
    found, sightings = foreground.detections(owners), {}
    for rank, (track, (place, shows)) in enumerate(places.items(), 1):
        track.depth += rank - (len(places) + 1) / 2
        if rank in found:
            others = [other for other in members if other is not track]
            share = shows if others else group.area / track.area
            sightings[track] = Sighting(found[rank], place, share, others)
    return sightings


def _located(members: list[Track], frame: np.ndarray, blob: np.ndarray) -> dict[Track, tuple[complex, float]]:
    """Return where each member matches the frame best and the share of it that shows, the nearest first.

    The one that matches best is taken to be in front, and the pixels that it covers excuse the others.
    """
    places: dict[Track, tuple[complex, float]] = {}
    taken, trials = np.zeros(blob.shape, np.uint8), {}
    for track in members:
        (offsets, colours), reach = track.points(), max(2, round(track.radius / 2))
        steps = np.arange(-(reach // (stride := 1 + reach // 6)), reach // stride + 1) * stride
        shifts = (steps + 1j * steps[:, None]).ravel()
        tried = track.pose.position + shifts[:, None] + offsets
        differs = np.minimum(distance(_read(frame, tried), colours) / _MISMATCH, 1)
        trials[track] = shifts, tried, np.where(_read(blob, tried), differs, 1)
    while trials:
        best = []
        for track, (shifts, tried, mismatch) in trials.items():
            costs = np.where(_read(taken, tried), _HIDDEN, mismatch) if places else mismatch
            costs = costs.mean(1) + _INERTIA * np.abs(shifts / track.radius) ** 2
            best.append((costs.min(), track, shifts[costs.argmin()], tried[costs.argmin()]))
        _, track, shift, points = min(best, key=lambda each: each[0])
        shows = _read(blob, points) > _read(taken, points)
        places[track] = track.pose.position + shift, float(shows.mean())
        corners = np.column_stack([points.real, points.imag]).round().astype(np.int32)
        cv2.fillConvexPoly(taken, cv2.convexHull(corners), (1,))
        del trials[track]
    return places


def _read(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    rows, columns = ((each + 0.5).astype(int) for each in (places.imag, places.real))
    flat = image.reshape(-1, *image.shape[2:])
    return flat.take(rows.clip(0, len(image) - 1) * image.shape[1] + columns.clip(0, image.shape[1] - 1), 0)
