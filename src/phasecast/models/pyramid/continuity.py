"""Tell an ordinary next frame from a repeated one, a frozen picture and a cut."""

from typing import Any, NamedTuple, Self, TypeAlias

import torch
from jaxtyping import Bool, Float
from torch import Tensor

PerClip = Float[Tensor, "batch 1 1 1"]
Verdict = Bool[Tensor, "batch 1 1 1"]
Steps: TypeAlias = float | Tensor
"""A time in steps: one for all clips, or a `PerClip`."""
PIXELS = (1, 2, 3)
"""The axes to reduce for one value a clip."""

_REPEAT = 0.25  # of the usual change; a codec leaves up to about that much in a repeated frame
_UNEXPLAINED = 0.5  # of a repeated frame's squared change, at the least: it is noise, not slower motion
_CUT = 0.12  # of the frame's variance, left unexplained by motion...
_CUT_JUMP = 5.0  # ...and this many times what was left a frame before
_FIRST_MISMATCH = 0.2  # stands in for that on a first pair, which must be plainly unrelated to be a cut


def possible(verdict: Verdict) -> bool:
    """Tell whether it may hold for any clip, to skip work that would change nothing.

    Only on the CPU does this look. A device would have to be waited for, and a compiled graph would break.
    """
    return torch.compiler.is_compiling() or not verdict.is_cpu or bool(verdict.any())


class Continuity(NamedTuple):
    change: PerClip
    """The root mean square change a step, at the last frame that moved."""
    usual: PerClip
    """The lesser of the last two such changes, so that a flash does not make the next frame look repeated."""
    mismatch: PerClip
    repeated: Verdict
    """The newest frame repeats the one before, once: the motion seen until then still holds."""
    afresh: Verdict
    """Nothing before the newest frame counts: it is the first, or follows a cut, or nothing moves."""

    @classmethod
    def first(cls, like: Tensor) -> Self:
        zero = like.new_zeros(len(like), 1, 1, 1)
        return cls(zero, zero, zero + _FIRST_MISMATCH, zero != 0, zero == 0)

    def judged(
        self, pair: Tensor, errors: Float[Tensor, "batch 2 rows columns"], contrast: PerClip, elapsed: Steps
    ) -> Self:
        """Judge a pair of frames by their squared difference: as they are, and once they are aligned.

        The pair has unit variance, having been divided by `contrast`, and lies `elapsed` steps apart.
        """
        before, after = errors.mean((2, 3), keepdim=True).split(1, 1)
        change = before.sqrt() * contrast / elapsed
        mismatch = after - pair.mean((2, 3), keepdim=True).diff(dim=1).square()  # a flash is no cut
        unchanged = (change <= _REPEAT * self.usual) & (after >= _UNEXPLAINED * before)
        repeated = unchanged & ~(self.repeated | self.afresh)
        allowed = (_CUT_JUMP * self.mismatch).clamp(min=_CUT)
        cut = mismatch > torch.maximum(allowed, (allowed * elapsed).clamp(max=_CUT_JUMP * _FIRST_MISMATCH))
        afresh = (unchanged | cut) & ~repeated
        usual = torch.where(self.afresh, change, torch.minimum(change, self.change))
        return type(self)(
            torch.where(repeated, self.change, change),
            torch.where(repeated, self.usual, usual * ~afresh),
            torch.where(repeated, self.mismatch, mismatch).masked_fill(afresh, _FIRST_MISMATCH),
            repeated,
            afresh,
        )

    def settled(self, new: Any, old: Any) -> Any:
        """Of tensors or named tuples of them, keep the old through a repeat, and give zeros afresh."""
        return chosen(self.afresh, None, chosen(self.repeated, old, new))


def chosen(verdict: Verdict, yes: Any, no: Any) -> Any:
    """Choose for each clip between two tensors, or named tuples of them. A `yes` of None stands for zeros."""
    if isinstance(no, tuple):
        return type(no)(*[chosen(verdict, yes and yes[index], part) for index, part in enumerate(no)])
    return torch.where(verdict.view((-1,) + (1,) * (no.ndim - 1)), 0 if yes is None else yes, no)
