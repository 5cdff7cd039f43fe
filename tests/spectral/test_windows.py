import numpy as np
import pytest
import torch
from scipy.signal import windows
from torch.autograd import gradcheck
from torch.testing import assert_close

from phasecast.errors import InputError
from phasecast.spectral import confined_gaussian, flat_top, generalised_normal, hann, planck_taper, rectangle

WINDOWS = [confined_gaussian, flat_top, generalised_normal, hann, planck_taper, rectangle]


def textbook_confined_gaussian(size, sigma=0.17):
    def g(x):
        return np.exp(-(((x - (size - 1) / 2) / (2 * size * sigma)) ** 2))

    n = np.arange(size)
    return g(n) - g(-0.5) * (g(n + size) + g(n - size)) / (g(size - 0.5) + g(-size - 0.5))


def textbook_planck_taper(size, taper=0.4):
    ramp = taper * (size + 1)
    inward = np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1))
    return np.array([1 / (1 + np.exp(ramp / n - ramp / (ramp - n))) if n < ramp else 1 for n in inward])


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize(
    ("make", "profile"),
    [
        (confined_gaussian, textbook_confined_gaussian),
        (flat_top, lambda size: windows.flattop(2 * size + 1)[1::2]),
        (generalised_normal, lambda size: windows.general_gaussian(size, 2, 0.3 * size / 2**0.25)),
        (hann, lambda size: windows.hann(size + 2)[1:-1]),
        (planck_taper, textbook_planck_taper),
        (rectangle, np.ones),
    ],
)
def test_separable_window_is_the_outer_product_of_its_profile(make, profile, size):
    assert_close(make(size, dtype=torch.float64), torch.from_numpy(np.outer(profile(size), profile(size))))


@pytest.mark.parametrize("make", WINDOWS)
@pytest.mark.parametrize("radial", [False, True])
def test_window_is_symmetric_in_the_dtype_and_on_the_device_asked(make, radial, dtype, device):
    for size in (1, 2, 8, 9):
        window = make(size, radial=radial, dtype=dtype, device=device)
        assert (window.shape, window.dtype, window.device.type) == ((size, size), dtype, device.type)
        assert_close(window, window.T)
        assert_close(window, window.flip(0))


@pytest.mark.parametrize("make", WINDOWS)
def test_radial_window_depends_on_distance_alone(make):
    radial, separable = make(13, radial=True), make(13)
    assert_close(radial[6] * radial[6, 6], separable[6])
    assert_close(radial[6 + 3, 6 + 4], radial[6, 6 + 5])
    assert radial[0, 0] == 0


@pytest.mark.parametrize("size", [1, 2, 9, 256])
def test_hann_has_no_zero_edge_samples(size):
    assert hann(size).min() > 0


@pytest.mark.parametrize("radial", [False, True])
@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (confined_gaussian, "sigma", 0.17),
        (confined_gaussian, "sigma", 0.005),
        (flat_top, "coefficients", [0.4, 0.5, 0.1]),
        (generalised_normal, "width", 0.3),
        (generalised_normal, "power", 0.8),
        (planck_taper, "taper", 0.3),
    ],
)
def test_shape_parameters_are_learnable(make, name, value, radial):
    parameter = torch.tensor(value, dtype=torch.float64, requires_grad=True)
    assert gradcheck(lambda x: make(7, radial=radial, dtype=torch.float64, **{name: x}), parameter)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hann(0), "size=0"),
        (lambda: hann(4.5), "size=4.5"),
        (lambda: hann(4, dtype=torch.int32), "torch.int32"),
        (lambda: confined_gaussian(9, sigma=0), "sigma=0"),
        (lambda: generalised_normal(9, power=-1), "power=-1"),
        (lambda: planck_taper(9, taper=0.6), "taper=0.6"),
        (lambda: flat_top(9, coefficients=[]), r"\(0,\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
