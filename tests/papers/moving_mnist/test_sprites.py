"""Sprites on a plain ground come apart, however they overlap."""

import numpy as np
import pytest
from arenas import CROSS, RING, WEDGE, billiards, pasted
from scipy import ndimage

from phasecast.objects.video import Film
from phasecast.papers.moving_mnist.sprites import find_collage


def collage_of(frames, reach=8):
    frames = frames.reshape(*frames.shape[:3], -1)
    return find_collage(Film(frames, np.arange(1.0 - len(frames), 1)), reach)


def line(start, velocity, count=10):
    return np.floor(np.add(start, np.arange(count)[:, None] * velocity)).astype(int)


def cutout_on(collage, path):
    (cutout,) = (each for each in collage.cutouts if np.array_equal(np.diff(each.corners), np.diff(path.T)))
    return cutout


@pytest.mark.parametrize("pair", [(2, 3), (4, 5), (6, 7)])
def test_sprites_that_overlap_in_every_frame_come_apart(strokes, pair):
    sprites, paths = strokes[[*pair]] / 255, [line((3, 8), (3.1, 1.4)), line((5, 6), (2.6, 1.9))]
    alone = [pasted([sprite], [path], (56, 64)) for sprite, path in zip(sprites, paths, strict=True)]
    assert np.minimum(*alone).any((1, 2)).all()
    collage = collage_of(np.maximum(*alone))
    assert len(collage.cutouts) == 2
    for path, truth in zip(paths, alone, strict=True):
        cutout = cutout_on(collage, path)
        redrawn = pasted([cutout.image[..., 0]], [cutout.corners.T], (56, 64))
        assert np.square(redrawn - truth).sum() < 0.02 * np.square(truth).sum()


def test_a_track_follows_the_pixel_nearest_to_the_centre_of_mass():
    path = line((3, 20), (5, -2), 6)
    (cutout,) = collage_of(pasted([WEDGE], [path], (30, 44))).cutouts
    np.testing.assert_array_equal(cutout.track.T, path + np.rint(ndimage.center_of_mass(WEDGE))[::-1])


@pytest.mark.parametrize("seed", range(4))
def test_the_count_is_found(seed):
    assert len(collage_of(billiards(seed, (40, 56), 4.5, (RING, CROSS, WEDGE))).cutouts) == 3


@pytest.mark.parametrize("seed", range(6))
def test_twins_keep_their_own_tracks(seed):
    frames = billiards(seed, (30, 44), 3.3, [RING] * 3, frames=10)
    steps = np.array([np.diff(cutout.corners) for cutout in collage_of(frames).cutouts])
    assert len(steps) == 3
    assert np.hypot(steps[:, 0], steps[:, 1]).max() < 3.3 + 2**0.5


def test_a_centre_in_doubt_has_a_second_reading():
    (cutout,) = collage_of(pasted([CROSS], [line((3, 20), (5, -2), 6)], (30, 44))).cutouts
    assert [odds for _, odds in cutout.readings()] == [1]
    unsure = cutout._replace(outline=np.array([[0, 4.4, 8], [0, 3, 6]]), doubt=np.array([0.1, 0.1]))
    anchors, odds = zip(*((each.anchor.tolist(), odds) for each, odds in unsure.readings()), strict=True)
    assert anchors == ([4, 3], [5, 3])
    assert odds == pytest.approx((0.84, 0.16), abs=0.01)


def test_dark_and_bright_colours_on_a_grey_ground():
    paths = line((2, 2), (3, 0.4)), line((30, 20), (-2, -0.3))
    ring, cross = (pasted([s], [p], (30, 44))[..., None] for s, p in zip((RING, CROSS), paths, strict=True))
    collage = collage_of(0.5 + ring * [0.5, 0, 0.2] + cross * [0, -0.5 / 0.7, 0])
    np.testing.assert_allclose(collage.ground, 0.5, atol=1e-6)
    np.testing.assert_allclose(cutout_on(collage, paths[0]).image, RING[..., None] * [0.5, 0, 0.2], atol=1e-5)
    assert cutout_on(collage, paths[1]).image[..., 1].min() == pytest.approx(-0.5)


def test_noise_is_averaged_away():
    paths = line((2, 2), (3, 1.5)), line((30, 3), (-2.5, 2))
    frames = pasted((RING, CROSS), paths, (30, 44))
    frames += np.random.default_rng(0).normal(0, 0.02, frames.shape)
    image = cutout_on(collage_of(frames), paths[0]).image[..., 0] * np.ptp(frames)
    np.testing.assert_allclose(image, RING, atol=0.04)


def test_a_sprite_drawn_between_pixels_is_followed_to_the_nearest():
    y, x = np.mgrid[:40, :56]
    places = np.add((8.2, 30.4), np.arange(10)[:, None] * (3.37, -1.81))
    frames = np.stack([(6 - np.hypot(x - a, y - b)).clip(0, 1) for a, b in places])
    (cutout,) = collage_of(frames).cutouts
    assert np.abs(cutout.track.T - places).max() < 1.01
    assert cutout.image.sum() == pytest.approx(frames[0].sum(), rel=0.03)


def test_anything_else_is_no_collage(panned):
    specks = np.random.default_rng(0).random((10, 40, 56)) < 0.1
    too_fast = pasted([RING], [line((0, 0), (12, 0), 4)], (12, 48))
    for frames in (panned(range(6), (2, -1)), specks * 1.0, too_fast, np.zeros((3, 9, 9))):
        assert collage_of(frames) is None
