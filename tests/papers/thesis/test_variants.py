"""The thesis's predictor, as it is written and in each variant."""

from dataclasses import asdict
from itertools import islice

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from textures import panning, psnr

import phasecast
from phasecast import InputError, spectral
from phasecast.datasets.digits import draw_lin, draw_rot_lin_scale
from phasecast.models import load_model, new_model, save_checkpoint
from phasecast.papers.thesis import ThesisSettings
from phasecast.papers.thesis.correlations import CorrelationRefiner
from phasecast.training.optimiser import Optimiser

SMALL = {"window": 7, "hop": 3, "padding": 1, "reach": 1}
VARIANTS = {
    "as written": {},
    "no refiner": {"refiner": "none"},
    "fixed difference": {"refiner": "none", "greedy": False},
    "whole image": {"refiner": "none", "whole_image": True},
    "residual": {"refiner": "residual"},
    "residual without shifts": {"refiner": "residual", "residual_shifts": False},
    "learned window": {"learn_window": True},
    "feedback": {"feedback": True},
    "moving window": {"moving_window": True},
    "shifts": {"refiner": "shifts", "width": 8},
    "iterated shifts": {
        "refiner": "shifts",
        "width": 8,
        "feedback": True,
        "moving_window": True,
        "rehearsals": 1,
    },
    "layers": {"layers": 2},
}


def thesis(**settings):
    torch.manual_seed(0)
    return new_model("thesis-as-written", settings)


def blob(times, velocity=(1.5, -0.75), start=(9, 16), size=(25, 29)):
    """Return a batch of one clip of a moving Gaussian."""
    y, x = torch.meshgrid(*map(torch.arange, size), indexing="ij")
    centres = [(start[0] + velocity[0] * t, start[1] + velocity[1] * t) for t in times]
    return torch.stack([(-((x - cx) ** 2 + (y - cy) ** 2) / 6).exp() for cx, cy in centres])[None, :, None]


def test_the_thesis_counts_714_194_parameters():
    assert sum(parameter.numel() for parameter in thesis().parameters()) == 714_194


def spectra(*shape, cell=5):
    return torch.fft.rfft2(torch.randn(*shape, cell, cell))


def random_layer(**settings):
    refiner = CorrelationRefiner(ThesisSettings(window=3, padding=1, **settings)).requires_grad_(False)
    for weights in refiner.parameters():
        weights.normal_()
    return refiner


def test_the_refiner_is_a_convolution_over_the_correlations_of_the_cell_grid():
    refiner, filled = random_layer(), (torch.rand(2, 6, 7) < 0.5)[..., None, None]
    earlier, later = spectra(2, 6, 7), spectra(2, 6, 7) * filled
    correlations = spectral.cross_correlation(spectral.phase_difference(earlier, later, floor=1e-5))
    kernel = refiner.weight.view(25, 5, 5, 25).permute(0, 3, 1, 2)
    dense = F.conv2d(correlations.flatten(3).movedim(3, 1), kernel, refiner.bias, padding=2).movedim(1, 3)
    expected = spectral.correlation_spectrum(dense.unflatten(3, (5, 5))) * filled
    torch.testing.assert_close(refiner.folded()(earlier, later, None)[0], expected, atol=1e-3, rtol=0)


def test_a_band_leaves_the_higher_bins_unread_and_unwritten():
    layer, (earlier, later) = random_layer(band=0.3).folded(), spectra(2, 1, 6, 7)
    refined, _ = layer(earlier, later, None)
    assert refined.abs().amax((0, 1, 2)).nonzero().tolist() == [
        [0, 0],
        [0, 1],
        [1, 0],
        [1, 1],
        [4, 0],
        [4, 1],
    ]
    later[..., 2] *= 1j
    assert torch.equal(layer(earlier, later, None)[0], refined)


@pytest.mark.parametrize("turn", [lambda x: x.mT, lambda x: x.flip(-1), lambda x: x.flip(-2)])
def test_the_shipped_linear_refiner_turns_with_the_frames(turn):
    clip = blob(range(2)) + blob(range(2), (-1, 0), (20, 7))
    plain, turned = (phasecast.predict(x, 2, model="thesis-as-written") for x in (clip, turn(clip)))
    torch.testing.assert_close(turned, turn(plain), atol=2e-3, rtol=0)


def test_untrained_it_is_algorithm_5_applied_greedily():
    clip, window = blob(range(2)), spectral.confined_gaussian(9, radial=True)
    frames = [*clip.unbind(1)]
    for predicted in islice(thesis(**asdict(ThesisSettings())).rollout(clip), 2):
        earlier, later = (spectral.lft(frame, window, hop=2, padding=2) for frame in frames[-2:])
        moved = spectral.phase_add(later, spectral.phase_difference(earlier, later, floor=1e-5))
        frames.append(spectral.ilft(moved, window, hop=2, shape=(25, 29)))
        torch.testing.assert_close(predicted, frames[-1], atol=1e-3, rtol=0)


def test_one_window_over_the_whole_image_is_exact_on_a_pure_shift():
    clip = blob(range(6))
    future = phasecast.predict(clip[:, :2], 4, model=thesis(refiner="none", whole_image=True, floor=1e-7))
    torch.testing.assert_close(future, clip[:, 2:], atol=0.03, rtol=0)


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_learns_and_survives_a_checkpoint(name, tmp_path):
    model, clip = thesis(**SMALL | VARIANTS[name]), blob(range(4))
    optimiser, losses = Optimiser(model, model.learning_rate), []
    optimiser.schedule(0)  # the rate that training starts at
    for _ in range(6):
        losses.append(model.loss(clip[:, :2], clip[:, 2:], 1, np.random.default_rng(0)))
        optimiser.descend(losses[-1])
    assert losses[-1] < losses[0]

    save_checkpoint(model, tmp_path / "model.safetensors")
    frames = np.random.default_rng(0).integers(256, size=(2, 14, 11, 3), dtype=np.uint8)
    future = phasecast.predict(frames, 2, model=tmp_path / "model.safetensors")
    np.testing.assert_array_equal(future, phasecast.predict(frames, 2, model=model))
    assert phasecast.estimate_motion(*frames, model=model).shift.shape == (14, 11, 2)


def test_the_horizon_grows_during_the_warm_up():
    model, clip = thesis(refiner="none"), blob(range(6))
    first_step = model.loss(clip[:, :2], clip[:, 2:3], 1, None)
    assert model.loss(clip[:, :2], clip[:, 2:], 0, None) == first_step
    assert model.loss(clip[:, :2], clip[:, 2:], 1, None) > first_step


def test_zeroed_shifts_never_reach_the_residual_network():
    seen = []
    for shown in (True, False):
        model = thesis(refiner="residual", residual_shifts=shown)
        model.residual.register_forward_pre_hook(lambda _, inputs: seen.append(bool(inputs[1].any())))
        next(model.rollout(blob(range(2))))
    assert seen == [True, False]


@pytest.mark.parametrize(("draw", "bound"), [(draw_lin, 5e-5), (draw_rot_lin_scale, 2e-3)])
def test_the_shipped_weights_follow_shapes_that_they_never_saw(draw, bound, strokes):
    clips = np.stack([draw(np.random.default_rng(seed), strokes)["frames"] for seed in range(4)])
    clips = torch.from_numpy(clips)[:, :, None]
    assert (phasecast.predict(clips[:, :2], 8, model="thesis") - clips[:, 2:]).square().mean() < bound


def test_the_shipped_weights_follow_two_motions_on_a_bright_ground():
    clip = np.hstack([panning(range(5), (dx, 0), size=(40, 64), seed=dx + 2) for dx in (2, -1)])
    future = phasecast.predict(clip[:2], 3, model="thesis")
    assert psnr(future[..., 8:-8], clip[2:, :, 8:-8]) > psnr(clip[1], clip[2:]) + 10


def test_the_shipped_weights_tell_the_motion_and_keep_time():
    clip = blob([0, 2, 4, 5], (1, -0.5))[0]
    forecaster = phasecast.Forecaster("thesis")
    for frame in clip[:2]:
        forecaster.observe(frame)
    assert forecaster.motion.shift[15, 11].tolist() == pytest.approx([2, -1], abs=0.15)
    assert (forecaster.predict([1])[0] - clip[2]).abs().max() < 0.1
    model = load_model("thesis")
    (later,) = model.predict(model.observe(model.observe(None, clip[:1]), clip[1:2], 2), [2])
    torch.testing.assert_close(later, forecaster.predict([1]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"windw": 9}, "no setting 'windw'"),
        ({"window": 9.5}, "whole number"),
        ({"greedy": "no"}, "true or false"),
        ({"refiner": "linear"}, "one of"),
        ({"window": 8}, "no middle pixel"),
        ({"hop": 6}, "gaps"),
        ({"window": 65}, "weights"),
        ({"whole_image": True}, "refiner=none"),
    ],
)
def test_settings_that_make_no_model_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        thesis(**settings)


def test_a_name_without_weights_says_how_to_get_some():
    with pytest.raises(InputError, match="phasecast train --model vln"):
        load_model("vln")


def test_frames_whose_spectra_would_fill_the_memory_are_refused():
    model, pixel = load_model("thesis"), torch.zeros(())
    with pytest.raises(InputError, match=r"7680x4320 frames.*over the limit of 16 GiB; shrink"):
        next(model.rollout(pixel.expand(1, 2, 3, 4320, 7680)))
    with pytest.raises(InputError, match="crop the sequences"):
        model.loss(*pixel.expand(8, 10, 3, 720, 1280).split([2, 8], 1), 0.0, None)
