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


@pytest.mark.parametrize("shape", [(7, 20, 64, 64), (2, 100, 64, 48), (9, 10, 12, 12), (3, 15, 64, 64, 2)])
def test_a_set_of_sequences_is_no_clip_unless_its_axes_say_so(tmp_path, shape):
    np.savez(tmp_path / "a.npz", frames=np.zeros(shape, np.uint8))
    axes = "TYXC" if len(shape) == 4 else "TZYXC"
    with pytest.raises(InputError, match=f"set of sequences.*phasecast evaluate.*{axes}"):
        read(tmp_path / "a.npz")
    assert read(tmp_path / "a.npz", axes=axes).shape == shape


def test_many_channels_beside_longer_sides_are_a_clip(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((3, 64, 80, 31), np.uint8))
    assert read(tmp_path / "a.npy").shape == (3, 64, 80, 31)


def test_a_cut_file_is_damaged(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((9, 8, 8)))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="is damaged"):
        read(path)


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
@pytest.mark.parametrize(
    ("axes", "order", "shape"),
    [("TCYX", (0, 2, 3, 1), (5, 9, 11, 3)), ("ztyx", (1, 0, 2, 3), (3, 5, 9, 11, 1))],
)
def test_named_axes_settle_the_order(tmp_path, name, axes, order, shape):
    array = np.arange(5 * 3 * 9 * 11).reshape(5, 3, 9, 11)
    (np.save if name == "a.npy" else np.savez)(tmp_path / name, array)
    with pytest.raises(InputError, match="--axes"):
        read(tmp_path / name)
    np.testing.assert_array_equal(
        read(tmp_path / name, axes=axes)[1:], array.transpose(order).reshape(shape)[1:]
    )
    with pytest.raises(InputError, match="does not fit"):
        read(tmp_path / name, axes="TYX")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_an_archive_gives_its_one_sequence_and_its_times(tmp_path, panning, save, order):
    times = np.array([0, 5, 10, 20], "M8[m]")
    save(tmp_path / "a.npz", movie=np.asarray(panning(4), order=order), times=times, mask=np.ones((32, 48)))
    clip = read(tmp_path / "a.npz")
    np.testing.assert_array_equal(clip[2:], panning(4)[2:], strict=True)
    assert clip.times.tolist() == [0, 300, 600, 1200]


@pytest.mark.parametrize(("unit", "days"), [("M", 365.2425 / 12), ("Y", 365.2425)])
def test_months_and_years_are_even_steps(tmp_path, panning, unit, days):
    np.savez(tmp_path / "a.npz", frames=panning(4), times=np.array([0, 1, 2, 4], f"M8[{unit}]"))
    assert read(tmp_path / "a.npz").times / 86400 == pytest.approx(np.array([0, 1, 2, 4]) * days)


def test_an_archive_with_two_sequences_lists_them(tmp_path, panning):
    np.savez(tmp_path / "a.npz", left=panning(2), right=panning(3))
    with pytest.raises(InputError, match=r"'left', 'right'.*--variable"):
        read(tmp_path / "a.npz")
    assert len(read(tmp_path / "a.npz", variable="right")) == 3


def test_an_archive_is_written_exactly(tmp_path, panning):
    write(tmp_path / "a.npz", iter(panning(3) / 7))
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["frames"], panning(3) / 7, strict=True)


@pytest.mark.parametrize("shape", [(2, 100_000, 100_000), (2, 8000, 8000, 1000)])
def test_a_header_that_claims_huge_frames_is_refused(tmp_path, shape):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path / "a.npy")
