from fractions import Fraction

import av
import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read, write

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm", ".avi"]


@pytest.mark.parametrize("size", [(32, 64), (33, 65)])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_size_rate_and_content_are_kept(tmp_path, panning, suffix, size):
    frames = panning(30, *size)
    write(tmp_path / f"a{suffix}", iter(frames), rate=29.97)
    clip = read(tmp_path / f"a{suffix}")
    assert (clip.shape, clip.rate) == (frames.shape, Fraction(30000, 1001))
    luma_error = (clip.frames - frames.astype(float)) @ (0.2126, 0.7152, 0.0722)
    assert np.abs(luma_error).mean() < 2.5


@pytest.mark.parametrize("size", [(32, 64), (33, 65)])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rate_and_aspect_follow_like(tmp_path, encode, panning, suffix, size):
    like = read(encode(tmp_path / "in.mp4", panning(3), rate=12, sample_aspect_ratio=Fraction(4, 3)))
    write(tmp_path / f"a{suffix}", panning(3, *size), like=like)
    clip = read(tmp_path / f"a{suffix}")
    shown = Fraction(4, 3) * size[1]
    assert (clip.rate, clip.pixel_aspect * size[1]) == (12, round(shown) if suffix == ".webm" else shown)


@pytest.mark.parametrize(("size", "codec"), [((32, 64), "h264"), ((33, 65), "vp9")])
def test_mp4_is_what_browsers_play(tmp_path, panning, size, codec):
    write(tmp_path / "a.mp4", panning(3, *size))
    with av.open(str(tmp_path / "a.mp4")) as container:
        stream = container.streams.video[0].codec_context
        assert (stream.name, stream.pix_fmt, stream.colorspace) == (codec, "yuv420p", 1)
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_uint16_is_written_in_ten_bits(tmp_path):
    ramp = np.broadcast_to(np.linspace(0, 65535, 1024).astype(np.uint16), (2, 16, 1024))
    write(tmp_path / "a.mp4", ramp)
    green = read(tmp_path / "a.mp4").frames[..., 1]
    assert len(np.unique(green)) > 256
    np.testing.assert_allclose(green, ramp, atol=600)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_grey_floats_keep_their_level(tmp_path, level):
    write(tmp_path / "a.mp4", np.full((2, 16, 16, 1), level / 255))
    np.testing.assert_allclose(read(tmp_path / "a.mp4"), level, atol=1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_time_lapse_keeps_its_slow_rate(tmp_path, panning, suffix):
    write(tmp_path / f"a{suffix}", panning(4), rate=Fraction(1, 300))
    np.testing.assert_allclose(read(tmp_path / f"a{suffix}").times, [0, 300, 600, 900])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("step", "rate"), [("10000s", Fraction(1, 10_000)), ("D", 10), ("M", 10)])
def test_frames_too_far_apart_for_video_play_as_untimed_ones(tmp_path, panning, suffix, step, rate):
    np.savez(tmp_path / "a.npz", frames=panning(9), times=np.arange(9).astype(f"M8[{step}]"))
    write(tmp_path / f"a{suffix}", panning(9), like=read(tmp_path / "a.npz"))
    assert read(tmp_path / f"a{suffix}").rate == rate


def test_a_size_that_the_codec_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold frames of 20000x2"):
        write(tmp_path / "a.mp4", np.zeros((1, 2, 20000), np.uint8))
    assert not list(tmp_path.iterdir())
