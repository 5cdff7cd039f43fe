"""Files of many sequences."""

import zipfile

import numpy as np
import pytest

from phasecast.cli import main
from phasecast.datasets import open_set
from phasecast.datasets.stored import read_sequences, write_sequences
from phasecast.errors import InputError

SEQUENCES = np.random.default_rng(0).integers(256, size=(7, 20, 6, 5), dtype=np.uint8)


def samples(count):
    return (
        {"frames": frames / 255, "parents": np.array([index, -1])}
        for index, frames in enumerate(SEQUENCES[:count])
    )


@pytest.mark.parametrize("time_first", [True, False])
def test_the_standard_test_set_is_read_sequence_first_even_if_it_was_turned_already(tmp_path, time_first):
    np.save(tmp_path / "mnist_test_seq.npy", SEQUENCES.swapaxes(0, 1) if time_first else SEQUENCES)
    assert np.array_equal(read_sequences(tmp_path / "mnist_test_seq.npy"), SEQUENCES)
    sequences = open_set(tmp_path / "mnist_test_seq.npy")
    assert sequences.context == 10
    np.testing.assert_allclose(sequences.frames(3), SEQUENCES[3] / 255, rtol=1e-6)


def test_the_standard_test_set_is_known_by_its_shape_and_is_not_loaded(tmp_path):
    sparse = np.lib.format.open_memmap(tmp_path / "renamed.npy", "w+", np.uint8, (20, 10_000, 64, 64))
    sparse[3, 9000, 1, 2] = 255
    sparse.flush()
    sequences = read_sequences(tmp_path / "renamed.npy")
    assert isinstance(sequences, np.memmap)
    assert np.argwhere(sequences[9000]).tolist() == [[3, 1, 2]]


def test_twenty_sequences_under_another_name_stay_as_they_are(tmp_path):
    np.save(tmp_path / "mine.npy", SEQUENCES.swapaxes(0, 1))
    assert read_sequences(tmp_path / "mine.npy").shape == (20, 7, 6, 5)


def test_written_sequences_come_back_with_their_facts(tmp_path):
    write_sequences(tmp_path / "set.npz", samples(3), 3)
    assert np.array_equal(read_sequences(tmp_path / "set.npz"), (SEQUENCES[:3] / 255).astype(np.float16))
    with np.load(tmp_path / "set.npz") as arrays:
        assert arrays["parents"].tolist() == [[0, -1], [1, -1], [2, -1]]


@pytest.mark.parametrize("count", [2, 4])
def test_a_wrong_count_leaves_the_old_file(tmp_path, count):
    (tmp_path / "set.npz").write_bytes(b"old")
    with pytest.raises(ValueError, match="zip"):
        write_sequences(tmp_path / "set.npz", samples(3), count)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_archive_needs_one_array_or_one_called_frames(tmp_path):
    np.savez(tmp_path / "one.npz", SEQUENCES)
    np.savez(tmp_path / "two.npz", a=SEQUENCES, b=SEQUENCES)
    assert np.array_equal(read_sequences(tmp_path / "one.npz"), SEQUENCES)
    with pytest.raises(InputError, match="no array called frames"):
        read_sequences(tmp_path / "two.npz")
    with pytest.raises(InputError, match="does not exist"):
        read_sequences(tmp_path / "none.npz")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:200],
        lambda data: b"text",
        lambda data: data.replace(b"}", b"(", 1),
    ],
    ids=["empty", "cut", "foreign", "header"],
)
@pytest.mark.parametrize(("save", "name"), [(np.save, "set.npy"), (np.savez, "set.npz")])
def test_a_damaged_file_gets_one_line(tmp_path, save, name, damage):
    save(tmp_path / name, SEQUENCES)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match="is damaged"):
        read_sequences(tmp_path / name)


def test_objects_and_other_archives_are_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", np.array([{}]))
    with zipfile.ZipFile(tmp_path / "notes.npz", "w") as archive:
        archive.writestr("notes.txt", "no array")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="file of numbers"):
            read_sequences(path)


@pytest.mark.parametrize("shape", [(6, 10, 3, 16, 16), (30, 16, 16, 3), (6, 10, 16, 16, 0)], ids=str)
def test_colours_are_not_taken_for_a_side(shape):
    with pytest.raises(InputError, match="channels last"):
        open_set(np.zeros(shape, np.uint8))


def test_floats_past_one_are_scaled_and_others_are_not():
    np.testing.assert_allclose(
        open_set(SEQUENCES.astype(np.float32)).frames(3), SEQUENCES[3] / 255, rtol=1e-6
    )
    np.testing.assert_allclose(open_set(SEQUENCES / 510).frames(3), SEQUENCES[3] / 510, rtol=1e-6)
    np.testing.assert_array_equal(open_set(SEQUENCES > 99).frames(3), SEQUENCES[3] > 99)


def test_generate_refuses_a_folder_before_it_draws(tmp_path, capsys):
    (tmp_path / "set.npz").mkdir()
    with pytest.raises(SystemExit, match="1"):
        main(["generate", "solar_1", "--count", "1", "-o", str(tmp_path / "set.npz"), "--overwrite"])
    assert "is a folder" in capsys.readouterr().err
