"""Local Fourier transforms and arithmetic on their phases."""

from phasecast.spectral._phase import phase_difference
from phasecast.spectral._windows import hann

__all__ = ["hann", "phase_difference"]
