import pytest
import torch

from phasecast import spectral

pytestmark = pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)


def moved(frames, window, shift):
    spectra = spectral.lft(frames, window, hop=2, padding=2)
    ramp = spectral.phase_ramp(shift, 13)
    still = spectral.ilft(spectra, window, hop=2, shape=frames.shape)
    return still, spectral.ilft_moving(spectra, ramp, window, hop=2, behind=frames)


def test_transforms_are_those_of_the_same_values_in_float32(noise, half):
    given = (
        noise(40, 44).to(half).requires_grad_(),
        spectral.hann(9, dtype=half),
        torch.tensor([1.5, -1]).to(half),
    )
    results = moved(*given)
    torch.testing.assert_close(results, moved(*(part.float() for part in given)))
    torch.testing.assert_close(results[0], given[0].float())
    results[0].sum().backward()
    torch.testing.assert_close(given[0].grad, torch.ones_like(given[0]))


@pytest.mark.parametrize(
    "function", [spectral.correlation_spectrum, spectral.shift_by_argmax, spectral.shift_by_soft_argmax]
)
def test_correlations_are_too(noise, half, function):
    correlation = noise(3, 9, 9).to(half)
    torch.testing.assert_close(function(correlation), function(correlation.float()))


@pytest.mark.parametrize("window", [spectral.confined_gaussian, spectral.flat_top, spectral.planck_taper])
@pytest.mark.parametrize("radial", [False, True])
def test_a_window_is_rounded_once(half, window, radial):
    assert torch.equal(window(301, radial=radial, dtype=half), window(301, radial=radial).to(half))
