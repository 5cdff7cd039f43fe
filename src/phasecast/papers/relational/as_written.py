"""The paper's own model (Mosbach and Behnke 2021, section 3), with one object to a channel.

A transformation is a phase difference, and eq. 2 reads it as a vector. That reading is linear: to apply the
inverse of a transformation is to subtract its vector. So the steps between measuring and drawing use vectors,
as complex numbers `dx + i dy`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Complex, Float
from torch import Tensor, nn

from phasecast import spectral
from phasecast.errors import InputError
from phasecast.papers.autoregressive import Autoregressive, Context
from phasecast.predictor import Clips, MotionField
from phasecast.settings import check_settings

Links = Complex[Tensor, "batch parent child"]
"""Each child's motion relative to each candidate parent. On the diagonal is its absolute motion."""
Graph = Float[Tensor, "batch parent child"]
"""The probability of each link. On the diagonal is that of having no parent."""

_MOST_OBJECTS = 32
_STILL = 1e-2  # pixels a step; a shorter vector has no direction
_ALIKE = 1e-6  # of 1 - cos, below which two directions are the same
_FASTEST = 1.5  # radians a step; from 2 on, the circular residual overshoots without bound
_VISIBLE = 0.02  # of the frames' range, above which a pixel has its object's motion
_LEAST_ODDS = -25.0  # of a link beside a child's best; it keeps the graph's Laplacian invertible


@dataclass(frozen=True)
class WrittenSettings:
    hidden: int = 64
    context: int = 5
    graph: bool = True
    """False is the paper's NoGraph: the identity matrix."""
    acyclic: bool = True
    """Share the probability among graphs without cycles. If false, each child chooses by itself."""

    def __post_init__(self) -> None:
        check_settings(self, hidden=range(1, 513), context=range(3, 65))


class Motion(NamedTuple):
    velocity: Links
    acceleration: Links
    memory: Tensor | None


class RelationalAsWritten(Autoregressive):
    kind = "relational-as-written"
    settings_type = WrittenSettings
    settings: WrittenSettings
    batch_size, learning_rate, seed_frames = 32, 1e-2, 5  # the paper's footnote 3
    fills_context = False

    def __init__(self, settings: WrittenSettings) -> None:
        super().__init__()
        self.settings, self.context = settings, settings.context
        self.memory, self.choice = nn.GRUCell(6, settings.hidden), nn.Linear(settings.hidden, 2)
        self.sharpness, self.root_odds = nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(()))

    def rollout(self, past: Clips) -> Iterator[Tensor]:
        (height, width), spectrum = past.shape[-2:], torch.fft.rfft2(past[:, -1])
        fy, fx = (
            f(n, device=past.device) for f, n in ((torch.fft.fftfreq, height), (torch.fft.rfftfreq, width))
        )
        for travel in self.travels(past):
            dx, dy = (-1j * math.tau * part[..., None, None] for part in (travel.real, travel.imag))
            ramp = (dy * fy[:, None]).exp() * (dx * fx).exp()
            yield torch.fft.irfft2(spectral.phase_add(spectrum, ramp), (height, width))

    def motion(self, state: Context) -> MotionField:
        """Give each pixel the last step of the object that stands out most there."""
        past = self.scaled(state.frames)[0][:, -2:]
        strength, owner = _levelled(past)[:, -1].abs().max(1, keepdim=True)
        steps = velocities(past)[:, 0].gather(1, owner.flatten(1)).view_as(owner) / state.spacing
        shown = strength > _VISIBLE
        return MotionField(torch.cat([steps.real, steps.imag], 1) * shown, strength * shown)

    def travels(self, past: Clips) -> Iterator[Complex[Tensor, "batch object"]]:
        """Yield how far each object will have gone after one step, after two, and so on."""
        motion, graphs = self.observed(past)
        relative = motion.velocity
        while True:
            yield compose(relative, graphs[-1])
            motion = self._next(motion)
            relative = relative + motion.velocity

    def observed(self, past: Clips) -> tuple[Motion, list[Graph]]:
        """Return the motion that is expected next, and the graph as it stood from the third frame on."""
        if past.shape[2] > _MOST_OBJECTS:
            raise InputError(f"the frames have {past.shape[2]} channels; this model takes {_MOST_OBJECTS}")
        absolute, identity = velocities(past), torch.eye(past.shape[2], device=past.device)
        first, *rest = (absolute[..., None, :] - absolute[..., None] * (1 - identity)).unbind(1)
        odds = (self.root_odds * identity).expand(first.shape)
        if not rest:
            return Motion(first, 0 * first, None), [identity.expand(first.shape)]
        expected, graphs = Motion(first, first, None), list[Graph]()
        for before, velocity in zip([first, *rest], rest, strict=False):
            if graphs:
                odds = odds - self.sharpness * (cosine_distance(expected.velocity, velocity) + _ALIKE).log()
            graphs.append(self._graph(odds, identity))
            expected = self._next(Motion(velocity, velocity - before, expected.memory))
        return expected, graphs

    def _graph(self, odds: Tensor, identity: Tensor) -> Graph:
        if not self.settings.graph:
            return identity + 0 * odds
        return forest_marginals(odds) if self.settings.acyclic else odds.softmax(1)

    def _next(self, motion: Motion) -> Motion:
        """Add the residual of section 3.2 to the acceleration: a mix of the linear and the circular one."""
        velocity, acceleration, memory = motion
        before = velocity - acceleration
        inputs = torch.view_as_real(torch.stack([before, velocity, acceleration], -1))
        memory = self.memory(inputs.reshape(-1, 6), memory)
        linear, circular = self.choice(memory).softmax(-1).T.reshape(2, *velocity.shape)
        rate = (velocity * before.conj() + _STILL**2).angle().clamp(-_FASTEST, _FASTEST)
        acceleration = acceleration - linear * acceleration - circular * rate**2 * velocity
        return Motion(velocity + acceleration, acceleration, memory)


def _levelled(frames: Clips) -> Clips:
    """Take away each channel's ground, whose energy would outweigh the object's."""
    return frames - frames.flatten(3).median(3).values[..., None, None]


def velocities(frames: Clips) -> Complex[Tensor, "batch step object"]:
    """Return the mean difference between adjacent bins of each phase difference, by energy (eqs. 1, 2)."""
    spectra = torch.fft.rfft2(_levelled(frames))
    cross, steps = spectra[:, 1:] * spectra[:, :-1].conj(), []
    for axis in (-1, -2):
        later, earlier = (cross.narrow(axis, start, cross.shape[axis] - 1) for start in (1, 0))
        steps.append((later * earlier.conj()).sum((-2, -1)).angle() * (-frames.shape[axis] / math.tau))
    return torch.complex(*steps)


def cosine_distance(first: Tensor, second: Tensor) -> Tensor:
    """Return 1 less the cosine similarity, in a form that stays exact near 0, and is 0 for two at rest."""
    first, second = (
        vector / (vector.real**2 + vector.imag**2 + _STILL**2).sqrt() for vector in (first, second)
    )
    return torch.view_as_real(first - second).square().sum(-1) / 2


def forest_marginals(odds: Tensor) -> Graph:
    """Return each link's probability over all forests, by the matrix-tree theorem (Koo et al. 2007).

    A circle looks the same from both of its ends, so only the rest of the graph can tell parent from child.
    """
    device, identity = odds.device, torch.eye(odds.shape[1], dtype=torch.float64, device="cpu")
    weights = (odds - odds.amax(1, keepdim=True)).clamp(min=_LEAST_ODDS).cpu().double().exp()
    inverse = torch.linalg.inv(weights.sum(1).diag_embed() - weights * (1 - identity))
    return (weights * (inverse.diagonal(0, 1, 2)[:, None] - inverse.mT * (1 - identity))).float().to(device)


def compose(relative: Links, graph: Graph) -> Complex[Tensor, "batch object"]:
    """Add each parent's motion to its child's, down to the deepest level that the graph can have."""
    own, links = (graph * relative).sum(1), graph - graph.diagonal(0, 1, 2).diag_embed()
    absolute = own
    for _ in range(1, graph.shape[1]):
        absolute = own + (links * absolute[..., None]).sum(1)
    return absolute
