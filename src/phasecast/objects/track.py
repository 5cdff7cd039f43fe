"""What is known of one object while it is followed."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from phasecast.objects.detection import Detection, Spot
from phasecast.objects.layer import Outline, Pose
from phasecast.objects.registration import Template

CONFIRMED = 5
"""Sightings from which a track coasts, and keeps its identity in a group."""
_POINTS = 160  # of a view that stand for it; more place it better in a group, and take longer
_WHOLE = 0.65  # of its usual area, under which part of an object is taken to be hidden
_COASTING = 0.95  # of the velocity, each step unseen; things that are lost have often slowed down
_AGILITY = 0.25  # the newest step's share in the velocity; higher follows turns, and the swing of limbs
_ADAPTING = 0.15  # the newest view's share in size and looks; higher follows change, and forgets sooner


@dataclass(eq=False)
class Track:
    view: Detection
    """The newest sighting with no other object on it."""
    pose: Pose
    """Where it is now, or is thought to be."""
    velocity: complex
    """In pixels a step, against the background."""
    size: np.ndarray
    looks: np.ndarray
    key: Detection
    """The sighting that its layer is drawn from, which `poses` place."""
    sure: bool
    """Whether one sighting proves it, as in drawn frames."""
    poses: dict[int, Pose] = field(default_factory=dict)
    outlines: dict[int, Outline] = field(default_factory=dict)
    spots: dict[int, Spot] = field(default_factory=dict)
    template: Template | None = None
    """The key's, for as long as that may fit rigidly."""
    fits: int = 0
    """Frames in a row in which it has."""
    spin: complex = 0j
    missed: float = 0.0
    """Steps since it was last seen."""
    unsure: int = 0
    """Sightings since it was last seen whole."""
    area: float = 0.0
    alone: int = 1
    """Sightings with no other object on it."""
    travel: complex = 0j
    """From where it began, against the background."""
    farthest: float = 0.0
    depth: float = 0.0
    """Rises when others hide it, and falls when it hides them."""

    @classmethod
    def begun(cls, seen: Detection, time: int, velocity: complex, *, sure: bool) -> Self:
        pose = Pose(seen.centre)
        track = cls(seen, pose, velocity, seen.size, seen.looks, seen, sure, {time: pose}, area=seen.area)
        track.note(time, seen)
        return track

    @property
    def confirmed(self) -> bool:
        return self.sure or self.alone >= CONFIRMED

    @property
    def radius(self) -> float:
        return 2 * float(self.size.prod()) ** 0.5

    def is_partly_hidden(self, seen: Detection) -> bool:
        """Tell whether a sighting is too small to be all of it. If that lasts, the object shrank."""
        shrunk = seen.area < _WHOLE * self.area and not seen.clipped
        return shrunk and self.alone >= CONFIRMED and self.unsure < 2 * CONFIRMED

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """Return some of its pixels: their offsets from its centre, and their colours."""
        view = self.key if self.fits else self.view
        offsets, step = view.places - view.centre, 1 + view.area // _POINTS
        turn = np.exp(self.pose.twist) if self.fits else 1
        return offsets[::step] * turn, view.patch.reshape(view.core.size, -1)[
            np.flatnonzero(view.core)[::step]
        ]

    def advance(self, elapsed: float, camera: complex) -> None:
        """Go to where it is expected next."""
        position, twist = self.pose
        self.pose = Pose(position + self.velocity * elapsed + camera, twist + self.spin * elapsed)
        self.velocity *= _COASTING ** (elapsed * (self.missed > 0 and not self.sure))
        self.missed += elapsed

    def correct(self, time: int, pose: Pose, *, exact: bool) -> None:
        """Note where it was found. If that is `exact`, it alone sets the velocity."""
        surplus, gain = pose.position - self.pose.position, max(exact, _AGILITY, 1 / len(self.poses))
        self.travel += self.velocity * self.missed + surplus
        self.velocity += gain * surplus / self.missed
        self.spin = (self.spin + (pose.twist - self.pose.twist) / self.missed) * (self.fits > 0)
        turned = abs(pose.twist) * self.radius / 2
        self.farthest = max(self.farthest, abs(self.travel) + turned)
        self.pose, self.poses[time], self.missed, self.unsure = pose, pose, 0.0, self.unsure + 1

    def note(self, time: int, seen: Detection) -> None:
        self.outlines[time] = Outline(seen.window, np.packbits(seen.core))
        if seen.fitted:
            self.spots[time] = seen.fitted

    def learn(self, seen: Detection) -> None:
        """Take in a sighting with no other object on it."""
        self.view, self.alone, self.unsure = seen, self.alone + 1, 0
        rate = max(_ADAPTING, 1 / self.alone, seen.clipped / 2)
        self.area += rate * (seen.area - self.area)
        self.size = self.size + rate * (seen.size - self.size)
        self.looks = self.looks + rate * (seen.looks - self.looks)
