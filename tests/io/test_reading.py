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
        ("a.txt", b"not a video at all\n" * 500, "is not a video"),
        ("a.h264", b"not a video at all\n" * 50, "is damaged"),
        ("a.jpg", b"not a picture", "is not an image"),
        ("a.nc", b"CDF\x01" + bytes(64), "NetCDF"),
        ("a.npz", b"PK\x03\x04" + bytes(64), ".npz"),
    ],
)
def test_the_cause_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_missing_file_and_an_empty_folder(tmp_path):
    assert "does not exist" in refusal(tmp_path / "a.mp4")
    assert "holds no images" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.tif", "TIFF"), ("a.png", "animated"), ("a.webp", "animated")]
)
def test_a_stack_is_not_mistaken_for_its_first_frame(tmp_path, panning, name, cause):
    first, *rest = map(Image.fromarray, panning(3))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    assert cause in refusal(tmp_path / name)


def test_content_decides_the_format(tmp_path, panning):
    write(tmp_path / "a.npy", panning(3))
    np.testing.assert_array_equal(read((tmp_path / "a.npy").rename(tmp_path / "a.mp4")), panning(3))


def test_torch_is_not_imported():
    subprocess.run(
        [sys.executable, "-c", "import sys, phasecast.io; sys.exit('torch' in sys.modules)"], check=True
    )
