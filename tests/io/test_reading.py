import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from phasecast.errors import InputError
from phasecast.io import read, write


def refusal(path):
    with pytest.raises(InputError) as caught:
        read(path)
    message = str(caught.value)
    assert path.name in message
    assert "\n" not in message
    return message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"not a video at all\n" * 50, "is not a video"),
        ("a.txt", b"not a video at all\n" * 500, "format that is not read"),
        ("a.h264", b"not a video at all\n" * 50, "is damaged"),
        ("a.jpg", b"not a picture", "is not an image"),
        ("a.nc", b"\x89HDF" + bytes(64), "is not NetCDF"),
        ("a.npz", b"PK\x03\x04" + bytes(64), "is damaged"),
        ("a.tif", b"II*\0" + bytes(64), "is damaged"),
    ],
)
def test_the_cause_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_missing_file_and_an_empty_folder(tmp_path):
    assert "does not exist" in refusal(tmp_path / "a.mp4")
    assert "holds no images" in refusal(tmp_path)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.webp"])
def test_a_stack_is_not_mistaken_for_its_first_frame(tmp_path, panning, name):
    first, *rest = map(Image.fromarray, panning(3))
    first.save(tmp_path / name, save_all=True, append_images=rest, lossless=True)
    np.testing.assert_array_equal(read(tmp_path / name), panning(3), strict=True)


@pytest.fixture
def numbered(tmp_path):
    """A folder whose name looks like a pattern, with two cameras' frames numbered 1 to 12."""
    (folder := tmp_path / "run[1]").mkdir()
    for number in range(1, 13):
        Image.new("L", (6, 4), number).save(folder / f"left_{number}.png")
        Image.new("L", (8, 4)).save(folder / f"right_{number}.png")
    return folder


def test_a_pattern_or_a_list_goes_in_numeric_order(numbered):
    for names in (numbered / "left_*.png", sorted(numbered.glob("left_*"))):
        assert read(names).frames[:, 0, 0].tolist() == list(range(1, 13))
    assert "pattern that files match" in refusal(numbered / "middle_*.png")


def test_a_file_wins_over_a_pattern(numbered):
    Image.new("L", (6, 4), 99).save(numbered / "left_[12].png")
    assert read(numbered / "left_[12].png").frames[:, 0, 0].tolist() == [99]


def test_whole_clips_are_not_joined(tmp_path, panning):
    for name in ("a.mp4", "b.mp4"):
        write(tmp_path / name, panning(2))
    with pytest.raises(InputError, match="each a whole video clip"):
        read(tmp_path / "*.mp4")


def test_an_option_that_cannot_apply_is_refused(numbered):
    with pytest.raises(InputError, match=r"\(--variable\) is for NetCDF"):
        read(numbered / "left_1.png", variable="rain")


def test_content_decides_the_format(tmp_path, panning):
    write(tmp_path / "a.npy", panning(3))
    np.testing.assert_array_equal(read((tmp_path / "a.npy").rename(tmp_path / "a.mp4")), panning(3))
    write(tmp_path / "b.mp4", panning(4))
    assert len(read((tmp_path / "b.mp4").rename(tmp_path / "b.gif"))) == 4


def test_torch_and_xarray_are_not_imported():
    subprocess.run(
        [
            sys.executable,
            "-c",
            "import sys, phasecast.io; sys.exit('torch' in sys.modules or 'xarray' in sys.modules)",
        ],
        check=True,
    )


@pytest.mark.parametrize(
    ("name", "head", "called"),
    [
        ("a.dcm", bytes(128) + b"DICM", "DICOM"),
        ("IM0001", bytes(128) + b"DICM", "DICOM"),
        ("a.bin", b"\xda\xce\xbe\x0a", "ND2"),
        ("a.seq", b"\xed\xfe\0\0", "SEQ"),
        ("a.CINE", b"CI", "CINE"),
        ("a.spe", bytes(4100), "SPE"),
        ("a.zarr.zip", b"PK\x03\x04", "Zarr"),
        ("a.vsi", b"II*\0", "VSI"),
        ("a.exr", b"v/1\x01", "OpenEXR"),
        ("a.pgm", b"P5 4 4 255 ", "Netpbm"),
        ("a.vendor", b"header" * 20, "a format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize(
    ("raw", "codec", "pixels"), [("mjpeg", "mjpeg", "yuvj420p"), ("h264", "libx264", "yuv420p")]
)
def test_another_format_is_not_taken_for_the_stream_in_it(
    tmp_path, encode, panning, name, head, called, raw, codec, pixels
):
    stream = encode(tmp_path / f"a.{raw}", panning(30), codec, pix_fmt=pixels).read_bytes()
    (tmp_path / name).write_bytes(head + stream)
    message = refusal(tmp_path / name)
    assert all(words in message for words in (called, "is not read", "TIFF, NetCDF"))
    (tmp_path / "bare").write_bytes(stream)
    assert len(read(tmp_path / "bare")) == 30


@pytest.mark.parametrize(
    ("member", "called"), [("zarr.json", "Zarr"), (".zarray", "Zarr"), ("1.dcm", "DICOM"), ("IM1", "DICOM")]
)
def test_a_folder_in_another_format_is_named(tmp_path, member, called):
    (tmp_path / member).write_bytes(bytes(128) + b"DICM" if member == "IM1" else b"{}")
    assert f"is {called}, a format that is not read" in refusal(tmp_path)


def test_a_tiff_is_read_under_another_formats_extension(tmp_path, panning):
    write(tmp_path / "a.tif", panning(3))
    np.testing.assert_array_equal(read((tmp_path / "a.tif").rename(tmp_path / "a.seq")), panning(3))


@pytest.mark.parametrize(
    "path", [0, None, b"a.mp4", [1, 2], np.zeros((2, 4, 4)), io.StringIO("a"), "a\0.npy"]
)
def test_a_path_must_be_a_name(path):
    with pytest.raises(InputError, match=r"^path .*name"):
        read(path)
    with pytest.raises(InputError, match=r"^path .*name"):
        write(path, np.zeros((2, 4, 4)))


def test_frames_and_like_must_be_what_they_say(tmp_path):
    with pytest.raises(InputError, match="frames is of type int"):
        write(tmp_path / "a.npy", 0)
    with pytest.raises(InputError, match="like is of type str"):
        write(tmp_path / "a.npy", np.zeros((2, 4, 4)), like="b.npy")
