"""Filter planes, and change their resolution by whole factors. Every grid starts at the top left corner."""

from collections.abc import Sequence

from phasecast.ops.arrays import PerClip, Planes, concatenate, detached, kernels


def pad(planes: Planes, margin: int, multiple: int = 1) -> Planes:
    """Repeat the last row and column until both sides divide by `multiple`, and then the whole border."""
    below, right = -planes.shape[-2] % multiple, -planes.shape[-1] % multiple
    if not (margin or below or right):
        return planes
    return kernels(planes).pad(planes, margin, margin + right, margin, margin + below)


def shrink(planes: Planes, factor: int) -> Planes:
    """Average blocks of `factor` x `factor` pixels. Sides round up."""
    return planes if factor == 1 else kernels(planes).shrink(pad(planes, 0, factor), factor)


def enlarge(planes: Planes, factor: int, size: tuple[int, ...]) -> Planes:
    """Undo `shrink` bilinearly, back to a shape that ends in `size`."""
    large = planes if factor == 1 else kernels(planes).enlarge(planes, factor)
    return large[..., : size[-2], : size[-1]]


def smooth(planes: Planes) -> Planes:
    """Blur with the 3 x 3 binomial kernel, repeating the border."""
    return kernels(planes).smooth(planes)


def smooth_widely(planes: Planes) -> Planes:
    """Blur as `smooth` does, an octave lower."""
    return enlarge(smooth(shrink(planes, 2)), 2, planes.shape)


def dilate(planes: Planes) -> Planes:
    """Return the greatest value in each 3 x 3 neighbourhood."""
    return kernels(planes).dilate(planes)


def filtered(planes: Planes, down: Sequence[float], across: Sequence[float]) -> Planes:
    """Correlate the last two axes with a separable kernel, wherever it fits inside them."""
    return kernels(planes).filtered(planes, down, across)


def to_planes(frame: Planes) -> Planes:
    """Return float32 values with each channel contiguous."""
    return kernels(frame).to_planes(frame)


def to_bytes(planes: Planes) -> Planes:
    """Round and saturate to uint8, channels last."""
    return kernels(planes).to_bytes(planes)


def accumulate(sums: Planes, planes: Planes, weight: Planes) -> Planes:
    """Return `sums + planes * weight`, for a weight of one channel. It may overwrite `sums`."""
    return kernels(sums).accumulate(sums, planes, weight)


def standardised(earlier: Planes, later: Planes) -> tuple[Planes, PerClip, PerClip]:
    """Return two grey frames as one pair of zero mean and unit variance, and the spread and mean they had."""
    pair = concatenate([earlier, later])
    mean, spread = kernels(pair).moments(detached(pair))
    contrast = spread + 1e-6 * abs(mean) + 1e-35
    return (pair - mean) * (1 / contrast), contrast, mean
