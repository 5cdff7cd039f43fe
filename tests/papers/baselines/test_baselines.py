"""The papers' comparison networks."""

import cv2
import numpy as np
import pytest
import torch
from textures import panning
from torch import nn

import phasecast
from phasecast.errors import InputError
from phasecast.models import load_model, new_model, save_checkpoint
from phasecast.papers.baselines.fdtn import _mirrored
from phasecast.papers.baselines.local_affine import fit_transforms, transformed
from phasecast.spectral import phase_difference

SIZE = {"height": 16, "width": 20}
SMALL = {
    "conv-fdtn": {},
    "fc-fdtn": SIZE,
    "vln": {"hidden": 4},
    "pgp": {"factors": 16, "mappings": 4},
    "prednet": {"hidden": 4},
    "local-affine": {"hidden": 8, "depth": 2},
    "pixel-gru": {**SIZE, "channels": 1, "hidden": 16, "context": 3},
}
ANY_SIZE = ["conv-fdtn", "vln", "pgp", "prednet", "local-affine"]


def blob(start=(6, 9), velocity=(1, -0.5), frames=6):
    x, y = (np.array(start) + np.arange(frames)[:, None] * velocity).T[..., None, None]
    return np.exp(-((np.arange(20) - x) ** 2 + (np.arange(16)[:, None] - y) ** 2) / 4).astype(np.float32)


def small(name):
    """Return a model whose every weight has a say, though some start at zero."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = new_model(name, SMALL[name]).requires_grad_(False).eval()
        for weights in model.parameters():
            weights += 0.05 * torch.randn_like(weights)
    return model


@pytest.mark.parametrize(
    ("name", "published"),
    [("conv-fdtn", 51_065), ("fc-fdtn", 410_108), ("vln", 1_320_429), ("pgp", 32_061), ("pixel-gru", 26e6)],
)
def test_sizes_are_near_the_papers(name, published):
    with torch.device("meta"):
        model = new_model(name)
    assert sum(weights.numel() for weights in model.parameters()) == pytest.approx(published, rel=0.08)


@pytest.mark.parametrize("name", SMALL)
def test_the_loss_falls(name, tmp_path, monkeypatch):
    monkeypatch.setattr("phasecast.training.run.Run._write_curves", lambda run: None)
    monkeypatch.setattr("phasecast.training.unrolled._VALIDATED", 4)
    rng = np.random.default_rng(0)
    clips = np.stack([blob(rng.uniform(6, 9, 2)) + blob((14, 6), (-1, 0.5)) for _ in range(20)]).clip(0, 1)
    output = tmp_path / "model.safetensors"
    result = phasecast.train(output=output, model=name, settings=SMALL[name], data=[clips], steps=25)
    assert result.curve[-1].validation < result.curve[0].validation - 0.3


@pytest.mark.parametrize("name", SMALL)
def test_a_checkpoint_round_trips(name, tmp_path):
    model = small(name)
    save_checkpoint(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.settings == model.settings
    assert np.array_equal(*(phasecast.predict(blob(), 12, model=each) for each in (model, loaded)))


@pytest.mark.parametrize("name", SMALL)
def test_clips_in_a_batch_stay_apart_and_two_frames_are_enough(name):
    model, clips = small(name), torch.from_numpy(np.stack([blob(), blob((9, 4), (0, 1))]))[:, :2, None]
    together = phasecast.predict(clips, 3, model=model)
    torch.testing.assert_close(together[1], phasecast.predict(clips[1], 3, model=model), atol=1e-3, rtol=0)
    assert not torch.equal(*together)


@pytest.mark.parametrize("name", ANY_SIZE)
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 2, 2), (18, 31, 3)])
def test_convolutional_ones_take_any_size_and_channels(name, shape):
    frames = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    future = phasecast.predict(frames, 2, model=small(name))
    assert (future.shape, future.dtype) == ((2, *shape), np.uint8)


@pytest.mark.parametrize(
    ("name", "frames", "complaint"),
    [
        ("fc-fdtn", blob().swapaxes(1, 2), "have height=20 and width=16, .* for height=16 and width=20; "),
        ("pixel-gru", blob()[..., :9], "have width=9, but this pixel-gru was built for width=20; "),
        ("pixel-gru", np.stack([blob()] * 3, -1), "have channels=3, .* for channels=1; "),
    ],
    ids=["turned", "narrow", "colour"],
)
def test_dense_ones_refuse_other_shapes(name, frames, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        phasecast.predict(frames, 1, model=small(name))
    with pytest.raises(InputError, match=complaint):
        phasecast.train(
            output=tmp_path / "m.safetensors",
            model=name,
            settings=SMALL[name],
            data=[np.stack([frames] * 3)],
            steps=1,
        )
    assert not [*tmp_path.iterdir()]


def test_a_huge_gru_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="use smaller frames"):
        new_model("pixel-gru", {"height": 512, "width": 512})


@pytest.mark.parametrize("name", ["conv-fdtn", "fc-fdtn"])
def test_an_untrained_fdtn_follows_a_translation(name):
    frames = blob()
    assert np.abs(phasecast.predict(frames[:2], 4, model=new_model(name, SIZE)) - frames[2:]).max() < 0.03


def test_an_affine_transform_is_fitted_to_each_patch_and_applied():
    texture, matrix = (
        panning([0], (0, 0), size=(49, 57), blur=2.5)[0],
        cv2.getRotationMatrix2D((28, 24), 3, 1.02),
    )
    matrix[:, 2] += 0.8, -0.4
    frames = [texture]
    for _ in range(2):
        frames.append(cv2.warpAffine(frames[-1], matrix, (57, 49), flags=cv2.INTER_CUBIC))
    first, second, third = torch.from_numpy(np.float32(frames))[:, None, None]
    transforms = fit_transforms(first, second)
    back = cv2.invertAffineTransform(matrix)
    assert transforms[0, 6, 7, :, 0].tolist() == pytest.approx((28, 24) - back @ (28, 24, 1), abs=0.05)
    np.testing.assert_allclose(transforms[0, 6, 7, :, 1:] / 7, np.eye(2) - back[:, :2], atol=0.025)
    errors = (
        (guess - third)[..., 12:-12, 12:-12].abs().mean()
        for guess in (transformed(second, transforms), second)
    )
    assert next(errors) < 0.1 * next(errors)


def test_prednet_sees_no_error_in_its_own_prediction():
    model, frame = small("prednet"), torch.from_numpy(blob())[:1, None]
    bottom, *_ = model._errors(frame, [frame, torch.zeros(()), torch.zeros(())])
    assert not bottom.any()
    above, below = model._errors(frame, [frame + 0.25, torch.zeros(()), torch.zeros(())])[0][0]
    torch.testing.assert_close((above, below), (0 * above, 0.25 + 0 * below))


def test_the_mirrored_motions_are_those_after_a_bounce():
    spectrum = torch.fft.fft2(torch.rand(9, 12, generator=torch.Generator().manual_seed(0)))
    later = torch.fft.fft2(torch.fft.ifft2(spectrum).roll((1, 2), (0, 1)))
    peaks = torch.fft.ifft2(_mirrored(phase_difference(spectrum, later)[None, None]))[0].real > 0.5
    assert peaks.nonzero()[:, 1:].tolist() == [[1, 2], [1, 12 - 2], [9 - 1, 2], [9 - 1, 12 - 2]]


def test_the_gru_is_the_usual_one():
    model, cell = small("pixel-gru"), nn.GRUCell(16 * 20, 16)
    cell.weight_ih, cell.bias_ih = model.seen.parameters()
    cell.weight_hh, cell.bias_hh = model.remembered.parameters()
    frames, state = torch.from_numpy(blob()).flatten(1), torch.linspace(-1, 1, 16).expand(6, -1)
    torch.testing.assert_close(model._step(state, model.seen(frames)), cell(frames, state))
