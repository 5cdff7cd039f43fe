"""One training loop for every model."""

from phasecast.training.loop import Progress, TrainingResult, train

__all__ = ["Progress", "TrainingResult", "train"]
