import pytest
import torch
from spectral import thesis_algorithms as thesis
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from phasecast.errors import InputError
from phasecast.spectral import phase_add, phase_difference, phase_ramp


@pytest.fixture
def pair(noise):
    return torch.view_as_complex(noise(2, 3, 4, 2) - 0.5).unbind()


def test_difference_is_algorithm_2(pair):
    assert_close(phase_difference(*pair), thesis.get_phase_differences(*pair))


def test_floor_and_spectra_broadcast(pair, noise):
    earlier, later, floor = pair[0][0], pair[1], noise(3, 1)
    cross = later * earlier.conj()
    assert_close(phase_difference(earlier, later, floor=floor), cross / (cross.abs() + floor))


def test_difference_passes_gradcheck_twice_over(pair, noise):
    def difference(earlier, later, floor):
        return phase_difference(earlier, later, floor=floor)

    inputs = [x.clone().requires_grad_() for x in (*pair, noise(3, 1))]
    assert gradcheck(difference, inputs)
    assert gradgradcheck(difference, inputs, fast_mode=True)


def test_blank_spectra_stay_zero_under_a_floor_of_zero(dtype):
    blank = torch.zeros(3, dtype=dtype.to_complex(), requires_grad=True)
    difference = phase_difference(blank, blank, floor=blank.abs().mean())
    difference.real.sum().backward()
    assert not difference.any()
    assert not blank.grad.any()


@pytest.mark.parametrize("size", [12, 13])
def test_ramp_moves_content_right_and_up(noise, size, dtype, device):
    cell, moved = torch.zeros(2, size, size, dtype=dtype, device=device)
    cell[4:8, 2:7] = moved[2:6, 5:10] = noise(4, 5)
    ramp = phase_ramp(cell.new_tensor([3, -2]), size)
    assert_close(torch.fft.irfft2(phase_add(torch.fft.rfft2(cell), ramp), s=cell.shape), moved)


def test_ramps_add_as_their_shifts_do(noise):
    first, second = noise(2, 5, 2)
    assert_close(phase_add(phase_ramp(first, 8), phase_ramp(second, 8)), phase_ramp(first + second, 8))


def test_ramp_passes_gradcheck(noise):
    assert gradcheck(lambda shift: phase_ramp(shift, 5), noise(2, 2).requires_grad_())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda z: phase_difference(z.real, z), "expected complex"),
        (lambda z: phase_difference(z, z, floor=-1), "floor=-1"),
        (lambda z: phase_add(z, z.mT), r"\(3, 4\) and \(4, 3\)"),
        (lambda z: phase_ramp(torch.ones(2, 3), 8), r"\(2, 3\)"),
        (lambda z: phase_ramp(torch.tensor([1, 2]), 8), "torch.int64"),
        (lambda z: phase_ramp(torch.ones(2), 0), "size=0"),
    ],
)
def test_bad_input_is_named(pair, call, message):
    with pytest.raises(InputError, match=message):
        call(pair[0])
