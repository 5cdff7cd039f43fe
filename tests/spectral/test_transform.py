import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from spectral import thesis_algorithms as thesis
from torch.autograd import gradcheck
from torch.testing import assert_close

from phasecast.errors import InputError
from phasecast.spectral import (
    confined_gaussian,
    flat_top,
    generalised_normal,
    grid_shape,
    hann,
    ilft,
    lft,
    planck_taper,
    rectangle,
)

# Window, hop and padding. The last has too many values a cell for the matrix product, and takes the FFT.
GEOMETRIES = [(9, 2, 2), (5, 4, 0), (7, 1, 1), (19, 4, 3)]


@settings(max_examples=200)
@given(
    batch=st.lists(st.integers(1, 3), max_size=2),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    make_window=st.sampled_from(
        [confined_gaussian, flat_top, generalised_normal, hann, planck_taper, rectangle]
    ),
    radial=st.booleans(),
    size=st.integers(1, 20),
    padding=st.integers(0, 3),
    data=st.data(),
)
def test_round_trip_in_float32(noise, batch, shape, make_window, radial, size, padding, data):
    # The flat top crosses zero halfway to its edge, so it needs twice the overlap of the others.
    hop = data.draw(st.integers(1, max(1, size // (4 if make_window is flat_top else 2))))
    frames, window = noise(*batch, *shape, dtype=torch.float32), make_window(size, radial=radial)
    spectra = lft(frames, window, hop=hop, padding=padding)
    side = size + 2 * padding
    assert spectra.shape == (*batch, *grid_shape(shape, hop=hop), side, side // 2 + 1)
    assert_close(ilft(spectra, window, hop=hop, shape=shape), frames, atol=1e-5, rtol=0)


@pytest.mark.parametrize("size", [4, 5])
def test_round_trip_without_overlap_keeps_dtype_and_device(noise, size, dtype, device):
    frames = noise(2, 23, 30, dtype=dtype).to(device)
    restored = ilft(lft(frames, rectangle(size), hop=size), rectangle(size), hop=size, shape=(23, 30))
    assert_close(restored, frames, atol=50 * torch.finfo(dtype).eps, rtol=0)


def test_autocast_does_not_cost_precision(noise):
    frames = noise(30, 30, dtype=torch.float32)
    with torch.autocast("cpu"):
        assert_close(ilft(lft(frames, hann(5), hop=2), hann(5), hop=2, shape=(30, 30)), frames)


def test_cells_are_centred_on_multiples_of_the_hop():
    frame = torch.zeros(20, 30)
    frame[6, 15] = 1
    level = lft(frame, hann(7), hop=3)[..., 0, 0].real
    assert level[2, 5] == level.max() == pytest.approx(1)


def test_cells_keep_their_energy(noise):
    frame, window = noise(9, 9), hann(9, dtype=torch.float64)
    power = lft(frame, window, hop=4, padding=1)[1, 1].abs().square()
    assert_close((power.sum() + power[:, 1:].sum()) / 11**2, (frame * window).square().sum())


@pytest.mark.parametrize(("size", "hop", "padding"), GEOMETRIES)
def test_lft_is_half_of_algorithm_1(noise, size, hop, padding, device):
    frames, window = noise(2, 21, 29).to(device), noise(size, size, seed=1).to(device)
    literal = thesis.lft(frames, window, hop, padding)
    ours = lft(frames, window, hop=hop, padding=padding).flatten(1, 2)
    assert_close(ours, literal[..., : literal.shape[-1] // 2 + 1])


@pytest.mark.parametrize(("size", "hop", "padding"), GEOMETRIES)
def test_step_and_its_gradients_are_those_of_algorithm_5(noise, size, hop, padding, device):
    lopsided_window = noise(size, size, seed=1) + 0.1
    inputs = [x.to(device).requires_grad_() for x in (*noise(2, 3, 21, 29), lopsided_window)]
    ours, literal = (
        step(*inputs, hop, padding) for step in (thesis.predict_with_toolkit, thesis.predict_next_frame)
    )
    assert_close(ours, literal)
    assert_close(*(torch.autograd.grad(frames.square().sum(), inputs) for frames in (ours, literal)))


def test_step_moves_a_spot_on():
    y, x = torch.meshgrid(torch.arange(33.0), torch.arange(41.0), indexing="ij")
    spots = [(-((x - 15 - 2 * t) ** 2 + (y - 18 + t) ** 2) / 2).exp() for t in range(3)]
    prediction = thesis.predict_with_toolkit(spots[0], spots[1], confined_gaussian(15, radial=True), 2, 2)
    assert prediction.argmax() == spots[2].argmax()


@pytest.mark.parametrize("shape", [(3, 4), (11, 12)], ids=["few cells", "many cells"])
@pytest.mark.parametrize("size", [3, 4])
def test_gradcheck_of_the_step(noise, shape, size):
    inputs = [
        x.requires_grad_() for x in (noise(2, *shape), noise(2, *shape, seed=1), noise(size, size) + 0.5)
    ]
    assert gradcheck(lambda *inputs: thesis.predict_with_toolkit(*inputs, 2, 1), inputs, fast_mode=True)


@pytest.mark.parametrize("levels", [(0, 0), (0, 1), (1, 0), (0.5, 0.5)])
def test_blank_frames_have_finite_gradients(levels, dtype):
    inputs = [torch.full((17, 20), level, dtype=dtype, requires_grad=True) for level in levels]
    inputs.append(hann(5, dtype=dtype).requires_grad_())
    prediction = thesis.predict_with_toolkit(*inputs, 2, 1)
    assert all(x.isfinite().all() for x in (prediction, *torch.autograd.grad(prediction.sum(), inputs)))


def test_ilft_takes_a_lazily_conjugated_spectrum(noise):
    spectra = lft(noise(9, 9), hann(5), hop=2)
    assert_close(*(ilft(s, hann(5), hop=2, shape=(9, 9)) for s in (spectra.conj(), spectra.conj_physical())))


@pytest.mark.parametrize(
    ("window", "hop", "message"),
    [
        (hann(4), 5, "hop=5 leaves gaps .* size 4 .*NOLA.* at most 4"),
        (hann(9, radial=True), 9, r"hop=9 leaves pixel \(x=4, y=3\) .*NOLA"),
        (torch.zeros(3, 3), 1, "NOLA"),
    ],
)
def test_nola_failure_is_named(window, hop, message):
    spectra = lft(torch.ones(20, 20), window, hop=hop)
    with pytest.raises(InputError, match=message):
        ilft(spectra, window, hop=hop, shape=(20, 20))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frames": torch.ones(8, 8, dtype=torch.uint8)}, "torch.uint8"),
        ({"frames": torch.ones(8, 8).numpy()}, "ndarray"),
        ({"frames": torch.ones(8)}, r"\(8,\)"),
        ({"frames": torch.ones(0, 8)}, r"\(0, 8\)"),
        ({"window": torch.ones(3, 4)}, r"\(3, 4\)"),
        ({"hop": 0}, "hop=0"),
        ({"hop": 1.5}, "hop=1.5"),
        ({"padding": -1}, "padding=-1"),
    ],
)
def test_lft_names_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        lft(**{"frames": torch.ones(8, 8), "window": hann(3), "hop": 2} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spectra": torch.ones(5, 5, 3, 2)}, "expected complex"),
        ({"spectra": torch.ones(5, 5, 3, 3, dtype=torch.complex64)}, r"\(5, 5, 3, 3\)"),
        ({"window": hann(5)}, "window of size 5"),
        ({"window": hann(2)}, "window of size 2"),
        ({"shape": (8, 12)}, r"\(5, 5\) .* needs \(5, 7\)"),
    ],
)
def test_ilft_names_bad_input(change, message):
    spectra = lft(torch.ones(8, 8), hann(3), hop=2)
    with pytest.raises(InputError, match=message):
        ilft(**{"spectra": spectra, "window": hann(3), "hop": 2, "shape": (8, 8)} | change)
