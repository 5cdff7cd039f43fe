import cv2
import numpy as np
import pytest

from phasecast.datasets import compress_clip, generate_scene, scenes
from phasecast.datasets.degradations import add_bars


def test_a_scene_depends_on_its_seed_and_index_alone():
    first, other, again = (generate_scene(3, index, size=48, frames=6) for index in (5, 6, 5))
    assert (first.frames.shape, first.frames.dtype, first.shifts.shape) == (
        (6, 48, 48),
        np.uint8,
        (6, 48, 48, 2),
    )
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first.frames, other.frames)


def test_the_true_motion_carries_each_frame_onto_the_next():
    photos = [np.random.default_rng(0).integers(0, 255, (50, 70), np.uint8)]
    drawn = [generate_scene(0, index, size=96, frames=4, photos=photos) for index in range(40)]
    grid = np.dstack(np.indices((96, 96), np.float32)[::-1])

    def error(alter):
        moved = [cv2.remap(s.frames[2], grid - alter(s.shifts[3]), None, cv2.INTER_LINEAR) for s in drawn]
        return np.mean(
            [cv2.absdiff(m, s.frames[3])[12:-12, 12:-12] for m, s in zip(moved, drawn, strict=True)]
        )

    wrong = [lambda s: 0 * s, lambda s: -s, lambda s: s[..., ::-1], lambda s: 2 * s]
    assert error(lambda s: s) < 0.6 * min(map(error, wrong))


@pytest.mark.parametrize("seed", range(6))
def test_a_codec_damages_frames_and_keeps_their_order(seed):
    frames = np.random.default_rng(0).integers(0, 20, (8, 32, 48), np.uint8)
    frames += np.arange(0, 200, 25, np.uint8)[:, None, None]
    damaged = compress_clip(np.random.default_rng(seed), frames)
    assert not np.array_equal(damaged, frames)
    assert damaged.mean((1, 2)) == pytest.approx(frames.mean((1, 2)), abs=4)


@pytest.mark.parametrize("kind", [*scenes.SHARES, "held_out"])
def test_the_shifts_of_each_kind_explain_its_frames(kind, monkeypatch):
    # Noise, light and codecs would drown the slow kinds' motion.
    monkeypatch.setattr(scenes, "relight", lambda *_: None)
    monkeypatch.setattr(scenes, "photograph", lambda _, frames: frames)
    monkeypatch.setattr(scenes, "compress_clip", lambda _, frames: frames)
    grid, errors = np.dstack(np.indices((96, 96), np.float32)[::-1]), np.zeros(3)
    for index in range(12):
        frames, shifts = scenes.draw_scene(np.random.default_rng(index), kind, 96, 5, ())
        assert np.abs(shifts).max() < 96
        frames = [cv2.GaussianBlur(frame.astype(np.float32), (0, 0), 1.5) for frame in frames]
        for t in range(1, 5):
            for which, scale in enumerate((1, 0, -1)):
                moved = cv2.remap(frames[t - 1], grid - scale * shifts[t], None, cv2.INTER_LINEAR)
                errors[which] += np.mean(np.abs(moved - frames[t])[12:-12, 12:-12] ** (1 + (kind == "beads")))
    assert errors[0] < 0.6 * errors[1:].min()


def test_held_out_scenes_are_of_a_kind_that_training_never_draws(monkeypatch):
    monkeypatch.setattr(scenes, "draw_scene", lambda _, kind, *__: kind)
    assert {generate_scene(0, index) for index in range(500)} == set(scenes.SHARES) - {"held_out"}
    assert {generate_scene(0, index, held_out=True) for index in range(20)} == {"held_out"}


@pytest.mark.parametrize("seed", range(4))
def test_bars_are_flat_and_still(seed):
    rng = np.random.default_rng(seed)
    frames, shifts = rng.integers(0, 255, (3, 64, 64), np.uint8), np.ones((3, 64, 64, 2), np.float32)
    add_bars(rng, frames, shifts)
    still = ~shifts.any(-1)
    assert 4 / 64 <= still.mean() <= 0.5
    assert np.ptp(frames[still]) == 0
