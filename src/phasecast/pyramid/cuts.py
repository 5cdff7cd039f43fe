"""Cut detection: tell an ordinary next frame from a repeated one, a frozen picture and a cut."""

from typing import Any, NamedTuple, Self

from phasecast.ops.arrays import PerClip, Planes, Steps, chosen, namespace, zeros

_REPEAT = 0.25  # of the usual change; a codec leaves up to about that much in a repeated frame
_UNEXPLAINED = 0.5  # of a repeated frame's squared change, at the least: it is noise, not slower motion
_CUT = 0.12  # of the frame's variance, left unexplained by motion...
_CUT_JUMP = 5.0  # ...and this many times what was left a frame before
_FIRST_MISMATCH = 0.2  # stands in for that on a first pair, which must be plainly unrelated to be a cut


class Cuts(NamedTuple):
    change: PerClip
    """The root mean square change a step, at the last frame that moved."""
    usual: PerClip
    """The lesser of the last two such changes, so that a flash does not make the next frame look repeated."""
    mismatch: PerClip
    repeated: PerClip
    """The newest frame repeats the one before, once: the motion seen until then still holds."""
    afresh: PerClip
    """Nothing before the newest frame counts: it is the first, or follows a cut, or nothing moves."""

    @classmethod
    def first(cls, like: Planes) -> Self:
        zero = zeros(like, 1, 1, 1)
        return cls(zero, zero, zero + _FIRST_MISMATCH, zero != 0, zero == 0)

    def detected(self, pair: Planes, errors: Planes, contrast: PerClip, elapsed: Steps) -> Self:
        """Judge a pair of frames by their squared difference: as they are, and once they are aligned.

        The pair has unit variance, having been divided by `contrast`, and lies `elapsed` steps apart.
        """
        xp, errors = namespace(pair), errors.mean((2, 3), keepdims=True)
        before, after = errors[:, :1], errors[:, 1:]
        change = xp.sqrt(before) * contrast / elapsed
        mismatch = after - (2 * pair[:, :1].mean((2, 3), keepdims=True)) ** 2  # a flash is no cut
        unchanged = (change <= _REPEAT * self.usual) & (after >= _UNEXPLAINED * before)
        repeated = unchanged & ~(self.repeated | self.afresh)
        allowed = (_CUT_JUMP * self.mismatch).clip(_CUT)
        cut = mismatch > xp.maximum(allowed, (allowed * elapsed).clip(0.0, _CUT_JUMP * _FIRST_MISMATCH))
        afresh = (unchanged | cut) & ~repeated
        usual = xp.where(self.afresh, change, xp.minimum(change, self.change)) * ~afresh
        mismatch = xp.where(afresh, _FIRST_MISMATCH, mismatch)
        change, usual, mismatch = chosen(repeated, self[:3], (change, usual, mismatch))
        return type(self)(change, usual, mismatch, repeated, afresh)

    def settled(self, new: Any, old: Any) -> Any:
        """Of trees of arrays, keep the old through a repeat, and give zeros afresh."""
        return chosen(self.afresh, None, chosen(self.repeated, old, new))
