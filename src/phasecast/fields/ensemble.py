"""An ensemble: the nowcast, with noise of the field's own spectrum in place of what damping took out.

As in STEPS, but the noise is as strong as the detail that was lost nearby, and
the members are spread evenly over each pixel's distribution by their ranks (ensemble copula coupling),
so that twenty give the probabilities of many more.
"""

import math
from collections.abc import Iterator
from itertools import count
from statistics import NormalDist

import cv2
import numpy as np

from phasecast.fields.flow import TINY
from phasecast.fields.histogram import histogram
from phasecast.fields.nowcast import Nowcast
from phasecast.ops import collapse, enlarge, shrink, warp
from phasecast.ops.arrays import (
    PIXELS,
    Array,
    PerClip,
    Planes,
    Steps,
    constant,
    floats,
    gather,
    lerp,
    namespace,
)

GROUP = 20
"""Members that are drawn together. More would be spread more evenly, and take more memory."""
_COUPLED = 0.85  # of a member's value that its rank decides; at 1 the ranks would show as terraces
_SKEW = (
    0.24  # of the noise, since rain can grow by more than it can fade; higher makes cores rarer and heavier
)
_TREND = 0.25  # of the noise, which a member has everywhere: its own growth or decay
_CHURN = 0.6  # pixels a step at which the noise's waves drift apart; higher renews the cells sooner
_STRIDES = 0.7548777, 0.5698403  # of the R2 sequence, which puts any number of points far apart on a torus


def members(nowcast: Nowcast, swerve: PerClip, lead: Steps, seed: int) -> Iterator[Planes]:
    """Yield one member after another, without end. A member is one course of events through all leads.

    `swerve` is the standard error of the velocity, in pixels a step.
    """
    seen, cell, left = nowcast.field.seen, nowcast.cell, nowcast.evolution.correlation_after(lead)
    lost = collapse([*nowcast.bands[:-1], 0 * nowcast.bands[-1]], (1 - left * left) ** 0.5) * seen
    spread = enlarge(nowcast.around(shrink(lost * lost, cell), 2) ** 0.5, cell, seen.shape)
    pattern = nowcast.pattern(lead)
    mean, width = nowcast.arrived(pattern, lead, lead), nowcast.moved(spread, lead, lead).clip(0)
    xp, wet, levels = namespace(seen), shrink(spread * seen, cell), constant(_levels, seen)
    travelled = (
        (nowcast.velocity * wet).sum((2, 3), keepdims=True) / (wet.sum(PIXELS, keepdims=True) + TINY) * lead
    )
    # One mapping gives all members the observed intensities between them, so that their totals may differ.
    white = _skewed(
        xp.asarray(np.random.default_rng(0).standard_normal(seen.shape[2:], np.float32), device=seen.device)
    )
    old = histogram(pattern + spread * lerp(white, white.clip(levels[0], levels[-1]), _COUPLED), seen)
    drawn = xp.empty((GROUP, *seen.shape), dtype=seen.dtype, device=seen.device)
    for group in count():
        rng = np.random.default_rng([seed, group])
        noise = _surrogate(lost, travelled, lead, rng)
        # Members come in opposite pairs, so that any even number of them has no bias in motion or growth.
        for index, draw in enumerate(np.kron(rng.standard_normal((GROUP // 2, 3)), [[1], [-1]]).tolist()):
            # One periodic noise serves the whole group: each member sees another part of it.
            offset = [
                int(side * index * stride) for side, stride in zip(noise.shape[2:], _STRIDES, strict=True)
            ]
            own = xp.roll(noise, offset, (2, 3))[..., : seen.shape[2], : seen.shape[3]] + _TREND * draw[2]
            astray = xp.concatenate([swerve * lead * part + 0 * wet for part in draw[:2]], 1)
            drawn[index] = warp(mean, astray, cell) + width * _skewed(own)
        for raw in drawn:
            rank = (drawn < raw).sum(0, dtype=xp.uint8)
            even = mean + width * gather(levels[None], rank.reshape(1, -1)).reshape(rank.shape)
            yield nowcast.values(lerp(raw, even, _COUPLED), old, nowcast.observed)


def _surrogate(lost: Planes, travelled: Array, lead: Steps, rng: "np.random.Generator") -> Planes:
    """Return periodic noise of unit variance with the amplitude spectrum of `lost`, and at least its size."""
    xp, size = namespace(lost), [cv2.getOptimalDFTSize(side) for side in lost.shape[2:]]
    amplitude = abs(xp.fft.rfft2(lost - lost.mean(PIXELS, keepdims=True), size))
    shape = amplitude.shape[2:]
    parts = (
        np.fft.fftfreq(size[0])[:, None],
        np.fft.rfftfreq(size[1]),
        rng.random(shape),
        rng.normal(size=shape),
    )
    down, across, start, speed = (xp.asarray(part.astype(np.float32), device=lost.device) for part in parts)
    turns = start + speed * xp.hypot(down, across) * (_CHURN * lead)
    angle = (turns - across * travelled[:, :1] - down * travelled[:, 1:]) * math.tau
    noise = floats(xp.fft.irfft2(amplitude * (xp.cos(angle) + 1j * xp.sin(angle)), size))
    return noise / ((noise * noise).mean(PIXELS, keepdims=True) + TINY) ** 0.5


def _skewed(normal: Array) -> Array:
    return normal + _SKEW * (normal.clip(-0.5 / _SKEW) ** 2 - 1)


def _levels() -> np.ndarray:
    return _skewed(np.array([NormalDist().inv_cdf((rank + 0.5) / GROUP) for rank in range(GROUP)]))
