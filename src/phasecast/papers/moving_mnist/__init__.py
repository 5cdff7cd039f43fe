"""Sprites in an arena whose walls and speeds are learned from sequences of frames."""

from phasecast.papers.moving_mnist.model import ArenaSettings, SpritePredictor

__all__ = ["ArenaSettings", "SpritePredictor"]
