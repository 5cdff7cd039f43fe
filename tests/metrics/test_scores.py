import math

import pytest
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch.autograd import gradcheck
from torch.nn import functional
from torch.testing import assert_close

from phasecast.errors import InputError
from phasecast.metrics import bce, dssim, l1, mse, psnr, ssim

SCORES = [mse, l1, psnr, bce, ssim, dssim]


def noisy_pair(*shape, noise=0.2, dtype=torch.float32):
    """Return a prediction and its truth, with an error that grows down the frame."""
    truth, other = torch.rand(2, *shape, dtype=dtype, generator=torch.Generator().manual_seed(0))
    return truth.lerp(other, torch.linspace(noise / 4, noise, shape[-2], dtype=dtype)[:, None]), truth


def scikit_ssim(prediction, truth, sigma=1.5):
    arrays = (frame.double().numpy() for frame in (prediction, truth))
    return structural_similarity(
        *arrays, data_range=1, channel_axis=0, gaussian_weights=True, sigma=sigma, use_sample_covariance=False
    )


def test_pixelwise_scores_match_their_references():
    prediction, truth = noisy_pair(3, 9, 14)
    assert_close(mse(prediction, truth), functional.mse_loss(prediction, truth))
    assert_close(l1(prediction, truth), functional.l1_loss(prediction, truth))
    assert_close(bce(prediction, truth), functional.binary_cross_entropy(prediction, truth))
    assert psnr(prediction, truth) == pytest.approx(
        peak_signal_noise_ratio(truth.numpy(), prediction.numpy())
    )


@pytest.mark.parametrize("shape", [(1, 11, 11), (3, 40, 57), (1, 74, 20), (1, 75, 20), (2, 203, 31)])
@pytest.mark.parametrize(
    ("level", "contrast"), [(0, 1), (0.95, 0.05), (0, 0.02)], ids=["full", "bright", "dark"]
)
def test_ssim_agrees_with_scikit_image(shape, level, contrast):
    prediction, truth = (level + contrast * frame for frame in noisy_pair(*shape, noise=0.9))
    assert ssim(prediction, truth).item() == pytest.approx(scikit_ssim(prediction, truth), abs=1e-4)


def test_ssim_takes_another_window():
    pair = noisy_pair(1, 30, 33, noise=0.9)
    assert ssim(*pair, size=5, sigma=0.6).item() == pytest.approx(scikit_ssim(*pair, sigma=0.6), abs=1e-4)


def test_padded_dssim_is_that_of_frames_on_black():
    pair = noisy_pair(1, 20, 23, noise=0.9)
    on_black = (functional.pad(frame, [5] * 4) for frame in pair)
    assert dssim(*pair, padded=True).item() == pytest.approx((1 - scikit_ssim(*on_black)) / 2, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 4, 30), (3, 30, 2), (1, 8, 8)])
def test_ssim_ranks_frames_smaller_than_its_window(shape):
    close, truth = noisy_pair(*shape, noise=0.2)
    far, _ = noisy_pair(*shape, noise=0.9)
    assert -1 < ssim(far, truth) < ssim(close, truth) < ssim(truth, truth) == 1


def test_exact_and_opposite_frames_score_finitely():
    black, white = torch.zeros(1, 4, 4), torch.ones(1, 4, 4)
    assert psnr(black, black) == pytest.approx(100)
    assert bce(black, black) == bce(white, white) == 0
    assert bce(black, white) == bce(white, black) == pytest.approx(-math.log(1e-7))


@pytest.mark.parametrize("score", SCORES)
class TestEveryScore:
    def test_scores_each_frame_of_a_batch_alone(self, score):
        prediction, truth = noisy_pair(2, 3, 2, 13, 15)
        scores = score(prediction, truth)
        assert scores.shape == (2, 3)
        assert_close(scores[1, 2], score(prediction[1, 2], truth[1, 2]))

    def test_widens_half_precision(self, score):
        prediction, truth = (frame.half() for frame in noisy_pair(1, 260, 260))
        assert_close(score(prediction, truth), score(prediction.float(), truth.float()))

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
    def test_gpu_agrees_with_cpu(self, score):
        prediction, truth = noisy_pair(2, 3, 90, 40)
        assert_close(score(prediction.cuda(), truth.cuda()).cpu(), score(prediction, truth))

    @pytest.mark.parametrize("side", [0, 1], ids=["prediction", "truth"])
    def test_leaves_out_a_channel_without_data(self, score, side):
        pair = noisy_pair(2, 14, 16)
        pair[side][1] = torch.nan
        assert_close(score(*pair), score(pair[0][:1], pair[1][:1]))

    def test_a_hole_does_not_change_a_uniform_error(self, score):
        prediction, truth = torch.full((1, 40, 40), 0.4), torch.full((1, 40, 40), 0.6)
        whole = score(prediction, truth)
        truth[:, 5:25, 10:30] = prediction[:, ::3, ::4] = torch.nan
        assert_close(score(prediction, truth), whole, atol=1e-4, rtol=0)

    def test_frame_without_data_scores_nan_and_spares_the_gradient(self, score):
        prediction, truth = noisy_pair(2, 1, 12, 12)
        truth[0] = torch.nan
        scores = score(prediction.requires_grad_(), truth)
        scores.nanmean().backward()
        assert scores.isnan().tolist() == [True, False]
        assert not prediction.grad[0].any()
        assert prediction.grad[1].isfinite().all()

    def test_passes_gradcheck_around_a_hole(self, score):
        prediction, truth = noisy_pair(1, 12, 13, dtype=torch.float64)
        truth[0, 3:5, 4] = torch.nan
        assert gradcheck(lambda x: score(x, truth), prediction.requires_grad_(), fast_mode=True)

    def test_blank_frames_have_finite_gradients(self, score):
        prediction = torch.zeros(1, 12, 12, requires_grad=True)
        score(prediction, torch.zeros(1, 12, 12)).backward()
        assert prediction.grad.isfinite().all()

    @pytest.mark.parametrize(
        ("prediction", "truth", "message"),
        [
            (torch.ones(1, 4, 5), torch.ones(1, 5, 4), r"\(1, 4, 5\) and truth \(1, 5, 4\)"),
            (torch.ones(4, 5), torch.ones(4, 5), r"\(4, 5\)"),
            (torch.ones(1, 0, 5), torch.ones(1, 0, 5), "at least one pixel"),
            (torch.ones(1, 4, 5), torch.ones(1, 4, 5, dtype=torch.uint8), "torch.uint8"),
        ],
    )
    def test_names_bad_frames(self, score, prediction, truth, message):
        with pytest.raises(InputError, match=message):
            score(prediction, truth)


@pytest.mark.parametrize(
    ("score", "name", "value"), [(ssim, "size", 4), (dssim, "sigma", 0), (bce, "margin", 0)]
)
def test_bad_option_is_named(score, name, value):
    with pytest.raises(InputError, match=f"{name}={value}"):
        score(*noisy_pair(1, 12, 12), **{name: value})
