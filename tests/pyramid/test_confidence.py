import numpy as np
import pytest
from precision import bound
from textures import panning

from phasecast import estimate_motion

each_model = pytest.mark.parametrize("model", ["default", "fast"])
each_grain = pytest.mark.parametrize("blur", [0, 1, 3])


@each_model
@each_grain
def test_a_shifted_texture_is_trusted(model, blur):
    assert estimate_motion(*panning([0, 1], (3.3, -2.4), blur=blur), model=model).confidence.mean() > 0.9


@each_model
@each_grain
def test_unrelated_noise_is_not(model, blur):
    noise = (panning([0], (0, 0), blur=blur, seed=seed)[0] for seed in (1, 2))
    assert estimate_motion(*noise, model=model).confidence.mean() < 0.2


def test_confidence_is_local():
    earlier, later = panning([0, 1], (2, 1), blur=1)
    later[:, 100:] = panning([0], (0, 0), blur=1, seed=1)[0][:, 100:]
    confidence = estimate_motion(earlier, later).confidence
    assert confidence[:, :80].mean() > 0.9
    assert np.mean(confidence[:, 115:]) < 0.2


@pytest.mark.parametrize("degrees", [0, 30, 45, 90])
def test_a_lone_edge_does_not_determine_a_shift(degrees):
    y, x = np.mgrid[-48:48, -48:48]
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 96, 96))
    pair = np.tanh([across / 1.5, (across - 2) / 1.5]) + noise
    assert estimate_motion(*pair).confidence[16:-16, 16:-16].max() < 0.3


@each_model
@pytest.mark.parametrize(
    ("velocity", "noise", "error"), [((0.1, 0), 0, bound(0.008, rounded=1 / 32)), ((2.3, -1.4), 0.06, 0.14)]
)
def test_motion_is_precise_on_slow_drift_and_in_noise(model, velocity, noise, error):
    pair = panning([0, 1], velocity, blur=2) + np.random.default_rng(0).normal(0, noise, (2, 120, 160))
    shift = estimate_motion(*pair, model=model).shift[12:-12, 12:-12]
    assert np.linalg.norm(shift - velocity, axis=-1).mean() < error
