"""Cut detection and cadence: tell an ordinary next frame from a repeated one, a frozen picture and a cut."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from phasecast.ops.arrays import (
    Array,
    PerClip,
    Planes,
    Steps,
    concatenate,
    constant,
    floats,
    namespace,
    possible,
    sort,
    zeros,
)

PERIODS = range(2, 7)
"""Of the cadences that are known. 25 frames a second padded to 30 has the longest."""
_REPEAT = 0.25  # of the usual change; a codec leaves up to about that much in a repeated frame
_UNEXPLAINED = 0.5  # of a repeated frame's squared change, at the least: it is noise, not slower motion
_STIRRING = 0.02  # of the variance; one cell whose motion explains more is a small thing moving, in noise
_CUT = 0.12  # of the frame's variance, left unexplained by motion...
_CUT_JUMP = 5.0  # ...and this many times what was left a frame before
_FIRST_MISMATCH = 0.2  # stands in for that on a first pair, which must be plainly unrelated to be a cut
_LOST, _LOST_JUMP = 0.02, 0.5  # as for a cut, but on coarser pictures, with less noise; lower searches more
_LONG_GAP = 2.5  # steps between two frames, from which a search does better than the expected motion
_MOST_HELD = 3  # repeats in a row; after more, the picture is frozen
_KEPT = 2 * PERIODS[-1]


class Cuts(NamedTuple):
    changes: Annotated[Array, "batch kept"]
    """The root mean square change a step of each of the latest frames, newest first; -1 before a cut."""
    noisy: Annotated[Array, "batch kept"]
    """1 where motion did not explain it."""
    usual: PerClip
    """The change that a repeat is small beside. One upset does not set it."""
    mismatch: PerClip
    repeated: PerClip
    """The newest frame repeats the one before: the motion seen until then still holds."""
    afresh: PerClip
    """No motion before the newest frame counts: it is the first, or follows a cut, or nothing moves."""

    @classmethod
    def first(cls, like: Planes) -> Self:
        zero, kept = zeros(like, 1, 1, 1), zeros(like, _KEPT)
        return cls(kept - 1, kept, zero, zero + _FIRST_MISMATCH, zero != 0, zero == 0)

    @property
    def resting(self) -> PerClip:
        """Whether the picture has stopped, and is not just held for its turn in a cadence."""
        return self.repeated & (self.moves([float(_KEPT)]) == 0)[..., None, None]

    def tolerance(self, elapsed: Steps) -> PerClip:
        """Return the mismatch from which motion is searched for: none, if there is no motion to expect."""
        return (self.mismatch * _LOST_JUMP).clip(_LOST) * ~(self.afresh | (elapsed >= _LONG_GAP))

    def detected(self, errors: Planes, contrast: PerClip, elapsed: Steps, relit: PerClip) -> Self:
        """Judge a pair of frames by their squared difference: as they are, and once they are aligned.

        The pair has unit variance, having been divided by `contrast`, and lies `elapsed` steps apart.
        """
        xp, means = namespace(errors), errors.mean((2, 3), keepdims=True)
        before, mismatch = means[:, :1], means[:, 1:]
        explained = xp.amax(errors[:, :1] - 2 * errors[:, 1:], (2, 3), keepdims=True)
        change = xp.sqrt(before) * contrast / elapsed
        noisy = (mismatch >= _UNEXPLAINED * before) & ~(relit & (before < _CUT**2))
        noisy = noisy & (explained <= _STIRRING + 10 * mismatch)
        unchanged = noisy & (change <= _REPEAT * self.usual)
        frozen = self._repeats()[:, :_MOST_HELD].sum(1).reshape(change.shape) == _MOST_HELD
        repeated = unchanged & ~(frozen | self.afresh)
        allowed = (_CUT_JUMP * self.mismatch).clip(_CUT)
        cut = ~unchanged & (
            mismatch > xp.maximum(allowed, (allowed * elapsed).clip(0.0, _CUT_JUMP * _FIRST_MISMATCH))
        )
        afresh = (unchanged & ~repeated) | cut
        changes = xp.where(cut[:, 0, 0], -1.0, concatenate([change[:, 0, 0], self.changes[:, :-1]]))
        recent = sort(changes[:, : 2 * _MOST_HELD + 1])[:, -2, None, None, None]
        usual = xp.where(self.afresh, change, xp.minimum(change, recent)) * ~afresh
        return type(self)(
            changes,
            concatenate([floats(noisy[:, 0, 0]), self.noisy[:, :-1]]),
            xp.where(repeated, self.usual, usual),
            xp.where(repeated, self.mismatch, xp.where(afresh, _FIRST_MISMATCH, mismatch)),
            repeated,
            afresh,
        )

    def moves(self, leads: list[float]) -> Annotated[Array, "batch lead"]:
        """Return how many steps the picture will have moved on by each lead, its repeats left out."""
        repeats = self._repeats()
        steps = constant(np.array, repeats, tuple(leads)) * ~self.afresh[:, 0, 0]
        if not possible(repeats.sum(1) >= 2):
            return steps
        xp, known = namespace(repeats), floats(self.changes >= 0)
        # A rest that goes on is expected to. So is one that a single change has broken: that was a jolt.
        resting = repeats[:, :2].sum(1, keepdims=True) == 2
        held = steps * (resting | (repeats[:, 1 : _MOST_HELD + 2].sum(1, keepdims=True) > _MOST_HELD))
        for period in reversed(PERIODS):
            differing = (abs(repeats[:, period:] - repeats[:, :-period]) * known[:, period:]).sum(1)
            again = [(x[:, period:] * x[:, :-period]).sum(1) > 0 for x in (repeats, known - repeats)]
            periodic = (differing == 0) & again[0] & again[1]
            held = xp.where(periodic[:, None], repeats @ constant(_turns, repeats, period, *leads), held)
        return (steps - held).clip(0)

    def _repeats(self) -> Annotated[Array, "batch kept"]:
        """Mark the repeats with hindsight, which also finds those from before any motion was seen."""
        return self.noisy * (self.changes >= 0) * (self.changes <= _REPEAT * self.usual[:, 0, 0])


def _turns(period: int, *leads: float) -> np.ndarray:
    """Return, for each kept frame and each lead, how often the frame's turn in the cadence comes by then."""
    ages, first = np.arange(_KEPT)[:, None], period - 1 - np.arange(_KEPT)[:, None]
    whole, part = np.divmod(np.array(leads), period)
    return (whole + (part - first).clip(0, 1)) * (ages < period)
