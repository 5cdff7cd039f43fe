"""Following one sprite that may never be seen alone.

Where the brighter sprite wins an overlap, a frame is at least as bright as each sprite in it. So the least
value that a pixel has along a track bounds the sprite from above: along a true track the sprite survives, and
along any other it is worn away. A beam search looks for the track along which the most survives.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_SWERVE = 60.0  # levels that a change of step costs for each pixel past the first; it settles near ties
_SHARPEST = 2  # such pixels that are charged for, so that a bounce stays cheap


class Sighting(NamedTuple):
    """A sprite as bright points, and its way through a clip."""

    points: np.ndarray
    """`(2, point)`, as row and column."""
    values: np.ndarray
    shifts: np.ndarray
    """`(2, time)`; what each frame adds to the points."""

    @property
    def where(self) -> tuple[np.ndarray, ...]:
        """The index of each `(time, point)` in a clip."""
        rows, columns = self.points[:, None] + self.shifts[..., None]
        return np.arange(len(rows))[:, None], rows, columns


class _Beam(NamedTuple):
    """Rival tracks, the best first."""

    values: np.ndarray
    """`(track, point)`; what has survived."""
    gains: np.ndarray
    """`(track, point)`; the brightness that only this sprite accounts for, summed over the frames so far."""
    shifts: np.ndarray
    """`(track, 2, time)`."""
    swerves: np.ndarray


def follow(frames: np.ndarray, others: np.ndarray, start: int, reach: int, width: int) -> Sighting:
    """Return the sprite in frame `start` that best accounts for what the `others` leave of the `frames`.

    Both are uint8 `(time, y, x)`. Steps are up to `reach` pixels on each axis, and `width` tracks compete.
    """
    points, count = np.array(np.nonzero(frames[start])), len(frames)
    values = frames[start][*points][None]
    gains = values.astype(np.float32) - others[start][*points]
    beam = _Beam(values, gains, np.zeros((1, 2, count), int), np.zeros(1, np.float32))
    views = [_neighbourhoods(clip, reach) for clip in (frames, others)[: 1 + others.any()]]
    for time in (*range(start + 1, count), *range(start - 1, -1, -1)):
        last = time - 1 if time > start else time + 1
        before = 2 * last - time
        known = before >= start if time > start else before < count
        beam = _extended(beam, points, views, (time, last, before if known else None), width)
        alive = beam.values.any(0)
        points = points[:, alive]
        beam = beam._replace(values=beam.values[:, alive], gains=beam.gains[:, alive])
    own = beam.values[0] > 0
    return Sighting(points[:, own], beam.values[0, own], beam.shifts[0])


def _neighbourhoods(clip: np.ndarray, reach: int) -> np.ndarray:
    padded = np.zeros(np.add(clip.shape, (0, 2 * reach, 2 * reach)), np.uint8)
    padded[:, reach:-reach, reach:-reach] = clip
    return sliding_window_view(padded, (2 * reach + 1,) * 2, (1, 2))


def _extended(
    beam: _Beam, points: np.ndarray, views: list[np.ndarray], times: tuple[int, int, int | None], width: int
) -> _Beam:
    """Try every step on every track, from the frame `last` to the frame `time`, and keep the best."""
    time, last, before = times
    side, (tracks, count) = views[0].shape[-1], beam.values.shape
    # A point that has left the frame is worn away already, so it may be read anywhere.
    rows, columns = ((points + beam.shifts[:, :, last, None]) * (beam.values > 0)[:, None]).swapaxes(0, 1)
    seen = (view[time, rows, columns].reshape(tracks, count, side**2) for view in views)
    bound = beam.values[..., None]
    kept, *shared = (np.minimum(levels, bound) for levels in seen)
    fresh = kept - shared[0] if shared else kept
    rates = beam.gains / np.maximum(beam.values, 1)
    scores = (rates[:, None] @ kept.astype(np.float32))[:, 0] + fresh.sum(1, np.int32)
    swerves = np.broadcast_to(beam.swerves[:, None], scores.shape)
    if before is not None:
        swerves = swerves + _swerves(beam.shifts[..., last] - beam.shifts[..., before], side // 2)
    track, step = np.divmod(np.argsort(swerves - scores, None)[:width], side**2)
    values, shifts = kept[track, :, step], beam.shifts[track]
    shifts[..., time] = shifts[..., last] + np.transpose(np.divmod(step, side)) - side // 2
    return _Beam(values, rates[track] * values + fresh[track, :, step], shifts, swerves[track, step])


def _swerves(steps: np.ndarray, reach: int) -> np.ndarray:
    """Return the cost `(track, step)` of each step that may follow `steps`."""
    options, last = np.arange(-reach, reach + 1), steps[..., None]
    changes = abs(options - last)
    charged = np.maximum(changes - 1, 0.1 * changes)
    costs = _SWERVE * np.minimum(charged, _SHARPEST)
    return (costs[:, 0, :, None] + costs[:, 1, None]).reshape(len(steps), -1)
