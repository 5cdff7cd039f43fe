"""The models that hand what they cannot explain to a shipped one, and which one that is."""

import torch

from phasecast.models import shared_model
from phasecast.papers.moving_mnist import SpritePredictor
from phasecast.papers.relational.layered import LayeredPredictor
from phasecast.predictor import Predictor


class Objects(LayeredPredictor):
    def fallback(self, device: torch.device) -> Predictor:
        return shared_model("default", device)


class Arena(SpritePredictor):
    def fallback(self, device: torch.device) -> Predictor:
        return shared_model("objects", device)
