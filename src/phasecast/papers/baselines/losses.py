"""How the baselines are trained on frames that are mostly black, where a blank forecast is a ready trap."""

from numpy.random import Generator
from torch import Tensor

from phasecast import metrics
from phasecast.papers.autoregressive import Autoregressive
from phasecast.predictor import Clips

DARK_LOGIT = -6.0
"""The logit that every pixel starts from, in a network that ends in a sigmoid."""
_L1_WEIGHT = 0.5  # the weight of the absolute error; more clears the background, and dims what is uncertain
_PACE = 0.25  # of the common warm-up's. A short horizon teaches more in a second, and a long one drift


class SlowCurriculum(Autoregressive):
    """A network that knows nothing of motion at first, and so stays longer on short horizons."""

    def loss(self, past: Clips, future: Clips, done: float, rng: Generator) -> Tensor:
        return super().loss(past, future, done * _PACE, rng)


def cross_entropy(prediction: Clips, truth: Clips) -> Tensor:
    return metrics.bce(prediction, truth.clamp(0, 1)).mean()


def squared_and_absolute(prediction: Clips, truth: Clips) -> Tensor:
    difference = prediction - truth
    return difference.square().mean() + _L1_WEIGHT * difference.abs().mean()


def straight_through_clamp(planes: Tensor) -> Tensor:
    """Clamp to [0, 1] but pass the gradient, so that a pixel which went dark can learn to light up."""
    return planes.detach().clamp(0, 1) + (planes - planes.detach())
