"""The only work at full size. Each lead is drawn from observed pictures, never from an earlier prediction.

A phase ramp is a shift, so overlap-adding shifted cells and resampling are two forms of one step. Resampling
is the faster.
"""

import math
from functools import reduce
from typing import NamedTuple, Self

from phasecast.ops import CELL, Source, accumulate, enlarge, shrink, smooth, to_bytes, to_planes
from phasecast.ops.arrays import (
    Planes,
    clamp,
    concatenate,
    detached,
    lerp,
    namespace,
    sigmoid,
)
from phasecast.ops.strips import enlarge_strip, strips
from phasecast.ops.threads import side_by_side
from phasecast.pyramid.forecast import State
from phasecast.pyramid.mosaic import Mosaic
from phasecast.pyramid.occlusion import Fields

_SPREAD = 3.0  # of vacancy, over the cells that the smeared flow behind an object lets land there
_BROAD_BANDS = 2  # the coarsest, whose blocks would show if they were not smoothed


class Newest(NamedTuple):
    """The newest frame as all leads read it."""

    sharp: Source
    small: Planes
    """At the working size."""

    @classmethod
    def of(cls, frame: Planes, scale: int, zoom: int) -> Self:
        small = _joined([shrink(to_planes(frame[:, :, rows]), scale) for rows in _strips(frame, scale)])
        return cls(Source.of(frame, zoom), small)

    def soft(self, state: State, block: int) -> Source:
        """Return the small frame, and after its channels the matte, for cells in blocks of this side."""
        return Source.of(shrink(concatenate([self.small, state.background.matte]), block))


def remembered(background: list[Planes] | None, frame: Planes, state: State, threads: int) -> list[Planes]:
    """Return the background at full size, in strips, with its share of the frame that led to `state`."""
    scale = state.picture.scale

    def strip(numbered: tuple[int, slice]) -> Planes:
        number, rows = numbered
        planes = to_planes(frame[:, :, rows])
        if background is None:
            return planes
        share = enlarge_strip(state.background.share, CELL * scale, rows, frame.shape[3])
        return accumulate(state.light.applied(background[number]) * (1 - share), planes, share)

    return list(side_by_side(strip, enumerate(_strips(frame, scale)), threads))


def value_range(pictures: list[Planes]) -> tuple[Planes, Planes]:
    """Return the least and the greatest value that each channel holds."""
    xp = namespace(pictures[0])
    return (
        reduce(xp.minimum, (xp.amin(detached(picture), (2, 3), keepdims=True) for picture in pictures)),
        reduce(xp.maximum, (xp.amax(detached(picture), (2, 3), keepdims=True) for picture in pictures)),
    )


def render(
    newest: Source,
    soft: Source,
    background: list[Planes],
    mosaic: Mosaic,
    state: State,
    fields: Fields,
    *,
    sharp: float,
    limits: tuple[Planes, Planes] | None,
    threads: int,
) -> Planes:
    """Return the warped frame times a gain, plus its damped bands, plus the background where that shows.

    The result is clipped to `limits`; without them, it is bytes.
    """
    scale, unrest = state.picture.scale * fields.block, shrink(state.background.unrest, fields.block)
    shift, odds = fields.shift[:, None] / fields.block, enlarge(fields.background, CELL, unrest.shape)
    moved = soft.sample(soft.nodes(shift, CELL), CELL, unrest.shape)[:, 0]
    onset = fields.steps.clip(0.0, 1.0)  # the networks learn from whole steps, and fade in within the first
    behind = sigmoid(odds[:, :1] + odds[:, 1:2] * unrest + odds[:, 2:] * moved[:, -1:]) * onset
    gain, added = 1 - behind, enlarge(fields.brightening * onset, CELL, unrest.shape)
    if sharp < 1:
        faded = enlarge(fields.damping[:, :1] * (onset * (1 - sharp)), CELL, unrest.shape) * gain
        gain, added = gain - faded, _damped(moved[:, :-1], fields.damping[:, 1:], CELL) * faded + added
    if (ground := mosaic.ahead(state, fields.steps)) is not None:
        ground = enlarge(ground, 2 // fields.block, unrest.shape)
        vacant = (_SPREAD * smooth(fields.vacant)).clip(0, 1) * onset
        shown = enlarge(vacant, CELL, unrest.shape) * ground[:, -1:]
        gain, behind, added = gain * (1 - shown), behind * (1 - shown), lerp(added, ground[:, :-1], shown)
    if (light := state.light.ahead(fields.steps)) and limits:
        xp, (low, high) = namespace(gain), limits
        darkest = xp.maximum(low * light[0] + light[1], xp.where(low < 0, -math.inf, 0 * low))
        limits = xp.minimum(low, darkest), xp.maximum(high, high * light[0] + light[1])
    cell = CELL * scale
    nodes = newest.nodes(shift * scale, cell)

    def strip(number: int) -> Planes:
        (height, width), top = background[number].shape[2:], number * background[0].shape[2]
        rows, cells = slice(top, top + height), slice(top // cell, 2 - (-(top + height) // cell))
        warped = newest.sample(nodes[..., cells, :], cell, (height, width))[:, 0]
        weight, rest = (enlarge_strip(planes, scale, rows, width) for planes in (gain, added))
        sums = warped * weight + rest if sharp == 1 else accumulate(rest, warped, weight)
        sums = accumulate(sums, background[number], enlarge_strip(behind, scale, rows, width))
        sums = sums * light[0] + light[1] if light else sums
        return to_bytes(sums) if limits is None else clamp(sums, *limits)

    return _joined(list(side_by_side(strip, range(len(background)), threads)))


def _damped(picture: Planes, shares: Planes, cell: int) -> Planes:
    """Fade each octave into the one below it, by shares that are given on the cells."""
    half = shrink(smooth(picture) if shares.shape[1] <= _BROAD_BANDS else picture, 2)
    if shares.shape[1] > 1:
        coarser = shares[:, 1:]
        half = _damped(half, coarser, cell // 2) if cell > 1 else _damped(half, shrink(coarser, 2), 1)
    return lerp(picture, enlarge(half, 2, picture.shape), enlarge(shares[:, :1], cell, picture.shape))


def _strips(frame: Planes, scale: int) -> list[slice]:
    return strips(frame, 2 * CELL * scale)


def _joined(parts: list[Planes]) -> Planes:
    return parts[0] if len(parts) == 1 else concatenate(parts, 2)
