import pytest

from phasecast.io.atomic import atomic_path


def test_the_file_appears_at_the_end_with_ordinary_permissions(tmp_path):
    target, ordinary = tmp_path / "model.safetensors", tmp_path / "ordinary"
    ordinary.touch()
    with atomic_path(target) as draft:
        draft.write_text("new")
        assert (draft.parent, draft.suffix) == (tmp_path, ".safetensors")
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
