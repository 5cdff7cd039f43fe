"""A learned prior on an object's whole speed, by which its steps on each axis sharpen those on the other.

A network that has to find this out from the steps alone takes far longer to train, and stays worse.
"""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn

from phasecast.papers.moving_mnist.subpixel_filter import CUT_SHORT, REBOUNDS, Belief

_BINS = 256  # of the prior's table, for each pixel a frame
_MODES = 8
LOG_GAIN = 4  # scales the logarithms, so that a width can fall a hundredfold within a few hundred updates
_FLOOR = 1e-6  # the probability of a bin that no mode covers
_ANYWHERE = 0.1  # the likelihood of the two steps round a turn, which a mirror explains and `anywhere` skips
_TINY = 1e-18


class SpeedPrior(nn.Module):
    """A mixture of normal distributions that starts out flat, and the probability of each kind of rebound.

    Walls that stop and walls that mirror each have their own weights for both.
    """

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.centres = nn.Parameter((torch.arange(_MODES) + 0.5) * reach / _MODES)
        self.widths, self.odds = nn.Parameter(torch.zeros(_MODES)), nn.Parameter(torch.zeros(2, _MODES))
        self.rebounds = nn.Parameter(torch.zeros(2, len(REBOUNDS)))

    def nll(self, belief: Belief) -> Float[Tensor, " object"]:
        """Return the negative log probability of the speed that the steps imply."""
        across, down = _likelihood(self._weighed(belief)).unbind(1)
        return -((self._pairs(belief) * down).sum(1) * across).sum(0).log()

    def rebound_nll(self, belief: Belief) -> Float[Tensor, "2 object"]:
        """Return the negative log probability of the kind of rebound that the steps imply."""
        turns = belief.fit.new_tensor([_ANYWHERE, 1, 1])[:, None, None]
        kinds = _normalised(belief.evidence() * torch.where(belief.mirrored, turns, 1))
        return -(kinds * self._rebounds(belief)[:, None]).sum(0).log()

    @torch.no_grad()
    def describe(
        self, belief: Belief
    ) -> tuple[Float[Tensor, "object 2 length"], Float[Tensor, "object 2 feature"]]:
        """Return the log probability of each length of a free next step, and features for the network."""
        belief = self._weighed(belief)
        pairs, (across, down) = self._pairs(belief), _likelihood(belief).unbind(1)
        prior = torch.stack([(pairs * down).sum(1), (pairs * across[:, None]).sum(0)], 1)
        belief = belief._replace(fit=belief.fit * _normalised(prior))
        # The newest step was longer than a free one, as long, or shorter.
        cases = torch.stack(
            [belief.within(*ends).sum((0, 1)) for ends in ((-math.inf, 0), (0, 1), (1, math.inf))]
        )
        posterior, probability = (
            _likelihood(belief),
            torch.cat([_normalised(belief.next_lengths(self.reach)), _normalised(cases)]),
        )
        mean = (posterior * belief.speeds).sum(0, keepdim=True)
        spread = (posterior * (belief.speeds - mean).square()).sum(0, keepdim=True)
        logs, angle = (probability * 300).log1p(), math.tau * mean
        rest = mean / 2, angle.sin(), angle.cos(), (spread + _FLOOR).log() / 5, cases.sum(0, keepdim=True) > 0
        return logs[: -len(cases)].permute(2, 1, 0), torch.cat([2 * probability, logs / 3, *rest]).permute(
            2, 1, 0
        )

    def _rebounds(self, belief: Belief) -> Float[Tensor, "rebound object"]:
        return (LOG_GAIN * self.rebounds).softmax(1)[belief.mirrored.long()].T

    def _weighed(self, belief: Belief) -> Belief:
        return belief._replace(fit=belief.fit * self._rebounds(belief).detach()[:, None, None])

    def _pairs(self, belief: Belief) -> Float[Tensor, "speed speed object"]:
        """Return the prior probability of each pair of speeds, across and down."""
        bins = torch.arange(3 * _BINS * (self.reach + 1) // 2).to(belief.speeds) / _BINS
        widths = (LOG_GAIN * self.widths).exp() + 1 / _BINS
        modes = (-0.5 * ((bins - self.centres[:, None]) / widths[:, None]).square().clamp(max=60)).softmax(1)
        table = ((LOG_GAIN * self.odds).softmax(1) @ modes + _FLOOR) / bins.clamp(min=1)
        across, down = (_BINS * belief.speeds).square().unbind(1)
        whole = (across[:, None] + down).sqrt_().round_().int() + len(bins) * belief.mirrored.int()
        return table.flatten().index_select(0, whole.flatten()).view_as(whole)


def _likelihood(belief: Belief) -> Float[Tensor, "speed 2 object"]:
    return _normalised((belief.within(0, 1) + CUT_SHORT * belief.within(1, math.inf)).sum(0))


def _normalised(weights: Tensor) -> Tensor:
    """Scale to a sum of 1 along the first axis. Where nothing fits, all is equally likely."""
    weights = weights + _TINY
    return weights / weights.sum(0)
