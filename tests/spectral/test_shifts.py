import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from torch.autograd import gradcheck
from torch.testing import assert_close

from phasecast.errors import InputError
from phasecast.spectral import (
    correlation_spectrum,
    cross_correlation,
    hann,
    lft,
    phase_difference,
    phase_ramp,
    shift_by_argmax,
    shift_by_phase_slope,
    shift_by_soft_argmax,
)


def by_argmax(difference):
    return shift_by_argmax(cross_correlation(difference))


def by_soft_argmax(difference):
    return shift_by_soft_argmax(cross_correlation(difference))


READERS = [by_argmax, by_soft_argmax, shift_by_phase_slope]


@pytest.fixture(scope="module")
def panned(noise):
    """Return a function that gives the phase differences of 3x3 inner cells on crops of a panned texture."""

    def measure(shift, *, blur, size):
        texture = ndimage.gaussian_filter(noise(size * 2 + 80, size * 2 + 80).numpy(), blur)
        pair = texture, ndimage.shift(texture, shift[::-1], order=5)
        crops = torch.stack([torch.from_numpy(image[40:-39, 40:-39]) for image in pair])
        earlier, later = lft(crops - crops.mean(), hann(size), hop=size // 2)[:, 1:4, 1:4]
        floor = (earlier * later).abs().mean((-2, -1), keepdim=True)
        return phase_difference(earlier, later, floor=floor).flatten(0, 1)

    return measure


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(("shift", "size"), [((3, -2), 31), ((-1, 4), 32), ((24, -7), 128)])
def test_whole_pixel_pan_is_found_in_every_cell(panned, read, shift, size, dtype, device):
    found = read(panned(shift, blur=0, size=size).to(device, dtype.to_complex()))
    assert_close(found, torch.tensor([shift] * 9, dtype=dtype, device=device), atol=0.05, rtol=0)


@pytest.mark.parametrize(("blur", "size"), [(0.7, 32), (4, 160)], ids=["sharp", "very smooth"])
@pytest.mark.parametrize("shift", [(0.3, -0.7), (-1.25, 0.5)])
def test_sub_pixel_pan_is_found_in_every_cell(panned, shift, blur, size):
    found = shift_by_phase_slope(panned(shift, blur=blur, size=size))
    assert_close(found, found.new_tensor([shift] * 9), atol=0.05, rtol=0)


@settings(max_examples=60)
@given(size=st.integers(5, 24), reach=st.tuples(st.floats(-1, 1), st.floats(-1, 1)))
def test_slope_reads_a_ramp_back(size, reach):
    shift = torch.tensor(reach) * (size / 2 - 1)
    assert_close(shift_by_phase_slope(phase_ramp(shift, size)), shift, atol=1e-3, rtol=0)


def test_slope_of_stripes_is_the_shift_across_them():
    difference = phase_ramp(torch.tensor([0.4, 0.3]), 9)
    difference[1:] = 0
    assert shift_by_phase_slope(difference).tolist() == pytest.approx([0.4, 0], abs=1e-3)


@pytest.mark.parametrize("size", [8, 9])
def test_correlation_peaks_at_the_shift_and_inverts(size):
    ramp = phase_ramp(torch.tensor([2.0, -1.0]), size)
    correlation = cross_correlation(ramp)
    assert correlation[size // 2 - 1, size // 2 + 2] == pytest.approx(1)
    assert_close(correlation_spectrum(correlation), ramp)


def test_soft_argmax_lies_between_equal_peaks():
    correlation = torch.zeros(9, 9)
    correlation[2, 5:7] = 1
    assert shift_by_soft_argmax(correlation).tolist() == pytest.approx([1.5, -2])


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("size", [1, 8, 9])
def test_blank_cells_do_not_move(read, size):
    blank = lft(torch.zeros(6, 6), hann(size), hop=3)
    assert_close(read(phase_difference(blank, blank)), torch.zeros(3, 3, 2))


@pytest.mark.parametrize("read", READERS[1:])
@pytest.mark.parametrize("levels", [(0, 0), (0, 1), (1e-12, 1e-12), (0.5, 0.5)])
def test_blank_frames_have_finite_gradients(read, levels, dtype):
    frames = (torch.tensor(levels, dtype=dtype)[:, None, None] * torch.ones(12, 12)).requires_grad_()
    read(phase_difference(*lft(frames, hann(6), hop=3))).sum().backward()
    assert frames.grad.isfinite().all()


@pytest.mark.parametrize("size", [5, 6])
def test_gradcheck(noise, size):
    difference = phase_ramp(noise(2, 2), size) + 0.2 * torch.view_as_complex(noise(size, size // 2 + 1, 2))
    assert gradcheck(shift_by_phase_slope, difference.requires_grad_())
    assert gradcheck(
        lambda difference, temperature: shift_by_soft_argmax(
            cross_correlation(difference), temperature=temperature
        ),
        (difference, torch.tensor(0.3, dtype=torch.float64, requires_grad=True)),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross_correlation(torch.ones(5, 3)), "expected complex"),
        (lambda: shift_by_argmax(phase_ramp(torch.ones(2), 5)), "through cross_correlation"),
        (lambda: correlation_spectrum(torch.ones(4, 5)), r"\(4, 5\)"),
        (lambda: shift_by_soft_argmax(torch.ones(5, 5), temperature=0), "temperature=0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
