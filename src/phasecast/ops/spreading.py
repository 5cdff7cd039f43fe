"""Spread what is known over what is not, through ever coarser copies."""

from phasecast.ops.arrays import Planes, namespace
from phasecast.ops.scaling import enlarge, shrink, smooth

_REACH = 0.6  # the say of each coarser octave in `pooled`; higher is steadier, and follows less detail


def filled(planes: Planes, known: Planes) -> Planes:
    """Continue planes smoothly from where `known` is 1 to where it is 0. With nothing known, return 0."""
    return _pull_push(planes * known, known)


def pooled(sums: Planes) -> Planes:
    """Blur with a kernel whose tail reaches across the frame, so that a lone patch speaks for all of it."""
    if max(sums.shape[-2:]) == 1:
        return sums
    near = smooth(sums)
    return smooth(near) + enlarge(_REACH * pooled(shrink(near, 2)), 2, sums.shape)


def _pull_push(weighted: Planes, weight: Planes) -> Planes:
    """Make up each pixel's missing weight from the same planes filled at half size."""
    if max(weighted.shape[-2:]) == 1:
        return weighted / namespace(weight).where(weight > 0, weight, 1)
    half, half_weight = shrink(weighted, 2), shrink(weight, 2)
    whole = half_weight.clip(0.25)  # one known pixel in four makes a known one
    coarse = _pull_push(half / whole, half_weight / whole)
    return weighted + (1 - weight) * enlarge(coarse, 2, weighted.shape)
