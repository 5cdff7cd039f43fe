"""The shipped Moving MNIST model, and an arena of one's own."""

import json

import numpy as np
import pytest
import torch
from arenas import RING, billiards, pasted
from click.testing import CliRunner
from safetensors.torch import save_file
from scipy import ndimage

import phasecast
from phasecast.cli.app import app
from phasecast.datasets.moving_mnist import draw_bouncing, draw_by_rule
from phasecast.errors import InputError
from phasecast.io.checkpoints import checksum, read_tensors
from phasecast.models import SHIPPED_FOLDER, load_model

NAME = "objects-moving-mnist"


@pytest.fixture(scope="module")
def centred(strokes):
    """Return scribbles that are centred by mass in their tiles, as MNIST's digits are."""
    return np.stack(
        [ndimage.shift(s, np.rint(14 - np.array(ndimage.center_of_mass(s))), order=0) for s in strokes]
    )


@pytest.fixture(scope="module")
def sequences(centred):
    return np.stack([draw_bouncing(np.random.default_rng(seed), centred)["frames"] for seed in range(12)])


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


@pytest.mark.parametrize("mirrored", [False, True])
def test_it_infers_other_speeds_and_either_rule(centred, mirrored):
    draws = (
        draw_by_rule(np.random.default_rng(seed), centred, (0.07, 0.13), mirrored=mirrored)
        for seed in range(8)
    )
    assert error(np.stack([draw["frames"] for draw in draws]), 10, model=NAME) < 0.25


def test_it_hedges_between_the_rules_until_it_has_seen_a_bounce(centred):
    """At 4 pixels a frame, from 2 before the wall, a stop comes back to 32 and a mirror to 29."""

    def near_both(columns):
        frames = pasted([centred[0] / 255], [[(x, 10) for x in columns]], (64, 64))
        (future,) = phasecast.predict(frames, [2], model=NAME)
        stopped, mirrored = (pasted([centred[0] / 255], [[(x, 10)]], (64, 64))[0] for x in (32, 29))
        return np.sum((future - stopped) * (mirrored - stopped)) / np.sum((mirrored - stopped) ** 2)

    assert 0.2 < near_both(range(2, 35, 4)) < 0.8
    assert near_both([5, 1, 2, *range(6, 35, 4)]) > 0.8


def test_a_format_1_checkpoint_opens_with_walls_that_stop(sequences, tmp_path):
    tensors, header = read_tensors(SHIPPED_FOLDER / f"{NAME}.safetensors")
    del tensors["network.mirror_odds"]
    tensors |= {name: tensors[name][0] for name in ("network.prior.odds", "network.prior.rebounds")}
    tensors["network.embed.weight"] = tensors["network.embed.weight"][:, :-1].contiguous()
    header |= {"version": 1, "sha256": checksum(tensors)}
    save_file(tensors, tmp_path / "old.safetensors", {"phasecast": json.dumps(header)})
    assert error(sequences[:4], 10, model=tmp_path / "old.safetensors") < 0.15
    learning, clips = (
        load_model(tmp_path / "old.safetensors").train(),
        torch.from_numpy(sequences[:2, :, None]),
    )
    learning.loss(clips[:, :10], clips[:, 10:], 0, np.random.default_rng(0))
    assert learning.network._rule_nll().max() < 5  # so that it can go on to learn a mirror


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
    zigzag = pasted([RING], [np.add((20, 20), np.arange(8)[:, None] % 2 * (6, 5))], (64, 64))
    wider = np.pad(sequences[0, :5], [(0, 0), (0, 0), (0, 9)])
    for frames, times in ((zigzag, None), (wider, None), (sequences[0, [0, 1, 2, 4]], [0, 1, 2, 4])):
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
