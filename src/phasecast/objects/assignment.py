"""Dealing out a frame's foreground to the objects that are known, and to new ones."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from phasecast.objects.background import Foreground
from phasecast.objects.layer import Pose
from phasecast.objects.track import Cut, Trail
from phasecast.objects.video import grown, nearest

MARGIN = 4
"""Pixels round a cut, for the spline and the rim."""
_SMALLEST, _SMALLEST_SHARE = 6, 2e-4  # of an object: in pixels, and as a share of the frame
_CLAIMED = 0.3  # of a blob that known objects must cover, or it is a new one


def smallest(plane: np.ndarray) -> float:
    """Return the fewest pixels that make an object in a frame of this size."""
    return max(_SMALLEST, _SMALLEST_SHARE * plane.size)


def count_objects(foreground: Foreground) -> int:
    return int((np.bincount(foreground.blobs[foreground.cores]) >= smallest(foreground.cores)).sum())


def crowding(posed: Iterable[tuple[Trail, Pose]], size: tuple[int, ...], margin: int = 0) -> np.ndarray:
    """Count the objects on each pixel."""
    crowd = np.zeros(size, np.uint8)
    for trail, pose in posed:
        there, mask = trail.covered(pose, size)
        if mask.size:
            crowd[there] += grown(mask, margin)
    return crowd


def usual_blob(blobs: np.ndarray) -> int:
    """Return the commonest number but 0, or 0 if there is no other."""
    return int(np.bincount(blobs[blobs > 0], minlength=1).argmax())


def dealt(
    claims: np.ndarray, count: int, foreground: Foreground, time: int, *, plain: bool
) -> list[Cut | None]:
    """Return a cut for each of the `count` objects numbered in `claims`, and then for each unclaimed blob.

    On a `plain` ground every speck is something, and faint rims go to the nearest object.
    """
    owners = np.zeros_like(claims)
    for label, window in enumerate(ndimage.find_objects(foreground.blobs), 1):
        if window is None:
            continue
        blob = foreground.blobs[window] == label
        # What is coming into view may have grown by any factor.
        entering = any(
            side.start == 0 or side.stop == end for side, end in zip(window, claims.shape, strict=True)
        )
        if np.count_nonzero(claimed := claims[window] * blob) > (0 if entering else _CLAIMED * blob.sum()):
            owners[window][blob] = nearest(claimed)[blob]
        elif plain or blob.sum() >= smallest(claims):
            count += 1
            owners[window][blob] = count
    if plain:
        owners = nearest(owners) * foreground.support
    boxes = ndimage.find_objects(owners, count) if count else []
    return [box and _cut(owners, number, box, foreground, time) for number, box in enumerate(boxes, 1)]


def _cut(owners: np.ndarray, number: int, box: tuple[slice, ...], foreground: Foreground, time: int) -> Cut:
    rows, columns = (
        slice(max(side.start - MARGIN, 0), min(side.stop + MARGIN, limit))
        for side, limit in zip(box, owners.shape, strict=True)
    )
    mask = owners[rows, columns] == number
    return Cut(time, (rows, columns), mask, mask & foreground.cores[rows, columns])
