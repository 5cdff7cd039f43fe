"""The tracker: detect, associate, split groups, refine what is rigid, and coast through occlusions."""

from functools import cache

import numpy as np

from phasecast.objects.association import assigned
from phasecast.objects.background import Background, Measured
from phasecast.objects.detection import Detection, Foreground
from phasecast.objects.groups import Sighting, regrouped, with_strays
from phasecast.objects.layer import Pose
from phasecast.objects.registration import View
from phasecast.objects.rigid import RIGID, parts, registered, renew_key, template_of
from phasecast.objects.track import Track
from phasecast.objects.video import grown

MOST_AT_ONCE = 64
"""Objects in a frame. Past it, the smallest are left in the background."""
_PATIENCE = 30.0  # steps that a confirmed track coasts for; more bridge longer occlusions, and confuse more
_LINGERING = 60  # frames after which what has never gone anywhere is left to the background
_CUT = 0.5  # of the frame; if more differs, the background is another
_SHOWS, _CLEAR = 0.25, 0.95  # shares of an object that must show: to be seen, and to be learnt from
_TRAVEL_ON_PLAIN, _TRAVEL = 0.02, 1.5  # pixels that an object must go; on a texture, less is flicker


class Tracker:
    """Takes in one shot's frames, one by one. Besides the tracks, it holds one picture of the background."""

    def __init__(self, background: Background) -> None:
        self.background = background
        self.live: list[Track] = []
        self._ended: list[Track] = []

    def update(self, time: int, now: Measured, spots: list[Detection] | None, *, may_cut: bool) -> bool:
        """Take in a frame, unless it is of another shot. Any fitted `spots` replace its blobs."""
        if self.live and now.elapsed > _PATIENCE:  # a pause that no track can coast through
            return False
        self.background.align(now)
        for track in self.live:
            track.advance(now.elapsed, self._camera(now, track.pose.position))
        foreground = Foreground.of(now, self.background)
        if may_cut and foreground.differs.mean() > _CUT:
            return False
        if spots is None:
            found = with_strays(self.live, foreground)
            sightings, new = regrouped(self.live, assigned(self.live, found, now.elapsed), found, foreground)
        else:
            pairs = assigned(self.live, dict(enumerate(spots)), now.elapsed)
            sightings = {track: Sighting(spots[label], spots[label].centre) for track, label in pairs.items()}
            new = [spot for label, spot in enumerate(spots) if label not in pairs.values()]
        self._correct(time, sightings, foreground)
        lost = [track for track in self.live if self._is_lost(track, now)]
        self._ended += [track for track in lost if track.confirmed and self._has_moved(track)]
        self.live = [track for track in self.live if track not in lost]
        for seen in sorted(new, key=lambda seen: -seen.area)[: max(0, MOST_AT_ONCE - len(self.live))]:
            self._begin(seen, time, (seen.flow - self._camera(now, seen.centre)) / now.elapsed)
        self.background.update(now, self._held(foreground), grown(foreground.differs, 2))
        return True

    def tracks(self) -> list[Track]:
        """Return the tracks so far of things that have moved."""
        return self._ended + [track for track in self.live if self._has_moved(track)]

    def _begin(self, seen: Detection, time: int, velocity: complex) -> Track:
        track = Track.begun(seen, time, velocity, sure=bool(seen.fitted or not self.background.footage))
        track.template = None if seen.fitted else template_of(seen, self.background.plain)
        self.live.append(track)
        return track

    def _correct(self, time: int, sightings: dict[Track, Sighting], foreground: Foreground) -> None:
        support = foreground.blobs > 0 if foreground.rims is None else foreground.rims
        view = cache(lambda: View.of(foreground.now.frame, foreground.behind, support))
        for track, (seen, place, shows, others) in sightings.items():
            pose, whole = Pose(place, track.pose.twist), shows == 1 and not others
            if track.template is not None and (whole or track.fits or track.sure):
                fitted, misfit = registered(track, track.template, view(), place, others)
                if whole and (halves := parts(track, view(), fitted, misfit, foreground)):
                    self._split(track, time, halves)
                    continue
                if misfit < RIGID or (track.sure and others):
                    pose, shows, track.fits = fitted, 1.0 if whole else _SHOWS, track.fits + 1
                else:
                    track.template, track.fits = None, 0
            if shows >= _SHOWS:
                track.correct(time, pose, exact=bool(track.fits or seen.fitted))
                track.note(time, seen)
            if shows >= _CLEAR:
                track.learn(seen)
            if whole and not seen.fitted:
                renew_key(track, seen, self.background.plain)

    def _split(self, track: Track, time: int, halves: list[tuple[Detection, Pose]]) -> None:
        self.live.remove(track)
        for half, pose in halves:
            part = self._begin(half, next(iter(track.poses)), 0j)
            part.fits, part.missed = 1, track.missed
            part.correct(time, pose, exact=True)

    def _camera(self, now: Measured, place: complex) -> complex:
        return complex(now.at(now.camera, np.array(place))) if self.background.panning else 0j

    def _is_lost(self, track: Track, now: Measured) -> bool:
        (height, width), place = now.frame.shape[:2], track.pose.position
        in_view = 0 <= place.real < width and 0 <= place.imag < height
        patience = min(_PATIENCE, 2.0 * len(track.poses)) if track.confirmed and in_view else 1.0
        return track.missed > patience * max(now.elapsed, 1)

    def _has_moved(self, track: Track) -> bool:
        if track.spots and len(track.poses) < 4 and all(spot.crowded for spot in track.spots.values()):
            return False  # a fit makes these up within another spot, from photon noise
        if self.background.plain or track.spots:
            return track.farthest > _TRAVEL_ON_PLAIN
        sways = self.background.footage and track.fits < len(track.poses) - 1  # as leaves and flags do
        return track.farthest > max(_TRAVEL, track.radius / 2 * sways)

    def _held(self, foreground: Foreground) -> np.ndarray:
        """Return where the background must not learn: on each blob, unless its track has stayed put."""
        held = foreground.blobs > 0
        for track in self.live:
            if not (track.missed or len(track.poses) < _LINGERING or self._has_moved(track)):
                window, mask = next(reversed(track.outlines.values())).unpacked()
                held[window] &= ~mask
        return grown(held, 3)
