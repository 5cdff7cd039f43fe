"""Association: the optimal assignment of detections to tracks, by motion and appearance."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from phasecast.objects.detection import Detection
from phasecast.objects.track import Track

_SWERVE = 2.0, 0.3  # pixels, and a share of its size, by which an object usually strays from its course
_DOUBT = 0.3  # of a step unseen, which a step partly hidden counts as
_RESIZE, _RECOLOUR = 0.25, 0.2  # the usual change in the log of a size, and of a colour
_FITTED = 0.03  # the usual error of a fitted spot's log width or peak
_YOUNG = 8.0  # the cost of a track that is not confirmed, so that an older one takes its object back
_UNRELATED = 15.0  # the cost at which a detection is rather a new object


def assigned(tracks: Sequence[Track], found: dict[int, Detection], elapsed: float) -> dict[Track, int]:
    """Return the label of the detection that continues each track, for those that have one."""
    if not tracks or not found:
        return {}
    columns = [
        *map(np.array, zip(*((x.centre, x.flow, x.size, x.looks) for x in found.values()), strict=True))
    ]
    costs, labels = np.stack([_costs(track, columns, elapsed) for track in tracks]), [*found]
    pairs = zip(*linear_sum_assignment(np.minimum(costs, _UNRELATED)), strict=True)
    return {tracks[row]: labels[column] for row, column in pairs if costs[row, column] < _UNRELATED}


def _costs(track: Track, detections: list[np.ndarray], elapsed: float) -> np.ndarray:
    """A detection should be where the track was heading, or have come by its own flow from where that was."""
    centres, flows, sizes, looks = detections
    strays = np.stack([centres, centres - flows + track.velocity * elapsed]) - track.pose.position
    resized, recoloured = (np.square(x).mean(1) for x in (np.log(sizes / track.size), looks - track.looks))
    spread = (_SWERVE[0] + _SWERVE[1] * track.size) * (1 + (len(track.poses) < 2))
    if track.view.fitted:
        course = np.abs(strays[0] / (spread[0] * track.missed)) ** 2 / 2
        return course + np.log1p((resized + recoloured) / _FITTED**2)
    spread = spread * (track.missed + _DOUBT * track.unsure) ** 0.5
    course = (np.square(strays.real / spread[0]) + np.square(strays.imag / spread[1])).min(0) / 2
    unlike = np.log1p(resized / _RESIZE**2) + 2 * np.log1p(recoloured / _RECOLOUR**2)
    return course + 2 * unlike + np.log(max(track.missed / elapsed, 1)) + _YOUNG * (not track.confirmed)
