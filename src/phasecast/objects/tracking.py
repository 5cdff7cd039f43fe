"""Following extended objects from frame to frame, through births, crossings and exits."""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np
from scipy import ndimage

from phasecast.objects.assignment import MARGIN, crowding, dealt, smallest, usual_blob
from phasecast.objects.background import Ground
from phasecast.objects.layer import Pose
from phasecast.objects.registration import Template, View, refined, shifted, turned
from phasecast.objects.splitting import split
from phasecast.objects.track import Cut, Poses, Trail
from phasecast.objects.video import Film, grown

MOST_AT_ONCE = 64
"""Objects in a frame. Past it, the smallest are left in the ground."""
# Misfits, in pixels: below the first an appearance is kept, and above the second a wider search is made.
_RIGID, _DOUBTFUL = 0.15, 0.5
_SUPPORTED = 0.3  # of a mask that must lie on the foreground, or the object is gone
_CROSSING = 0.1  # of a mask that another may cover before its appearance is frozen
_SPLIT_EVERY = 4  # frames between attempts to split an object that does not fit, which are costly
_SETTLED = 6  # frames alone, after which an object is its own even if it comes to move along with another
_TOGETHER = 0.25  # pixels within which two parts move as one
# The same in footage, and a share of the way they went, since perspective moves parts unequally.
_LOOSELY = 0.5, 0.3
_PACED = 4  # frames over which that is judged


def follow(film: Film, ground_at: Callable[[int], Ground], seed: int) -> list[Trail]:
    """Follow every object forwards from the frame `seed`, and then backwards."""

    def step(time: int, direction: int = 0) -> _Step:
        return _Step(film, ground_at(time), time, direction)

    trails = _followed(step(seed).taken([]), (step(time, 1) for time in range(seed + 1, len(film))))
    # Going back, each starts from how it looked then, and not from how it came to look.
    early = [(min(trail.cuts), trail) for trail in trails if seed and seed in trail.poses]
    for time in {time for time, trail in early if time != trail.cut.time}:
        then = step(time)
        for trail in (trail for first, trail in early if first == time):
            trail.recut(trail.cuts[time], then.template(trail.cuts[time]))
    return _followed(trails, (step(time, -1) for time in reversed(range(seed))))


def _followed(trails: list[Trail], steps: Iterable["_Step"]) -> list[Trail]:
    for step in steps:
        born = step.taken([trail for trail in trails if step.time - step.direction in trail.poses])
        trails = [trail for trail in trails + born if trail.poses]
    return trails


class _Step:
    """The work on one frame."""

    def __init__(self, film: Film, ground: Ground, time: int, direction: int) -> None:
        self.film, self.time, self.direction, self.size = film, time, direction, film.shape[:2]
        self.foreground, self.plain = ground.foreground(film, time), ground.is_plain
        self.view = View.of(film[time], ground.image, self.foreground.support)
        self.blobs, self.footage = self.foreground.blobs, ground.footage

    def taken(self, live: list[Trail]) -> list[Trail]:
        """Extend the `live` trails that go on, and return those that begin here."""
        self._register(live)
        live = [trail for trail in live if self._goes_on(trail)]
        parted = [part for trail in live if (part := self._parted(trail))]
        wholes = self._wholes(live + parted)
        live = [trail for trail, whole in wholes.items() if trail is whole]
        cuts = dealt(self._claims(wholes, live), len(live), self.foreground, self.time, plain=self.plain)
        for part in wholes.keys() - live:
            del part.poses[self.time]
            if len(part.poses) < 2 * _SETTLED:  # it has no past of its own, and was never more than a piece
                part.poses.clear()
        self._refresh(live, cuts)
        new = sorted(filter(None, cuts[len(live) :]), key=lambda cut: -cut.core.sum())
        return parted + [
            Trail(cut, self.template(cut), Poses({self.time: Pose(cut.centre)}), {self.time: cut})
            for cut in new[: max(0, MOST_AT_ONCE - len(live))]
        ]

    def _register(self, live: list[Trail]) -> None:
        guesses = [trail.expected(self.time, self.direction, self.film.times) for trail in live]
        crowd = crowding(zip(live, guesses, strict=True), self.size, margin=2)
        for trail, guess in zip(live, guesses, strict=True):
            template, places = trail.template, guess.apply(trail.template.offsets)
            # What another object may cover hardly counts.
            covered = ndimage.map_coordinates(crowd, [places.imag, places.real], order=0) > 1
            weights = np.where(covered, 0.02, 1)
            under_way, trail.misfit = self.time - 2 * self.direction in trail.poses, np.inf
            for start in self._starts(template, guess, under_way):
                pose = refined(template, self.view, start, weights)
                if (misfit := template.misfit(self.view, pose, weights)) < 0.8 * trail.misfit:
                    trail.poses[self.time], trail.misfit = pose, misfit
                if trail.misfit < _DOUBTFUL:
                    break

    def _starts(self, template: Template, guess: Pose, under_way: bool) -> Iterable[Pose]:
        if under_way:
            yield guess
        yield shifted(template, self.view, guess)
        if not under_way:
            yield guess
            yield shifted(template, self.view, turned(template, self.view, guess))

    def _goes_on(self, trail: Trail) -> bool:
        if (pose := trail.poses.get(self.time)) and abs(pose.twist.real) < 1:
            there, mask = trail.covered(pose, self.size)
            expected = max(mask.sum(), trail.cut.core.sum() / 2)
            if self.foreground.cores[there][mask].sum() > _SUPPORTED * expected:
                return True
        trail.poses.pop(self.time, None)
        return False

    def _parted(self, trail: Trail) -> Trail | None:
        """If a trail turns out to be two objects, leave it the larger and return the other."""
        due = len(trail.poses) % _SPLIT_EVERY == 2 and trail.cut.core.sum() > 8 * smallest(self.blobs)
        if not due or trail.cut.touches(self.size) or trail.misfit < _RIGID * (1 + self.footage):
            return None
        guess, template = trail.expected(self.time, self.direction, self.film.times), trail.template
        spacing = (trail.cut.mask.sum() / len(template.offsets)) ** 0.5
        if (found := split(template, self.view, guess, trail.poses[self.time], spacing)) is None:
            return None
        parts = [
            trail.part(own, self.time, pose)
            for own, pose in zip((~found.second, found.second), found.poses, strict=True)
        ]
        if parts[0] is None or parts[1] is None or self._keeps_pace(parts[0], parts[1], slack=1.2):
            return None
        larger, smaller = sorted(filter(None, parts), key=lambda part: -part.cut.core.sum())
        vars(trail).update(vars(larger))
        return smaller

    def _wholes(self, live: list[Trail]) -> dict[Trail, Trail]:
        """Map each trail to the largest neighbour that it moves as one with, which is then cut afresh."""
        wholes = {trail: trail for trail in sorted(live, key=lambda trail: -trail.cut.core.sum())}
        for whole, part in combinations([*wholes], 2):
            if wholes[whole] is whole and wholes[part] is part and self._as_one(whole, part):
                wholes[part], whole.misfit = whole, np.inf
        return wholes

    def _as_one(self, whole: Trail, part: Trail) -> bool:
        now, mine = whole.poses[self.time], part.poses[self.time]
        if abs(now.position - mine.position) > 2 * (whole.template.radius + part.template.radius):
            return False
        if part.alone > _SETTLED or not self._keeps_pace(whole, part):
            return False
        near = np.zeros(self.size, bool)
        there, mask = part.covered(mine, self.size)
        near[there] = mask
        there, mask = whole.covered(now, self.size)
        if self.plain:
            return bool(grown(near, MARGIN + 1)[there][mask].any())
        # On a texture, vehicles often keep pace and touch. Parts of one object lie in one blob.
        return usual_blob(self.blobs[near]) == usual_blob(self.blobs[there][mask])

    def _keeps_pace(self, whole: Trail, part: Trail, slack: float = 1.0) -> bool:
        """Tell whether the whole's motion takes the part to where it now is, and turns it as far."""
        times = (self.time - self.direction * back for back in range(_PACED, -1, -1))
        then = next(time for time in times if time in whole.poses and time in part.poses)
        (earlier, twist), now = part.poses[then], part.poses[self.time]
        drift = abs(whole.poses[self.time].apply(whole.poses[then].undo(earlier)) - now.position)
        if not self.footage:
            turn = whole.poses[self.time].twist - whole.poses[then].twist - (now.twist - twist)
            return drift + abs(turn) * part.template.radius / 2 < slack * _TOGETHER
        return drift < slack * (_LOOSELY[0] + _LOOSELY[1] * abs(now.position - earlier))

    def _claims(self, wholes: dict[Trail, Trail], live: list[Trail]) -> np.ndarray:
        """Number the foreground that each live trail or its parts cover. The larger has the last word."""
        claims = np.zeros(self.size, np.int32)
        for trail, whole in reversed(wholes.items()):
            there, mask = trail.covered(trail.poses[self.time], self.size)
            blobs = self.blobs[there] * mask
            # One that no longer fits keeps only its main blob: the others have parted from it.
            own = blobs == usual_blob(blobs) if _RIGID < whole.misfit < np.inf else mask
            claims[there][own & (blobs > 0)] = 1 + live.index(whole)
        return claims

    def _refresh(self, live: list[Trail], cuts: list[Cut | None]) -> None:
        """Give each trail its cut, unless it is in a crossing, through which it keeps its appearance."""
        crowd = crowding(((trail, trail.poses[self.time]) for trail in live), self.size)
        areas = np.bincount(self.blobs.ravel())
        for trail, cut in zip(live, cuts, strict=False):
            there, mask = trail.covered(trail.poses[self.time], self.size)
            if cut and (crowd[there][mask] > 1).sum() < _CROSSING * mask.sum():
                trail.cuts[self.time], blobs = cut, self.blobs[cut.window][cut.core]
                trail.alone += len(blobs) > 0.9 * areas[np.unique(blobs)].sum()
                if _outdated(trail, cut):
                    trail.recut(cut, self.template(cut))

    def template(self, cut: Cut) -> Template:
        """On a texture, leave out the rim, which may be ground."""
        inner = cut.mask if self.plain else grown(cut.mask, -2)
        return Template.cut(self.view, cut.window, inner if inner.sum() > 20 else cut.mask, cut.centre)


def _outdated(trail: Trail, cut: Cut) -> bool:
    """Tell whether an object has changed its looks or come further into view."""
    return trail.misfit > _RIGID or cut.core.sum() > 1.2 * trail.cut.core.sum()
