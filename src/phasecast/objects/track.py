"""What is kept of an object while it is being followed."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phasecast.objects.layer import Pose, Slices, Sprite, grid
from phasecast.objects.registration import Template


class Poses(MutableMapping[int, Pose]):
    """The poses of an object's current cut, by frame. A new cut changes one `anchor`, and not all of them."""

    def __init__(self, poses: dict[int, Pose], anchor: Pose | None = None) -> None:
        self._first, self._anchor = poses, anchor or Pose(0j)

    def __getitem__(self, time: int) -> Pose:
        return self._first[time].after(self._anchor)

    def __setitem__(self, time: int, pose: Pose) -> None:
        self._first[time] = pose.after(self._anchor.inverse())

    def __delitem__(self, time: int) -> None:
        del self._first[time]

    def __iter__(self) -> Iterator[int]:
        return iter(self._first)

    def __len__(self) -> int:
        return len(self._first)

    def of(self, cut: "Cut") -> "Poses":
        """Return a view of them for another cut of the same object."""
        return Poses(self._first, self._first[cut.time].inverse().after(Pose(cut.centre)))


class Cut(NamedTuple):
    """The pixels of an object in one frame."""

    time: int
    window: Slices
    mask: np.ndarray
    core: np.ndarray

    @property
    def centre(self) -> complex:
        return complex(grid(self.window)[self.core].mean())

    @property
    def corner(self) -> complex:
        return complex(self.window[1].start, self.window[0].start)

    def touches(self, size: tuple[int, ...]) -> bool:
        """Tell whether the object reaches the border of a frame."""
        places = grid(self.window)[self.core]
        return bool((np.isin(places.real, (0, size[1] - 1)) | np.isin(places.imag, (0, size[0] - 1))).any())


@dataclass(eq=False)
class Trail:
    """An object being followed. `poses` place its current `cut`, whose centre they refer to."""

    cut: Cut
    template: Template
    poses: Poses
    cuts: dict[int, Cut]
    """Its pixels in each frame, where no other object was on them."""
    misfit: float = 0.0
    recuts: int = 0
    alone: int = 0
    """The frames in which it has had a blob to itself."""
    stencil: Sprite = field(init=False)

    def __post_init__(self) -> None:
        self.stencil = Sprite(self.cut.core[..., None].astype(np.float32), self.cut.centre - self.cut.corner)

    def recut(self, cut: Cut, template: Template) -> None:
        self.poses, self.cut, self.template = self.poses.of(cut), cut, template
        self.recuts += 1
        self.__post_init__()

    def part(self, own: np.ndarray, time: int, pose: Pose) -> "Trail | None":
        """Return the trail of some of the template's points, which `pose` places at `time`."""
        pixels = self.template.pixels_of(own)
        cut = self.cut._replace(mask=self.cut.mask & pixels, core=self.cut.core & pixels)
        if not cut.core.any():
            return None
        poses = Poses({**self.poses, time: pose}).of(cut)
        return Trail(cut, self.template.part(own, cut.centre - self.cut.centre), poses, {cut.time: cut})

    def expected(self, time: int, direction: int, times: np.ndarray) -> Pose:
        last, before = self.poses[time - direction], self.poses.get(time - 2 * direction)
        if before is None:
            return last
        now, recent, earlier = times[[time, time - direction, time - 2 * direction]]
        ahead = (now - recent) / (recent - earlier)
        return Pose(*(new + (new - old) * ahead for new, old in zip(last, before, strict=True)))

    def covered(self, pose: Pose, size: tuple[int, ...]) -> tuple[Slices, np.ndarray]:
        there, image = self.stencil.placed(pose, size, order=0)
        return there, image[..., 0] > 0
