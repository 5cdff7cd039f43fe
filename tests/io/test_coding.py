"""What the user says of how a file's numbers are coded."""

import numpy as np
import pytest
from scans import palette_picture

from phasecast import InputError, read, write
from phasecast.io.choice import Choice
from phasecast.io.sets import read_set

NUMBERS = np.resize(np.uint8([0, 100, 254, 255]), (2, 6, 8))
CODING = {"scale": 0.5, "offset": -32, "no_data": [254, 255], "units": "dBZ"}
VALUES = np.float32([-32, 18, np.nan, np.nan])


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.nc", "stills/"])
def test_any_format_may_hold_codes(tmp_path, name):
    write(f"{tmp_path}/{name}", NUMBERS)
    clip = read(tmp_path / name, **CODING)
    np.testing.assert_array_equal(clip[1][0, :4], VALUES, strict=True)
    assert clip.units == "dBZ"


def test_so_may_a_set_of_sequences(tmp_path):
    np.save(tmp_path / "set.npy", [NUMBERS] * 3)
    clip = read_set(tmp_path / "set.npy", Choice(axes="NTYX", **CODING)).clip
    np.testing.assert_array_equal(clip[5][0, :4], VALUES, strict=True)


@pytest.mark.parametrize("suffix", [".gif", ".png"])
def test_a_palettes_indices_are_the_codes(tmp_path, suffix):
    for index, frame in enumerate(NUMBERS):
        palette_picture(tmp_path / f"{index}{suffix}", frame)
    assert read(tmp_path).shape == (2, 6, 8, 3)
    np.testing.assert_array_equal(read(tmp_path, **CODING)[1][0, :4], VALUES)


@pytest.mark.parametrize(
    ("coding", "message"),
    [
        ({"scale": 0}, "all values equal"),
        ({"offset": np.inf}, "not a finite number"),
        ({"no_data": "x"}, "one or more numbers"),
        ({"units": 3}, "give text"),
        ({"scale": 2}, "is in colour"),
    ],
)
def test_a_bad_coding_is_named(tmp_path, panning, coding, message):
    np.save(tmp_path / "a.npy", panning(2))
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npy", **coding)
