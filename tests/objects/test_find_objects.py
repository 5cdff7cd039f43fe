import numpy as np
import pytest
import torch
from planted import SIZE, bodies, discs, family, letter, posed, texture
from textures import panning

import phasecast
from phasecast import InputError, find_objects
from phasecast.api.objects_clip import MAX_FRAMES


def matched(found, tracks):
    """Return the found object on each true track, and the worst distance between the two."""
    distances = np.abs((found.tracks @ [1, 1j]).T[None] - np.asarray(tracks)[:, None])
    order = np.nanmean(distances, -1).argmin(1)
    return order, np.nanmax(distances[np.arange(len(order)), order])


@pytest.mark.parametrize("separated", [True, False])
def test_tracks_graph_and_movements(separated):
    tracks = family(range(16))
    found = find_objects(bodies(tracks) if separated else bodies(tracks).max(-1), separated=separated)
    (moon, planet, sun), worst = matched(found, tracks)
    assert worst < 0.02
    assert found.parents[[moon, planet, sun]].tolist() == [planet, sun, -1]
    assert found.links.shape == (16, 3, 3)
    assert not found.links[:2].any()
    assert found.links[4:, planet, moon].min() > 0.99
    assert found.movements[sun].velocity == pytest.approx((0.7, -0.2), abs=0.01)
    orbit = found.movements[moon]
    assert (orbit.kind, orbit.clockwise) == ("circular", False)
    assert (orbit.radius, orbit.period) == pytest.approx((6, 4 * np.pi), abs=0.02)
    assert found.layers[sun][..., -1] == pytest.approx(bodies(tracks)[-1, ..., 2], abs=0.06)


def test_noisy_spots_on_a_texture():
    tracks = family(range(8))
    frames = bodies(tracks).max(-1)
    frames += (1 - frames) * (0.3 + texture(0, SIZE)) + np.random.default_rng(0).normal(0, 0.01, frames.shape)
    found = find_objects(frames)
    assert len(found.layers) == 3
    assert matched(found, tracks)[1] < 0.3


@pytest.mark.parametrize("turn", [5, -40])
def test_rotation_and_scale(turn):
    found = find_objects([posed(letter("F"), 30 + 28j + t, turn * t, 1.03**t) for t in range(4)])
    assert found.angles[:, 0] == pytest.approx(turn * np.arange(4), abs=0.3)
    assert found.scales[:, 0] == pytest.approx(1.03 ** np.arange(4), abs=0.01)


def test_identity_and_depth_last_through_a_crossing():
    times = np.arange(24)
    tracks = [11 + 24j + 2.2 * times, 61 + 32j - 2.1 * times]
    found = find_objects(discs(tracks))
    (behind, front), worst = matched(found, tracks)
    assert (len(found.layers), np.isfinite(found.tracks).all()) == (2, True)
    assert worst < 1.5
    assert found.layers.at(behind, 12)[..., -1].sum() == pytest.approx(np.pi * 8**2, rel=0.2)
    assert found.layers.labels(12)[30, 36] == front


def test_objects_come_and_go_in_a_large_frame_that_is_shrunk():
    times = np.arange(20)
    tracks = [60 + 30j + 5 * times, -45 + 70j + 5 * times]
    found = find_objects(np.rint(255 * discs(tracks, (100, 120)).clip(0, 1)).astype(np.uint8), shrink=2)
    assert np.isfinite(found.tracks[[0, -1], :, 0]).tolist() == [[True, False], [False, True]]
    assert found.tracks[-1, 1] == pytest.approx((50, 70), abs=1.5)
    assert found.layers[1].shape == (100, 120, 4)
    assert found.layers.labels(19)[70, 50] == 1


@pytest.mark.parametrize("velocity", [(0, 0), (2, 1)], ids=["still", "panned"])
def test_no_objects(velocity):
    found = find_objects(panning(range(4), velocity, size=SIZE))
    assert (len(found.layers), found.tracks.shape, found.links.shape) == (0, (4, 0, 2), (4, 0, 0))


def test_tensors_units_times_and_gaps():
    times = [0, 1, 2, 4, 5, 6]
    frames = 1e6 + 50 * bodies(family(times)).astype(float)
    frames[:, :3, :3] = np.nan
    found = find_objects(
        torch.from_numpy(frames).movedim(-1, 1), separated=True, times=np.multiply(times, 60)
    )
    assert found.movements[1].period == pytest.approx(8 * np.pi, abs=0.05)
    assert found.layers[2][..., 2].max() == pytest.approx(1e6 + 50, abs=4)


@pytest.mark.parametrize("separated", [True, False])
@pytest.mark.parametrize(
    ("first", "offset"), [(0, 1e12), (1e20, 0), (1e20, 1e12)], ids=["zero", "huge", "both"]
)
def test_an_odd_first_frame_does_not_cost_doubles_their_detail(first, offset, separated):
    tracks = family(range(8))
    frames = offset + (bodies(tracks) if separated else bodies(tracks).max(-1)).astype(float)
    frames[0] = first
    found = find_objects(frames, separated=separated)
    order, worst = matched(found, tracks)
    assert (len(found.layers), worst < 0.05) == (3, True)
    assert found.layers[order[2]][..., :-1].max() == pytest.approx(offset + 1, abs=0.1, rel=1e-6)


def test_doubles_that_fall_quiet_keep_their_units():
    """Once the spot has left, only its faint tail lies on the ground."""
    track = 30 + 27j + 3 * np.arange(19)
    places = np.arange(SIZE[1]) + 1j * np.arange(SIZE[0])[:, None]
    found = find_objects(5 + np.exp(-(np.abs(places - track[:, None, None]) ** 2) / 18))
    assert len(found.layers) == 1
    assert found.tracks[:10, 0] @ [1, 1j] == pytest.approx(track[:10], abs=0.05)
    assert found.layers.at(0, 5)[..., 0].max() == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (np.zeros((1, 9, 9)), {}, "at least 2 frames"),
        (torch.zeros(2, 3, 1, 9, 9), {}, "one at a time"),
        (np.zeros((3, 9, 9)), {"shrink": 0}, "shrink=0"),
        (np.zeros((3, 9, 9)), {"model": "persistence"}, "knows no objects"),
        (np.broadcast_to(0.0, (MAX_FRAMES + 1, 9, 9)), {}, "over the limit"),
    ],
)
def test_refusals(frames, options, message):
    with pytest.raises(InputError, match=message):
        phasecast.find_objects(frames, **options)
