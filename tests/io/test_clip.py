import pickle

import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read, write


@pytest.fixture(scope="module")
def clip(tmp_path_factory, panning):
    path = tmp_path_factory.mktemp("clip") / "a.mp4"
    write(path, panning(12), rate=20)
    return read(path)


@pytest.mark.parametrize("key", [np.s_[3:7], np.s_[-4:], np.s_[-99:99], np.s_[7:3], np.s_[1:-1:3]])
def test_a_slice_is_that_of_the_array(clip, key):
    np.testing.assert_array_equal(clip[key], clip.frames[key], strict=True)
    np.testing.assert_array_equal(clip[key][1:], clip.frames[key][1:], strict=True)
    np.testing.assert_array_equal(clip[key].times, (np.arange(12) / 20)[key], strict=True)


def test_a_stride_lowers_the_rate(clip):
    assert (clip[::4].rate, clip[5:6].rate) == (5, 20)


def test_an_index_gives_a_frame(clip):
    np.testing.assert_array_equal(clip[2:][np.int64(-3)], clip.frames[9])
    with pytest.raises(IndexError, match="frame 12 is outside a clip of 12"):
        clip[12]


def test_a_clip_does_not_run_backwards(clip):
    with pytest.raises(InputError, match="runs forwards"):
        clip[::-1]


def test_a_clip_can_be_sent_to_a_worker(clip):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(clip[4:])), clip.frames[4:])
