import cv2
import numpy as np
import pytest

from phasecast.datasets import compress_clip, generate_scene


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
    scenes = [generate_scene(0, index, size=96, frames=4, photos=photos) for index in range(40)]
    grid = np.dstack(np.indices((96, 96), np.float32)[::-1])

    def error(alter):
        moved = [cv2.remap(s.frames[2], grid - alter(s.shifts[3]), None, cv2.INTER_LINEAR) for s in scenes]
        return np.mean(
            [cv2.absdiff(m, s.frames[3])[12:-12, 12:-12] for m, s in zip(moved, scenes, strict=True)]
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
