"""From tracks to relations and future positions (Mosbach and Behnke 2021, sections 3.1 and 3.2)."""

from typing import NamedTuple, Self

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.papers.relational.graph import cheapest_forest, compose, link_probabilities
from phasecast.papers.relational.primitives import Arc, dissimilarity, fit_circle, fit_line, fit_orbit

# Pixels of misfit that count as none. Less finds relations in rounding errors; more misses slight arcs.
PRECISION = 0.01
# Negative log priors for a line, a free circle and an orbit: about a parent, and with none. An object that is
# linear by itself is a root, though it also circles as seen from its child.
_LINKED, _ALONE = np.array([15.0, 15.0, 2.0]), np.array([0.0, 5.0, np.inf])
_UNKNOWNS = np.array([4, 5, 3])  # real numbers that each of the three fits
_MOST_EVIDENCE = 4.0  # frames' worth; real errors are correlated, so a longer track proves no more
_ALIKE = 0.01  # 1 - cos^2 past which a link loses credit, so that objects that merely keep pace stay apart
_MANOEUVRE = 0.4  # pixels of misfit at which a line forgets its past by a factor e a frame
# A track has changed course if it misses its primitive by these pixels, and ends this much straighter.
_ASTRAY, _STRAIGHTER = 0.2, 20


class Candidates(NamedTuple):
    """Each object's track relative to every possible parent, `(parent, child)`, and how it may go on."""

    tracks: np.ndarray
    times: np.ndarray
    line: Arc
    circle: Arc
    misfit: np.ndarray
    """The root mean square distance of a track from its best primitive, in pixels."""
    costs: np.ndarray

    @classmethod
    def of(cls, tracks: np.ndarray, times: np.ndarray) -> Self:
        """Fit every primitive to every pair of `tracks` (object, time)."""
        relative = tracks - np.vstack([tracks, np.zeros(len(times))])[:, None]
        arcs = fit_line(relative, times), fit_circle(relative, times), fit_orbit(relative, times)
        energy, missed = dissimilarity(Arc(*map(np.stack, zip(*arcs, strict=True))), relative, times)
        costs = _costs(energy, missed, np.isfinite(relative).sum(-1))
        line = fit_line(relative, times, fading=np.minimum(energy * missed[0] / _MANOEUVRE**2, 2))
        circle = arcs[2].where(costs[2] < costs[1], arcs[1])
        misfit = np.sqrt(energy * np.take_along_axis(missed, costs.argmin(0)[None], 0)[0])
        return cls(relative, times, line, circle, misfit, costs.min(0))

    def chosen(self, parents: np.ndarray) -> Self:
        """Keep one link for each child."""
        link = parents, np.arange(len(parents))
        return type(self)(
            self.tracks[link],
            self.times,
            self.line.pick(*link),
            self.circle.pick(*link),
            self.misfit[link],
            self.costs[link],
        )


class Relations(NamedTuple):
    """Each object's parent, and its motion relative to that."""

    parents: np.ndarray
    links: Candidates
    circular: np.ndarray
    """The weight of the circle against the line."""

    def at(self, leads: np.ndarray) -> np.ndarray:
        """Return positions `(object, lead)`, composed down the graph."""
        line, circle = self.links.line.at(leads), self.links.circle.at(leads)
        return compose(line + self.circular[:, None] * (circle - line), self.parents)


class RelationalDynamics(nn.Module):
    """Finds the graph, and lets a small GRU weigh linear against circular motion along each link.

    Without a `graph`, every object is a root: the paper's NoGraph.
    """

    def __init__(self, hidden: int, *, graph: bool) -> None:
        super().__init__()
        self.graph = graph
        self.memory = nn.GRU(6, hidden, batch_first=True)
        self.choice = nn.Linear(hidden, 2)

    def forward(self, features: Float[Tensor, "link time 6"]) -> Float[Tensor, " link"]:
        """Return the weight of the circle."""
        return self.choice(self.memory(features.to(self.choice.weight))[1][0]).softmax(-1)[:, 1]

    def parents(self, candidates: Candidates) -> np.ndarray:
        return cheapest_forest(self._allowed(candidates.costs))

    def probabilities(self, candidates: Candidates) -> np.ndarray:
        """Return the soft graph, `(parent, child)`, with a last row for having no parent."""
        return link_probabilities(self._allowed(candidates.costs), self.parents(candidates))

    def relate(self, tracks: np.ndarray, times: np.ndarray, parents: np.ndarray | None = None) -> Relations:
        """Return the relations of `tracks` (object, time), within a graph of `parents` if one is known."""
        candidates = Candidates.of(tracks, times)
        parents = self.parents(candidates) if parents is None else parents
        links = candidates.chosen(parents)
        curved = np.isfinite(links.tracks).sum(-1) > 2
        if not curved.any():
            return Relations(parents, links, np.zeros(len(parents)))
        return _after_changes(Relations(parents, links, curved * self(features(links)).numpy(force=True)))

    def _allowed(self, costs: np.ndarray) -> np.ndarray:
        return costs if self.graph else np.vstack([np.full_like(costs[:-1], np.inf), costs[-1:]])


def _after_changes(relations: Relations) -> Relations:
    """Let a track that has stopped or rebounded go on along its last straight stretch, and not curl."""
    parents, links, circular = relations
    if links.misfit.max() < _ASTRAY:
        return relations
    later = np.tri(len(links.times), dtype=bool).T[:, None]
    endings = np.where(later, links.tracks, np.nan)
    lines = fit_line(endings, links.times)
    misfits = np.sqrt(np.multiply(*dissimilarity(lines, endings, links.times)))
    straight = (np.isfinite(endings).sum(-1) > 2) & (misfits * _STRAIGHTER < links.misfit)
    changed = straight.any(0) & (links.misfit >= _ASTRAY)
    line = lines.pick(straight.argmax(0), np.arange(len(parents))).where(changed, links.line)
    return Relations(parents, links._replace(line=line), circular * ~changed)


def features(links: Candidates) -> Float[Tensor, "link time 6"]:
    """Describe each step by its velocity and acceleration, and by how far each primitive is from it.

    Nothing depends on the heading, so the GRU need not learn every direction by itself.
    """
    line, circle = links.line.at(links.times), links.circle.at(links.times)
    tracks = np.where(np.isfinite(links.tracks), links.tracks, circle)
    velocity = np.diff(tracks) / np.diff(links.times)
    # The acceleration as a change of speed and a turn, counted positive where it turns the circle's way.
    change = np.diff(velocity) * velocity[:, 1:].conj() / (np.abs(velocity[:, 1:]) + PRECISION) ** 2
    turn, rate = (
        change.imag * np.sign(links.circle.rate[:, None]),
        links.circle.rate[:, None] * links.times[0],
    )
    lengths = velocity[:, 1:], (tracks - line)[:, 2:], (tracks - circle)[:, 2:], rate + 0 * turn
    logs = [np.log(np.abs(length) + PRECISION / 10) / 3 + 0.5 for length in lengths]
    return torch.from_numpy(np.stack([np.tanh(4 * change.real), np.tanh(4 * turn), *logs], -1)).float()


def _costs(energy: np.ndarray, missed: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return the cost of each `(primitive, parent, child)`: the log of what the cosine similarity leaves."""
    freedom = 2 * seen - _UNKNOWNS[:, None, None]
    variance = energy * missed * seen / np.maximum(freedom, 1) + PRECISION**2
    evidence = np.clip(seen[-1] - 1.5, 0, _MOST_EVIDENCE)
    costs = evidence * np.log(variance)
    costs[:, :-1] += _LINKED[:, None, None] + evidence * np.log1p(missed[:, :-1] / _ALIKE)
    costs[:, -1] += _ALONE[:, None]
    # A link needs three frames, and half of those that the child was seen in.
    costs[:, :-1][:, (seen[:-1] < 3) | (2 * seen[:-1] < seen[-1])] = np.inf
    costs[1][seen < 4] += _ALONE[1]  # any three points lie on a circle
    return costs
