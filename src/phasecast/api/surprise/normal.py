"""How large each feature usually gets at each place."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.api.surprise.features import ERROR, MOTION, STOP, Features, widened

REACH = 3
"""Patches to either side of a place that share in what is usual there."""
_RANK = 3  # the largest value that counts is the third, so that a glitch or a cut teaches nothing
_RUN = 40  # frames that go to one half before the other has its turn
# Any place may see a share of the most that one has seen: the first without doubt, and the second with it.
# Higher forgives more that was merely not seen yet, and misses more.
_ANY_WAY, _ROAMING = (0.2, 0.8), (0.3, 0.8)  # of a speed in any direction; of a stop or an error
_UNSETTLED = 0.2  # the share by which the halves differ when the doubt is complete
_BUSY = 24  # patches of traffic past one place, or about three passers-by, that halve the doubt about motion
_SLOW = 0.35  # of the top speed, from which a stop is usual anywhere
_SLACK = 1.4  # on the limit of an error, whose size is far less regular than a speed
_PLANES, _PLACES = (1, 2, 3), (2, 3)


class Normal(NamedTuple):
    """The largest values so far, in two halves that take turns.

    While the halves differ and little has gone by, the footage may not yet have shown all that is usual. That
    doubt lets a place see nearly as much as any other.
    """

    largest: Annotated[np.ndarray, "2 rank batch feature rows columns"]
    frames: int
    error: np.ndarray
    """The mean error near each place. What is always wrong in one place says nothing of the others."""
    traffic: np.ndarray
    """The pixels of motion that have gone past each place."""

    @classmethod
    def empty(cls, like: Features) -> Self:
        return cls(np.zeros((2, _RANK, *like.shape), np.float32), 0, 0 * like[ERROR], 0 * like[ERROR])

    def including(self, features: Features, fading: float = 1.0) -> Self:
        largest, new = self.largest * np.float32(fading), widened(features, REACH)
        error = self.error + (new[ERROR] - self.error) / min(self.frames + 1, 4 * _RUN)
        traffic = self.traffic * fading + new[MOTION].max(1, keepdims=True)
        for kept in largest[self.frames // _RUN % 2]:
            kept[:], new = np.maximum(kept, new), np.minimum(kept, new)
        return type(self)(largest, self.frames + 1, error, traffic)

    def limits(self, patch: int) -> Features:
        """Return the most of each feature that is usual at each place. A `patch` is so many pixels wide."""
        halves = self.largest[:, min(self.frames // 4, _RANK - 1)]
        limits, shared = halves.max(0), halves.min(0)
        for part, usual in ((STOP, 0), (ERROR, self.error)):
            share = np.interp(_doubt(shared[part], limits[part]), (0, 1), _ROAMING)
            limits[part] = np.maximum(
                limits[part], share * (limits[part] - usual).max(_PLACES, keepdims=True)
            )
        quiet = 1 / (1 + (self.traffic.max(_PLANES, keepdims=True) / (_BUSY * patch)) ** 3)
        share = np.interp(np.minimum(_doubt(shared[MOTION], limits[MOTION]), quiet), (0, 1), _ANY_WAY)
        top_speed = limits[MOTION].max(_PLANES, keepdims=True)
        limits[MOTION] = np.maximum(limits[MOTION], share * top_speed)
        limits[STOP] = np.maximum(limits[STOP], _SLOW * top_speed)
        limits[ERROR] *= _SLACK
        return limits


def _doubt(both: Features, either: Features) -> np.ndarray:
    """Return 0 for each clip whose two halves agree, and up to 1 as they differ."""
    unit = either.max(_PLANES, keepdims=True) + np.finfo(np.float32).tiny
    shared, whole = (np.square(each / unit).sum(_PLANES, keepdims=True) for each in (both, either))
    return ((1 - shared / (whole + 1e-9)) / _UNSETTLED).clip(0, 1)
