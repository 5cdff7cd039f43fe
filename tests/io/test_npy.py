import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read, write


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", ">f8", "bool"])
@pytest.mark.parametrize("shape", [(12, 5, 7), (101, 6, 4, 5)])
def test_frames_are_held_exactly(tmp_path, dtype, shape):
    frames = np.asfortranarray(np.random.default_rng(0).integers(0, 100, shape).astype(dtype))
    write(tmp_path / "a.npy", iter(frames))
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), frames, strict=True)
    clip = read(tmp_path / "a.npy")
    np.testing.assert_array_equal(clip[-3:], frames[-3:])
    assert (clip.times, clip.rate) == (None, None)
    assert clip[0].dtype.isnative
    assert clip[0].flags.writeable


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((8, 8)), "not a sequence of frames"),
        (np.zeros((0, 8, 8)), "not a sequence of frames"),
        (np.zeros((32, 32, 3)), "one colour image"),
        (np.zeros((5, 3, 32, 32)), "channels first"),
        (np.zeros((2, 8, 8), complex), "holds complex128"),
        (np.full((2, 8, 8), None), "not an array of numbers"),
    ],
)
def test_other_arrays_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.npy")


def test_a_cut_file_is_damaged(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((9, 8, 8)))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="is damaged"):
        read(path)
