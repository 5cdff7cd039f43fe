"""The predictor of Mosbach and Behnke, *Fourier-based Video Prediction through Relational Object Motion*."""

from phasecast.papers.relational.base import Related, RelationalSettings, Window
from phasecast.papers.relational.model import Relational

__all__ = ["Related", "Relational", "RelationalSettings", "Window"]
