"""The only work at full size. Each lead is drawn from observed pictures, never from an earlier prediction.

A phase ramp is a shift, so overlap-adding shifted cells and resampling are two forms of one step. Resampling
is the faster.
"""

from functools import reduce
from typing import NamedTuple, Self

from phasecast.ops import CELL, Source, accumulate, enlarge, shrink, smooth, to_bytes, to_planes
from phasecast.ops.arrays import (
    Planes,
    clamp,
    concatenate,
    detached,
    floats,
    kernels,
    lerp,
    namespace,
    sigmoid,
)
from phasecast.ops.strips import enlarge_strip, strips
from phasecast.ops.threads import side_by_side
from phasecast.pyramid.forecast import Picture, State
from phasecast.pyramid.occlusion import Fields


class Newest(NamedTuple):
    """The newest frame as all leads read it."""

    sharp: Source
    soft: tuple[Source, Source]
    """At the working size, and at half of that."""

    @classmethod
    def of(cls, frame: Planes, scale: int) -> Self:
        small = _joined([shrink(to_planes(frame[:, :, rows]), scale) for rows in _strips(frame, scale)])
        return cls(Source.of(frame, zoom=2), (Source.of(small), Source.of(shrink(small, 2))))


def working_picture(frame: Planes, seen: Planes | None, scale: int) -> Picture:
    total = kernels(frame).sum_channels(frame)
    # Detail that aliases seems to move the wrong way, so it goes before flow is measured.
    grey = (shrink(smooth(total), scale) if scale > 1 else total) * (1 / frame.shape[1])
    return Picture(grey, scale, None if seen is None else floats(shrink(seen, CELL * scale) > 0.999))


def remembered(background: list[Planes] | None, frame: Planes, state: State, threads: int) -> list[Planes]:
    """Return the background at full size, in strips, with its share of the frame that led to `state`."""
    scale = state.picture.scale

    def strip(numbered: tuple[int, slice]) -> Planes:
        number, rows = numbered
        planes = to_planes(frame[:, :, rows])
        if background is None:
            return planes
        share = enlarge_strip(state.background.share, CELL * scale, rows, frame.shape[3])
        return accumulate(background[number] * (1 - share), planes, share)

    return list(side_by_side(strip, enumerate(_strips(frame, scale)), threads))


def value_range(pictures: list[Planes]) -> tuple[Planes, Planes]:
    """Return the least and the greatest value that each channel holds."""
    xp = namespace(pictures[0])
    return (
        reduce(xp.minimum, (xp.amin(detached(picture), (2, 3), keepdims=True) for picture in pictures)),
        reduce(xp.maximum, (xp.amax(detached(picture), (2, 3), keepdims=True) for picture in pictures)),
    )


def render(
    newest: Newest,
    background: list[Planes],
    state: State,
    fields: Fields,
    *,
    sharp: bool,
    limits: tuple[Planes, Planes] | None,
    threads: int,
) -> Planes:
    """Return the warped frame times a gain, plus its damped bands, plus the background where that shows.

    The result is clipped to `limits`; without them, it is bytes.
    """
    scale, unrest = state.picture.scale * fields.block, shrink(state.background.unrest, fields.block)
    shift, odds = fields.shift[:, None] / fields.block, enlarge(fields.background, CELL, unrest.shape)
    behind = sigmoid(odds[:, :1] + odds[:, 1:] * unrest) * fields.onset
    behind = namespace(behind).maximum(behind, floats(state.cuts.afresh))
    gain, damped = 1 - behind, None
    if not sharp:
        soft = newest.soft[fields.block - 1]
        moved = soft.sample(soft.nodes(shift, CELL), CELL, unrest.shape)[:, 0]
        faded = enlarge(fields.damping[:, :1] * fields.onset, CELL, unrest.shape) * gain
        gain, damped = gain - faded, _damped(moved, fields.damping[:, 1:], CELL) * faded
    cell = CELL * scale
    nodes = newest.sharp.nodes(shift * scale, cell)

    def strip(number: int) -> Planes:
        (height, width), top = background[number].shape[2:], number * background[0].shape[2]
        rows, cells = slice(top, top + height), slice(top // cell, 2 - (-(top + height) // cell))
        warped = newest.sharp.sample(nodes[..., cells, :], cell, (height, width))[:, 0]
        weight = enlarge_strip(gain, scale, rows, width)
        if damped is None:
            sums = warped * weight
        else:
            sums = accumulate(enlarge_strip(damped, scale, rows, width), warped, weight)
        sums = accumulate(sums, background[number], enlarge_strip(behind, scale, rows, width))
        return to_bytes(sums) if limits is None else clamp(sums, *limits)

    return _joined(list(side_by_side(strip, range(len(background)), threads)))


def _damped(picture: Planes, shares: Planes, cell: int) -> Planes:
    """Fade each octave into the one below it, by shares that are given on the cells."""
    half = shrink(picture, 2)
    half = _damped(half, shares[:, 1:], cell // 2) if shares.shape[1] > 1 else half
    return lerp(picture, enlarge(half, 2, picture.shape), enlarge(shares[:, :1], cell, picture.shape))


def _strips(frame: Planes, scale: int) -> list[slice]:
    return strips(frame, 2 * CELL * scale)


def _joined(parts: list[Planes]) -> Planes:
    return parts[0] if len(parts) == 1 else concatenate(parts, 2)
