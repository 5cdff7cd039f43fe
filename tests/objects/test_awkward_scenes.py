"""Scenes as cameras and microscopes give them, and not as the papers draw them."""

import base64
import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from planted import SIZE, bodies, discs, family, letter, posed

import phasecast
from phasecast import InputError, find_objects

TIMES = np.arange(14)
STOPS, REBOUNDS = 10 + 20j + 2 * np.minimum(TIMES, 7), 40 + 20j - 2 * abs(TIMES - 6)


def share_of_persistence(frames, context, model):
    future = phasecast.predict(frames[:context], len(frames) - context, model=model).astype(float)
    truth = frames[context:].astype(float)
    return np.square(future - truth).sum() / np.square(frames[context - 1] - truth).sum()


def letters(track):
    return np.stack([posed(letter("F"), place) for place in track])


def radii(found):
    return sorted(movement.radius or 0 for movement in found.movements)


@pytest.mark.parametrize("track", [STOPS, REBOUNDS], ids=["stops", "rebounds"])
def test_a_change_of_course_is_followed_and_not_called_linear(track):
    frames = bodies([track])
    assert phasecast.predict(frames[:11], 3, model="relational") == pytest.approx(frames[11:], abs=0.01)
    (line,) = find_objects(frames, separated=True).summary()
    assert "irregular" in line


def test_an_object_that_is_still_coming_into_view_has_its_true_speed():
    found = find_objects(letters(-6 + 20j + 2 * TIMES[:6]), separated=True)
    assert found.movements[0].velocity == pytest.approx((2, 0), abs=0.05)


def test_a_sliver_is_not_taken_for_a_part_that_looks_like_it():
    tile = np.zeros((41, 41), np.float32)
    tile[13:30, 16], tile[13, 16:29], tile[21, 16:23] = 1, 1, 1  # an F of thin strokes
    tile = cv2.GaussianBlur(tile, (0, 0), 1)
    frames = np.stack([posed(tile, place) for place in -7 + 20j + 2 * TIMES[:6]])
    assert find_objects(frames, separated=True).movements[0].velocity == pytest.approx((2, 0), abs=0.05)


@pytest.mark.parametrize("draw", [letters, lambda track: bodies([track])[..., 0]], ids=["sprites", "spots"])
def test_an_object_that_vanishes_is_not_brought_back(draw):
    frames = np.maximum(draw(10 + 15j + 2 * TIMES) * (TIMES < 7)[:, None, None], draw(60 + 42j - TIMES))
    assert share_of_persistence(frames, 8, "objects") < 0.05


def test_an_object_that_goes_early_keeps_its_parent():
    frames = bodies(family(range(18)))
    frames[8:, ..., 0] = 0
    assert find_objects(frames, separated=True).parents.tolist() == [1, 2, -1]


def test_a_dim_channel_beside_a_bright_one():
    frames = (bodies(family(TIMES)) * [60_000, 100, 3000] + [0, 100, 500]).astype(np.uint16)
    assert find_objects(frames, separated=True).parents.tolist() == [1, 2, -1]
    assert share_of_persistence(frames, 6, "relational") < 0.01


@pytest.mark.parametrize("model", ["relational", "objects"])
def test_a_hot_pixel_hides_nothing_and_stays(model):
    frames = bodies(family(TIMES)) if model == "relational" else discs([12 + 14j + 2.3 * TIMES])
    frames = (1000 * frames + 100).astype(np.uint16)
    frames[:, 2, 3] = 65_535
    assert len(found := find_objects(frames[:8], separated=model == "relational").movements) in (1, 3)
    assert np.hypot(*found[-1].velocity) > 0.5
    assert share_of_persistence(frames, 8, model) < 0.2


def test_noise_that_is_clipped_at_black():
    clean = np.concatenate([bodies(family(TIMES)), np.zeros((len(TIMES), *SIZE, 1))], -1)
    noisy = (clean + np.random.default_rng(0).normal(0, 0.02, clean.shape)).clip(0, 1)
    found = find_objects(noisy, separated=True)
    assert found.parents.tolist() == [1, 2, -1, -1]
    assert np.isnan(found.tracks[:, 3]).all()


def test_photon_noise_makes_no_extra_spots():
    frames = np.random.default_rng(0).poisson(200 * bodies(family(range(16))).max(-1) + 0.2)
    assert radii(find_objects(frames)) == pytest.approx([0, 6, 12], abs=0.2)


@pytest.mark.parametrize("separated", [True, False])
@pytest.mark.parametrize("missing", [0, 4])
def test_a_frame_with_no_data_is_passed_over(separated, missing):
    frames = 5 + bodies(family(TIMES))
    frames[missing] = np.nan
    found = find_objects(frames if separated else frames.max(-1), separated=separated)
    assert radii(found) == pytest.approx([0, 6, 12], abs=0.05)
    assert np.isnan(found.tracks).any((1, 2)).nonzero()[0].tolist() == [missing]
    assert (found.layers.labels(missing) == -1).all()


def test_a_long_gap_in_the_times_does_not_hide_a_turn():
    times = np.array([0, 1, 2, 3, 40])
    found = find_objects(bodies([35 + 28j + 12 * np.exp(0.5j * times)]), separated=True, times=times)
    assert found.movements[0].period == pytest.approx(4 * np.pi, abs=0.01)


def test_too_many_channels_are_refused():
    with pytest.raises(InputError, match="257 channels"):
        find_objects(np.zeros((3, 16, 16, 257), np.uint8), separated=True)


@pytest.mark.parametrize("separated", [True, False])
def test_a_notebook_plays_the_objects(separated):
    frames = bodies(family(range(5)))
    page = find_objects(frames if separated else frames.max(-1), separated=separated)._repr_html_()
    animation = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1])))
    assert (animation.n_frames, animation.width) == (5, 512)
    assert page.count("circles object") == 2


@pytest.mark.parametrize(("turn", "apart"), [(0.5, 0.1), (2.0, 0.05)])
def test_spots_that_start_on_top_of_each_other(turn, apart):
    sun = 35 + 28j + (0.2j - 0.8) * TIMES
    one = sun + 10.2 * np.exp(1j * (turn + apart + 0.23 * TIMES))
    frames = bodies([one, sun, sun + 9.6 * np.exp(1j * (turn - 0.28 * TIMES))]).max(-1)
    assert np.square(phasecast.predict(frames[:5], 9, model="objects") - frames[5:]).mean() < 1e-6
