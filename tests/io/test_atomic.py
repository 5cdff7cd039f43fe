import os

import numpy as np
import pytest

from phasecast.io import write
from phasecast.io.atomic import atomic_path


def test_the_file_appears_at_the_end_with_ordinary_permissions(tmp_path):
    target, ordinary = tmp_path / "model.safetensors", tmp_path / "ordinary"
    ordinary.touch()
    with atomic_path(target) as draft:
        draft.write_text("new")
        assert (draft.parent.parent, draft.suffix) == (tmp_path, ".safetensors")
        assert not target.exists()
    assert target.read_text() == "new"
    assert target.stat().st_mode == ordinary.stat().st_mode
    assert set(tmp_path.iterdir()) == {target, ordinary}


def test_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")

    def interrupted():
        with atomic_path(target) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_path(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400, 0o666], ids=oct)
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    (target := tmp_path / "a.txt").touch()
    os.utime(target, (0, 0))
    target.chmod(mode)
    with atomic_path(target) as draft:
        assert draft.parent.stat().st_mode & 0o077 == 0
        draft.write_text("new")
    assert target.stat().st_mode & 0o777 == mode
    assert target.stat().st_mtime > 0


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.webp", "a.tif", "a.nc", "a.npy", "a.npz", "folder"])
def test_overwriting_keeps_every_format_private(tmp_path, name):
    def files():
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    write(tmp_path / name, np.zeros((2, 16, 16), np.uint8))
    for file in files():
        file.chmod(0o600)
    write(tmp_path / name, np.zeros((5, 16, 16), np.uint8), overwrite=True)
    assert {file.stat().st_mode & 0o777 for file in files()} == {0o600}
