import numpy as np
import pytest
from PIL import Image

from phasecast.errors import InputError
from phasecast.io import read, write


def save_gif(path, levels, delays):
    first, *rest = (Image.new("RGB", (8, 6), (level, 0, 0)) for level in levels)
    first.save(path, save_all=True, append_images=rest, duration=delays)
    return path


def test_equal_frames_that_were_merged_keep_their_time(tmp_path):
    clip = read(save_gif(tmp_path / "a.gif", [10, 10, 10, 20, 30, 40], 100))
    assert clip.frames[:, 0, 0, 0].tolist() == [10, 20, 30, 40]
    np.testing.assert_allclose(clip.times, [0, 0.3, 0.4, 0.5])
    assert clip.rate == 10


def test_no_delay_plays_as_in_a_browser(tmp_path):
    np.testing.assert_allclose(read(save_gif(tmp_path / "a.gif", [1, 2, 3], [0, 10, 0])).times, [0, 0.1, 0.2])


@pytest.mark.parametrize(("rate", "played"), [(30, 30), (12.5, 12.5), (120, 50)])
def test_every_frame_is_written_at_an_even_rate(tmp_path, rate, played):
    frames = np.zeros((31, 7, 9, 3), np.uint8)
    for index in range(3, 31):
        frames[index, index % 7, :4] = (200, index, 40)
    write(tmp_path / "a.gif", frames, rate=rate)
    clip = read(tmp_path / "a.gif")
    np.testing.assert_array_equal(clip, frames)
    np.testing.assert_array_equal(clip[-2:], frames[-2:])
    np.testing.assert_allclose(clip.times, np.arange(31) / played)


@pytest.mark.parametrize("channels", [1, 3])
def test_every_grey_level_survives(tmp_path, channels):
    frames = np.stack([np.arange(256, dtype=np.uint8).reshape(16, 16) // step for step in (1, 2, 1)])
    write(tmp_path / "a.gif", frames[..., None].repeat(channels, -1).astype(np.uint16) * 257)
    np.testing.assert_array_equal(read(tmp_path / "a.gif").frames[..., 1], frames)


@pytest.mark.parametrize("kept", [0.3, 0.5, 0.95])
def test_a_cut_file_is_damaged(tmp_path, panning, kept):
    write(path := tmp_path / "a.gif", panning(6))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match="is damaged"):
        read(path)
