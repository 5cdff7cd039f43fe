"""Local Fourier transforms and arithmetic on their phases (Nogga 2020, chapters 2 and 3).

Pure functions, batched over any leading axes and differentiable, in float32 or float64 on any device.
Half precision is taken too, and computed in float32.
Spectra are halves, laid out as by `torch.fft.rfft2`. A shift is `(dx, dy)` in pixels, positive right and
down, from the earlier frame to the later.
"""

from phasecast.spectral._cells import grid_shape, overlap_add
from phasecast.spectral._phase import phase_add, phase_difference, phase_ramp
from phasecast.spectral._shifts import (
    correlation_spectrum,
    cross_correlation,
    shift_by_argmax,
    shift_by_phase_slope,
    shift_by_soft_argmax,
)
from phasecast.spectral._transform import ilft, ilft_moving, lft
from phasecast.spectral._windows import (
    confined_gaussian,
    fit_flat_top,
    flat_top,
    generalised_normal,
    hann,
    planck_taper,
    rectangle,
)

__all__ = [
    "confined_gaussian",
    "correlation_spectrum",
    "cross_correlation",
    "fit_flat_top",
    "flat_top",
    "generalised_normal",
    "grid_shape",
    "hann",
    "ilft",
    "ilft_moving",
    "lft",
    "overlap_add",
    "phase_add",
    "phase_difference",
    "phase_ramp",
    "planck_taper",
    "rectangle",
    "shift_by_argmax",
    "shift_by_phase_slope",
    "shift_by_soft_argmax",
]
