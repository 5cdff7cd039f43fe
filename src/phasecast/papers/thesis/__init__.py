"""The predictor of Nogga (2020), *Video Prediction using Local Phase Differences*, and its variants."""

from phasecast.papers.thesis.model import LocalPhasePredictor
from phasecast.papers.thesis.settings import ThesisSettings

__all__ = ["LocalPhasePredictor", "ThesisSettings"]
