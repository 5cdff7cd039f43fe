"""The shipped Moving MNIST model, and an arena of one's own."""

import numpy as np
import pytest
import torch
from arenas import RING, billiards, pasted
from scipy import ndimage
from typer.testing import CliRunner

import phasecast
from phasecast.cli.app import app
from phasecast.datasets.moving_mnist import draw_bouncing
from phasecast.errors import InputError
from phasecast.models import load_model

NAME = "objects-moving-mnist"


@pytest.fixture(scope="module")
def sequences(strokes):
    """Return bouncing scribbles, centred by mass in their tiles as MNIST's digits are."""
    centred = [ndimage.shift(s, np.rint(14 - np.array(ndimage.center_of_mass(s))), order=0) for s in strokes]
    draws = (draw_bouncing(np.random.default_rng(seed), np.stack(centred)) for seed in range(12))
    return np.stack([draw["frames"] for draw in draws])


def error(sequences, context, **options):
    """Return the squared error as a share of a blank frame's."""
    truth = sequences[:, context:]
    futures = [phasecast.predict(frames[:context], truth.shape[1], **options) for frames in sequences]
    return np.square(futures - truth).sum() / np.square(truth).sum()


def test_it_is_small():
    assert sum(weight.numel() for weight in load_model(NAME).parameters()) < 250_000


def test_it_foresees_bounces_and_hedges(sequences):
    expected = error(sequences, 10, model=NAME)
    assert expected < 0.15
    assert expected < error(sequences, 10, model=NAME, sharp=True) < 0.3


def test_a_sharp_forecast_has_only_the_values_that_were_seen(sequences):
    frames = np.rint(255 * sequences[0, :10]).astype(np.uint8)
    assert {*phasecast.predict(frames, 10, model=NAME, sharp=True).flat} <= {*frames.flat}


def test_units_polarity_and_channels_do_not_matter(sequences):
    frames = sequences[1, :10]
    future = phasecast.predict(np.stack([7 - 40 * frames] * 3, -1), 5, model=NAME)
    np.testing.assert_allclose((7 - future[..., 1]) / 40, phasecast.predict(frames, 5, model=NAME), atol=1e-3)


def test_leads_may_be_fractions_far_and_in_any_order(sequences):
    frames = sequences[2, :10]
    far, third, half = phasecast.predict(frames, [10_000, 3, 0.5], model=NAME)
    whole = phasecast.predict(frames, 3, model=NAME)
    np.testing.assert_array_equal(third, whole[2])
    now, then, between = (np.array(ndimage.center_of_mass(frame)) for frame in (frames[-1], whole[0], half))
    assert between == pytest.approx((now + then) / 2, abs=0.3)
    assert far.sum() == pytest.approx(frames[-1].sum(), rel=0.3)


def test_motion_and_validity():
    path = np.floor(np.add((12, 40), np.arange(8)[:, None] * (3, -2))).astype(int)
    frames, forecaster = pasted([RING], [path], (64, 64)), phasecast.Forecaster(NAME)
    for frame in frames:
        forecaster.observe(frame)
    shift, confidence = forecaster.motion
    np.testing.assert_array_equal(confidence, frames[-1])
    assert (shift[frames[-1] > 0] == (3, -2)).all()
    assert forecaster.forecast(2).valid.all()


def test_anything_else_is_left_to_objects(sequences):
    slow = pasted([RING], [np.add((20, 20), np.arange(8)[:, None] * (1, 0))], (64, 64))
    wider = np.pad(sequences[0, :5], [(0, 0), (0, 0), (0, 9)])
    for frames, times in ((slow, None), (wider, None), (sequences[0, [0, 1, 2, 4]], [0, 1, 2, 4])):
        ours, theirs = (phasecast.predict(frames, 2, model=name, times=times) for name in (NAME, "objects"))
        np.testing.assert_array_equal(ours, theirs)


def test_a_batch_may_mix_the_arena_with_other_clips(sequences):
    clips = torch.from_numpy(np.stack([sequences[3, :10], sequences[4, [0] * 10]]))[:, :, None]
    for clip, future in zip(clips, phasecast.predict(clips, 2, model=NAME), strict=True):
        assert torch.equal(future, phasecast.predict(clip, 2, model=NAME))


def test_the_command_learns_another_arena_from_frames_alone(tmp_path):
    np.save(tmp_path / "table.npy", np.stack([billiards(seed) for seed in range(100)]))
    output, unseen = tmp_path / "table.safetensors", np.stack([billiards(seed) for seed in range(100, 112)])
    options = f"train --model {NAME} --from-scratch --set hidden=48 --set depth=2 --set reach=4 --steps 150"
    result = CliRunner().invoke(
        app, [*options.split(), "--data", str(tmp_path / "table.npy"), "-o", str(output)]
    )
    assert result.exit_code == 0, result.output
    assert error(unseen, 8, model=output) < 0.35


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([np.random.default_rng(0).random((4, 4, 8, 8))], "none of 64 sequences shows rigid sprites"),
        ([np.stack([billiards(0, size, frames=4)] * 3) for size in ((30, 44), (30, 30))], "44x30 .* 30x30"),
    ],
)
def test_unfit_data_is_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        phasecast.train(data=data, model=NAME, steps=40, output=tmp_path / "arena.safetensors")


def test_a_clip_keeps_its_walls_whatever_its_shape(tmp_path):
    clip, output = billiards(0, (31, 44), frames=60), tmp_path / "table.safetensors"
    settings = {"hidden": 16, "depth": 1, "reach": 4}
    phasecast.train(clip, model=NAME, from_scratch=True, settings=settings, steps=10, output=output)
    assert load_model(output).network.size.tolist() == [44, 31]
