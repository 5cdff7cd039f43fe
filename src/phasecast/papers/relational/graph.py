"""The graph of who moves relative to whom. Each object has one parent, or -1 for none, and no cycles.

Costs are negative log odds `(parent, child)`. Their last row is for having no parent, so that -1 indexes it.
"""

import numpy as np
from scipy.special import softmax


def cheapest_forest(costs: np.ndarray) -> np.ndarray:
    """Return the parents of the least total cost, by Chu, Liu and Edmonds. The last row must be finite."""
    count = costs.shape[1]
    best = np.where(np.eye(count + 1, count, dtype=bool), np.inf, costs).argmin(0)
    parents = np.where(best == count, -1, best)
    above = ancestry(parents)
    if not above.diagonal().any():
        return parents
    # Merge one cycle into a single node, solve that, and open the cycle where the solution enters it.
    inside = above[:, above.diagonal().argmax()]
    cycle, rest = np.flatnonzero(inside), np.flatnonzero(~inside)
    sources = np.append(rest, -1)
    entering = costs[np.ix_(sources, cycle)] - costs[parents[cycle], cycle]
    leaving = costs[np.ix_(cycle, rest)]
    merged = np.vstack(
        [
            np.append(np.inf, leaving.min(0)),
            np.column_stack([entering.min(1), costs[np.ix_(sources, rest)]]),
        ]
    )
    chosen = cheapest_forest(merged)
    source = np.where(chosen > 0, chosen - 1, -1)
    parents[rest] = np.where(chosen[1:] == 0, cycle[leaving.argmin(0)], sources[source[1:]])
    parents[cycle[entering[source[0]].argmin()]] = sources[source[0]]
    return parents


def ancestry(parents: np.ndarray) -> np.ndarray:
    """Return whether i is above j, at any depth. A member of a cycle is above itself."""
    above, child = np.zeros((len(parents) + 1, len(parents)), bool), np.arange(len(parents))
    step, elder = np.append(parents, -1), parents
    while not above[elder, child].all():
        above[elder, child] = True
        elder = step[elder]
    return above[:-1]


def link_probabilities(costs: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return the probability of each link, given the rest of the graph, laid out as `costs`."""
    logits = -costs
    logits[:-1][ancestry(parents).T | np.eye(len(parents), dtype=bool)] = -np.inf
    return softmax(logits, axis=0) if len(parents) else logits


def compose(relative: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Return positions `(object, time)` in the frame, given each one relative to its parent."""
    return relative + ancestry(parents).T @ relative
