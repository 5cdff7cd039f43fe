import struct
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read, write

LOSSLESS = {"qp": "0"}
RED = (200, 40, 40)


def flat_yuv(rgb, *, red_weight, blue_weight, full_range):
    """Return a frame of one colour, converted by the equations of ITU-T H.273."""
    red, green, blue = np.array(rgb) / 255
    luma = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
    chroma = np.array([(blue - luma) / (1 - blue_weight), (red - luma) / (1 - red_weight)]) / 2
    yuv = [255 * luma, *(128 + 255 * chroma)] if full_range else [16 + 219 * luma, *(128 + 224 * chroma)]
    planes = np.rint(yuv).astype(np.uint8)[:, None, None] * np.ones((32, 48), np.uint8)
    return av.VideoFrame.from_ndarray(planes, format="yuv444p")


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"),
    [(1, 0.2126, 0.0722), (2, 0.299, 0.114), (6, 0.299, 0.114), (9, 0.2627, 0.0593)],
)
def test_colour_follows_the_tags_in_and_out(tmp_path, encode, matrix, red, blue, full_range):
    frames = [flat_yuv(RED, red_weight=red, blue_weight=blue, full_range=full_range)] * 2
    tags = {"colorspace": matrix, "color_range": 1 + full_range, "color_primaries": 9, "color_trc": 18}
    clip = read(encode(tmp_path / "in.mp4", frames, options=LOSSLESS, pix_fmt="yuv444p", **tags))
    np.testing.assert_allclose(clip[0][9, 9], RED, atol=2)
    write(tmp_path / "out.mp4", np.full((2, 32, 48, 3), RED, np.uint8), like=clip)
    written = read(tmp_path / "out.mp4")
    assert written.colour == clip.colour == (matrix, 9, 18, full_range)
    np.testing.assert_allclose(written[0][9, 9], RED, atol=3)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_frames_are_turned_and_mirrored_for_display(tmp_path, encode, panning, quarter_turns, mirror):
    def turn(stream):
        stream.set_display_rotation(90 * quarter_turns, hflip=mirror)

    aspect = Fraction(4, 3)
    stored = read(encode(tmp_path / "plain.mp4", panning(2), options=LOSSLESS)).frames
    clip = read(
        encode(tmp_path / "a.mp4", panning(2), options=LOSSLESS, setup=turn, sample_aspect_ratio=aspect)
    )
    expected = np.rot90(stored, quarter_turns, axes=(1, 2))
    np.testing.assert_array_equal(clip.frames, expected[:, :, ::-1] if mirror else expected)
    assert clip.pixel_aspect == (1 / aspect if quarter_turns % 2 else aspect)


def test_ten_bits_survive(tmp_path, encode):
    planes = np.full((24, 876), 512, np.uint16)
    planes[:16] = np.arange(64, 940)
    frames = [av.VideoFrame.from_ndarray(planes, format="yuv420p10le")] * 2
    clip = read(encode(tmp_path / "a.mp4", frames, options=LOSSLESS, pix_fmt="yuv420p10le"))
    ramp = clip[0][8, :, 1]
    assert ramp.dtype == np.uint16
    assert len(np.unique(ramp)) == 876
    np.testing.assert_allclose(ramp / 65535, np.arange(876) / 876, atol=1e-4)


@pytest.mark.parametrize(("pixels", "dtype"), [("gray", np.uint8), ("gray16le", np.uint16)])
def test_grey_video_is_exact_and_has_no_channel_axis(tmp_path, encode, pixels, dtype):
    truth = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (3, 32, 64), dtype)
    frames = [av.VideoFrame.from_ndarray(frame, format=pixels) for frame in truth]
    clip = read(encode(tmp_path / "a.mkv", frames, "ffv1", pix_fmt=pixels))
    np.testing.assert_array_equal(clip.frames, truth, strict=True)


def test_millisecond_timestamps_are_even_and_a_dropped_frame_is_a_gap(tmp_path, encode, panning):
    steps = [*range(20), *range(21, 40)]
    clip = read(encode(tmp_path / "a.mkv", panning(39), rate=Fraction(30000, 1001), pts=steps))
    assert clip.rate == Fraction(30000, 1001)
    assert type(clip.rate) is type(clip.pixel_aspect) is Fraction
    np.testing.assert_allclose(clip.times, np.array(steps) * 1001 / 30000, atol=1e-12)


def test_variable_frame_rate_is_kept(tmp_path, encode, panning):
    milliseconds = [0, 40, 80, 120, 160, 213, 313, 413]
    clip = read(encode(tmp_path / "a.mp4", panning(8), pts=milliseconds, time_base=Fraction(1, 1000)))
    np.testing.assert_allclose(clip.times * 1000, milliseconds)
    assert (clip.rate, clip[-3:].rate) == (25, 10)


def mux(path, *, video):
    """Write audio and cover art and then, if asked, five frames of level 100."""
    with av.open(str(path), "w") as container:
        audio = container.add_stream("aac", rate=8000)
        cover = container.add_stream("png", width=16, height=16, pix_fmt="rgb24")
        cover.disposition = av.stream.Disposition.attached_pic
        pictures = [(cover, 1)]
        if video:
            pictures.append((container.add_stream("libx264", width=48, height=32), 5))
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000), np.float32), "fltp", "stereo")
        silence.sample_rate = 8000
        container.mux(audio.encode(silence) + audio.encode(None))
        for stream, count in pictures:
            for _ in range(count):
                grey = np.full((stream.codec_context.height, stream.codec_context.width, 3), 100, np.uint8)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(grey)))
            container.mux(stream.encode(None))
    return path


def test_audio_and_cover_art_are_passed_over(tmp_path):
    np.testing.assert_allclose(
        read(mux(tmp_path / "a.mp4", video=True)), np.full((5, 32, 48, 3), 100), atol=2
    )
    with pytest.raises(InputError, match="has no video stream"):
        read(mux(tmp_path / "song.mp4", video=False))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.mp4", ""),
        ("a.mp4", "faststart"),
        ("a.mp4", "frag_keyframe"),
        ("a.mkv", ""),
        ("a.avi", ""),
    ],
)
def test_a_file_cut_in_half_is_damaged(tmp_path, encode, panning, name, flags):
    path = encode(tmp_path / name, panning(200), muxing={"movflags": flags} if flags else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="is damaged: it ends after"):
        read(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "libx264"), ("a.h264", "libx264"), ("a.flv", "libx264"), ("a.m2v", "mpeg2video")],
)
def test_a_stream_cut_inside_a_frame_is_damaged(tmp_path, encode, name, codec):
    noise = np.random.default_rng(0).integers(0, 256, (31, 64, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, codec, bit_rate=2_000_000, max_b_frames=0)
    with av.open(str(path)) as container:
        middle = list(container.demux(video=0))[20]
    path.write_bytes(path.read_bytes()[: middle.pos + middle.size // 2])
    with pytest.raises(InputError, match=r"is damaged: (frame 20|it ends)"):
        list(read(path)[-2:])


@pytest.mark.parametrize(
    ("name", "codec", "muxing"),
    [
        ("a.ts", "libx264", {}),
        ("a.m2ts", "libx264", {}),
        ("a.mpg", "mpeg2video", {}),
        ("a.vob", "mpeg2video", {}),
        ("a.flv", "libx264", {}),
        ("a.mkv", "libx264", {"live": "1"}),
    ],
)
def test_a_container_with_no_stated_length_is_whole_until_it_is_cut(
    tmp_path, encode, panning, name, codec, muxing
):
    path = encode(tmp_path / name, panning(60), codec, muxing=muxing)
    assert len(read(path)) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 5])
    with pytest.raises(InputError, match="is damaged: it ends after"):
        read(path)


def test_a_white_corner_is_where_a_player_shows_it(tmp_path, encode):
    frames = np.zeros((2, 32, 64, 3), np.uint8)
    frames[:, :8, :8] = 255
    clip = read(encode(tmp_path / "a.mp4", frames, setup=lambda stream: stream.set_display_rotation(-90)))
    assert clip.shape == (2, 64, 32, 3)
    assert np.argwhere(clip[0][..., 1] > 128).mean(0).tolist() == [3.5, 27.5]  # clockwise: top right


def test_stopping_early_does_not_hold_up_the_exit(tmp_path, encode, panning):
    path = encode(tmp_path / "a.mp4", panning(60))
    script = "import sys, phasecast; f = iter(phasecast.read(sys.argv[1])); print(len([*zip('abc', f)]))"
    result = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, timeout=120, check=True
    )
    assert (result.stdout.strip(), result.stderr) == (b"3", b"")


def test_a_matroska_file_of_unstated_length_is_read(tmp_path, encode, panning):
    assert len(read(encode(tmp_path / "a.mkv", panning(7), muxing={"live": "1"}))) == 7


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_header_that_claims_huge_frames_is_refused(tmp_path, encode, panning, side):
    path = encode(tmp_path / "a.avi", panning(2), "ffv1")
    path.write_bytes(path.read_bytes().replace(struct.pack("<II", 48, 32), struct.pack("<II", side, side)))
    with pytest.raises(InputError, match="limit of 67,108,864"):
        read(path)


@pytest.mark.parametrize("name", ["concat:a.mp4", "pipe:0.mp4", "-y.mp4", "%03d.mp4", "12:30 é?#.mp4"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, panning, name):
    monkeypatch.chdir(tmp_path)
    write("a.mp4", panning(2))
    write(name, panning(3))
    assert (tmp_path / name).is_file()
    assert len(read(name)) == 3


def test_a_playlist_is_not_followed(tmp_path, panning):
    write(tmp_path / "a.mp4", panning(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(InputError, match="is not a video"):
        read(tmp_path / "list.mp4")


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mov", ".mp4", ".nut", ".asf", ".ts"])
def test_tags_in_latin_1_are_no_obstacle(tmp_path, encode, panning, suffix):
    def tag(stream):
        stream.container.metadata["title"] = "cafX au lait"
        stream.metadata.update(title="cafX noir", handler_name="cafX")

    path = encode(tmp_path / f"a{suffix}", panning(5), "mpeg4", setup=tag)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert len(read(path).frames) == 5


@pytest.mark.parametrize("pixels", ["gbrp10le", "gray10le", "bgr0"])
def test_rgb_and_grey_video_keep_their_hdr_tags(tmp_path, encode, panning, pixels):
    tags = {"color_primaries": 9, "color_trc": 16}
    clip = read(encode(tmp_path / "in.mkv", panning(2), "ffv1", pix_fmt=pixels, **tags))
    write(tmp_path / "out.mp4", clip)
    assert clip.colour[:3] == (0, 9, 16)
    assert read(tmp_path / "out.mp4").colour == (9, 9, 16, False)
    assert read(encode(tmp_path / "plain.mkv", panning(2), "ffv1", pix_fmt=pixels)).colour is None
