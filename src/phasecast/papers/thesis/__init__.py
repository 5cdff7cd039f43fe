"""The predictor of Nogga (2020), *Video Prediction using Local Phase Differences*, and its variants.

The thesis's symbols and equations, beside our names. Functions are in `phasecast.spectral`.

    x_{t-1}, x_t          `earlier`, `later`
    N, H, pS, N'          the settings `window`, `hop`, `padding`, `cell`
    L_y, L_x              `grid_shape`
    sigma, epsilon, K     the settings `sigma`, `floor`, `reach`
    PD; pd, lcc           `difference`; `correlation`
    Rlcc, RPD             inside `CorrelationRefiner`; what its `FoldedLayer` returns
    2.3                   `phase_ramp`
    2.4, 2.12, alg. 2     `phase_difference`
    2.5                   `cross_correlation`
    2.6 to 2.11, alg. 1   `lft`
    2.13, 2.14            `shift_by_argmax`, `shift_by_soft_argmax`, whose tau is `temperature`
    3.1, alg. 3           `phase_add`
    3.2, 3.7, alg. 4      `ilft`, with a = 1; it refuses windows that fail 3.10
    alg. 5                `LocalPhasePredictor.steps`
    4.1 to 4.4            `metrics.ssim`, `metrics.dssim`, `LocalPhasePredictor.error`
    4.5                   `flat_top`, whose n counts from the centre, which negates the odd a_k

Our shift is `(dx, dy)`, how far the content moves; eq. 2.1's delta has the opposite sign. Frames may have
any size, where the thesis needs H to divide U - 1 and V - 1, and are first scaled to their own range.
"""

from phasecast.papers.thesis.model import LocalPhasePredictor
from phasecast.papers.thesis.settings import ThesisSettings

__all__ = ["LocalPhasePredictor", "ThesisSettings"]
