"""The models that hand what they cannot explain to a shipped one, and which one that is."""

from functools import cache
from typing import Any

import torch

from phasecast.models import shared_model
from phasecast.papers.moving_mnist import SpritePredictor
from phasecast.papers.relational.layered import LayeredPredictor
from phasecast.predictor import Predictor
from phasecast.pyramid import Pyramid


@cache
def tracking_pyramid() -> Pyramid:
    """Return the default model for arrays, whose flow and background the tracker reads."""
    model: Any = shared_model("default", torch.device("cpu"))
    return Pyramid(model.plain_weights())


class Objects(LayeredPredictor):
    def fallback(self, device: torch.device) -> Predictor:
        return shared_model("default", device)

    def pyramid(self) -> Pyramid:
        return tracking_pyramid()


class Arena(SpritePredictor):
    def fallback(self, device: torch.device) -> Predictor:
        return shared_model("objects", device)
