"""The phase pyramid: measure, propose, carry, synthesise and damp."""

from phasecast.models.pyramid.model import PhasePyramid
from phasecast.models.pyramid.settings import BUDGETS, PyramidSettings

__all__ = ["BUDGETS", "PhasePyramid", "PyramidSettings"]
