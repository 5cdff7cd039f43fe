"""Things that are not rigid, filmed with noise: walkers who swing their legs."""

import gc
import weakref

import cv2
import numpy as np
import pytest
from planted import SIZE, bodies, family, texture

from phasecast import InputError, find_objects
from phasecast.objects import following

COATS = (0.1, 0.1, 0.5), (0.9, 0.2, 0.1)
TIMES = np.arange(44)


def filmed(tracks, pan=0.0, post=False):
    """Return frames of 128 x 72 in which the camera goes right by `pan` a frame. Tracks are in the world."""
    rng, frames = np.random.default_rng(0), []
    ground = 0.55 + texture(0, (72, 220, 1), 0.07).repeat(3, 2)
    for time, places in enumerate(np.transpose(tracks)):
        world = ground.copy()
        for coat, place in zip(COATS, places, strict=False):
            x, y = round(place.real), round(place.imag)
            cv2.ellipse(world, (x, y - 3), (4, 9), 0, 0, 360, coat, -1)
            for side in (-1, 1):
                cv2.line(world, (x, y + 4), (x + round(side * 4 * np.sin(time)), y + 13), coat, 2)
        if post:
            world[:, 58:72] = 0.85
        frame = cv2.getRectSubPix(world, (128, 72), (63.5 + pan * time, 35.5))
        frames.append(frame + rng.normal(0, 0.01, frame.shape))
    return np.rint(255 * np.clip(frames, 0, 1)).astype(np.uint8)


def places(found):
    return (found.tracks @ [1, 1j]).T


def test_walkers_keep_their_identities_through_a_crossing_and_go_on():
    tracks = np.stack([15 + 34j + 2 * TIMES, 110 + 38j - 2 * TIMES])
    found = find_objects(filmed(tracks))
    order = found.tracks[0, :, 0].argsort()
    assert np.abs(places(found)[order] - tracks).max() < 5
    assert found.predict([5])[0, order] @ [1, 1j] == pytest.approx(tracks[:, -1] + [10, -10], abs=3)
    assert np.abs(found.angles).max() < 20
    assert found.scales == pytest.approx(1, abs=0.3)
    assert found.boxes[5, order[0]] == pytest.approx([20, 22, 11, 27], abs=3)


def test_a_walker_coasts_behind_a_post():
    track = 20 + 36j + 2 * TIMES
    found = find_objects(filmed([track], post=True))
    assert np.abs(places(found) - track).max() < 5
    assert np.isfinite(found.boxes).all()
    assert (found.layers.labels(23) == -1).all()


def test_a_walker_who_waits_is_not_taken_into_the_background():
    track = 20 + 36j + 2 * np.minimum(np.arange(50), 12)
    assert np.abs(places(find_objects(filmed([track]))) - track).max() < 4


def test_a_walker_is_followed_under_a_moving_camera():
    track = 40 + 36j + 3.2 * TIMES[:24]
    longest = max(places(find_objects(filmed([track], pan=1.3))), key=lambda each: np.isfinite(each).sum())
    assert np.abs(longest - (track - 1.3 * TIMES[:24]))[6:].max() < 6


def test_tracks_end_at_a_cut_and_begin_again():
    frames = filmed([20 + 36j + 2 * TIMES])
    frames[30:] = 255 - frames[30:] // 3
    seen = np.isfinite(places(find_objects(frames)))
    assert seen[:, [29, 35]].tolist() == [[True, False], [False, True]]


def test_frames_are_let_go_as_the_clip_goes_by(monkeypatch):
    monkeypatch.setattr(following, "OPENING", 12)
    held, measured = [], following.measured

    def watched(*arguments):
        for now in measured(*arguments):
            held.append(weakref.ref(now.frame))
            yield now

    def frames():
        yield from filmed([20 + 36j + np.arange(80)])
        gc.collect()
        assert 0 < sum(frame() is not None for frame in held[36:]) < 30

    monkeypatch.setattr(following, "measured", watched)
    assert len(find_objects(frames()).layers) == 1


def test_the_future_follows_the_graph_and_leaves_out_what_has_gone():
    frames = bodies(family(range(16)))
    frames[9:, ..., 0] = 0
    found = find_objects(frames, separated=True, times=np.arange(16) / 10)
    future = found.predict([1, 7.5]) @ [1, 1j]
    assert future[:, 1:] == pytest.approx(family([16, 22.5])[1:].T, abs=0.05)
    assert np.isnan(future[:, 0]).all()
    assert found.predict([np.timedelta64(750, "ms")])[0, 1:] @ [1, 1j] == pytest.approx(future[1, 1:])
    with pytest.raises(InputError, match="horizon=0"):
        found.predict(0)


@pytest.mark.parametrize("shape", ["disc", "square", "ring"])
def test_any_shape_is_placed_to_a_fraction_of_a_pixel(shape):
    track = 20 + 25j + (2.37 + 0.61j) * TIMES[:8]
    offsets = np.arange(SIZE[1]) + 1j * np.arange(SIZE[0])[:, None] - track[:, None, None]
    outside = {
        "disc": abs(offsets) - 3,
        "square": np.maximum(abs(offsets.real), abs(offsets.imag)) - 5,
        "ring": abs(abs(offsets) - 6) - 1.5,
    }[shape]
    (found,) = places(find_objects(0.3 + 0.5 / (1 + np.exp(np.minimum(2.5 * outside, 30)))))
    assert np.diff(found) == pytest.approx(np.diff(track), abs=0.05)


def test_a_walker_who_is_hidden_in_the_last_frame_still_has_a_place():
    track = 20 + 36j + 2 * TIMES[:24]
    found = find_objects(filmed([track], post=True))
    assert (found.layers.labels(23) == -1).all()
    assert places(found)[:, -1] == pytest.approx([track[-1]], abs=6)
    assert np.isfinite(found.angles).all()


def test_walkers_who_start_as_one_blob_get_a_track_each_once_they_part():
    tracks = np.stack([50 + 36j - TIMES[:30], 56 + 36j + 1.5 * TIMES[:30]])
    last = places(find_objects(filmed(tracks)))[:, -1]
    assert np.sort(last[np.isfinite(last)]) == pytest.approx(tracks[:, -1], abs=4)


@pytest.mark.parametrize("resumed", [12, 23])
def test_a_long_pause_in_the_recording_ends_every_track(resumed):
    times = TIMES[:24] + 1e6 * (TIMES[:24] >= resumed)
    seen = np.isfinite(places(find_objects(filmed([15 + 34j + 4 * TIMES[:24]]), times=times)))
    assert seen[:, resumed - 1].any()
    assert not (seen[:, resumed - 1] & seen[:, resumed]).any()


def test_a_step_in_exposure_leaves_a_track_whole():
    tracks = (15 + 34j + 2 * TIMES)[None]
    frames = filmed(tracks)
    frames[38:] = frames[38:] * 0.8
    assert np.abs(places(find_objects(frames)) - tracks).max() < 5
