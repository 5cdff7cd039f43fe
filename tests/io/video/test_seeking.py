import av
import numpy as np
import pytest

from phasecast.errors import InputError
from phasecast.io import read
from phasecast.io.video import index, seeking
from phasecast.io.video.conversion import ToPictures

COUNT = 120
SIZE = (64, 128)  # x265 corrupts its own memory on much smaller frames
B_FRAMES = "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"
CLOSED = ("libx264", {"x264-params": B_FRAMES})
OPEN = ("libx264", {"x264-params": B_FRAMES + ":open-gop=1"})
HEVC = ("libx265", {"x265-params": B_FRAMES + ":open-gop=1:log-level=none", "preset": "ultrafast"})
MPEG2 = ("mpeg2video", {"g": "12", "bf": "2"})
SEEKABLE = {
    "closed.mp4": CLOSED,
    "open.mp4": OPEN,
    "open.mkv": OPEN,
    "open.ts": OPEN,
    "open.flv": OPEN,
    "closed.avi": CLOSED,
    "open.avi": OPEN,
    "closed.h264": CLOSED,
    "open.h264": OPEN,
    "hevc.mp4": HEVC,
    "hevc.ts": HEVC,
    "hevc.hevc": HEVC,
    "mpeg2.mpg": MPEG2,
    "mpeg2.ts": MPEG2,
    "mpeg4.avi": ("mpeg4", {"g": "12", "bf": "2"}),
    "vp9.webm": ("libvpx-vp9", {"g": "12", "cpu-used": "8"}),
    "ffv1.mkv": ("ffv1", {"g": "12"}),
}
OTHERS = {
    "vp8.webm": ("libvpx", {"g": "12"}),
    "h264.mpg": OPEN,
    "refresh.mp4": ("libx264", {"x264-params": "keyint=12:intra-refresh=1"}),
    "interlaced.ts": ("libx264", {"x264-params": B_FRAMES + ":tff=1"}),
}


def sequential(path):
    with av.open(str(path)) as container:
        return np.stack([ToPictures(frame.format)(frame) for frame in container.decode(video=0)])


def assert_slices_match(path, truth):
    clip = read(path)
    np.testing.assert_array_equal(clip.frames, truth)
    for start in (*range(9, 26), -32, -13, -1):
        np.testing.assert_array_equal(clip[start:][:4].frames, truth[start:][:4], err_msg=f"from {start}")
    np.testing.assert_array_equal(clip[-32:].frames, truth[-32:])
    return clip


@pytest.mark.parametrize("name", SEEKABLE | OTHERS)
def test_slices_are_those_of_a_sequential_read(tmp_path, encode, panning, name):
    codec, options = (SEEKABLE | OTHERS)[name]
    path = encode(tmp_path / name, panning(COUNT, *SIZE), codec, options=options, rate=30)
    clip = assert_slices_match(path, sequential(path))
    assert clip.rate == 30
    np.testing.assert_array_equal(clip[-32:].times, np.arange(COUNT - 32, COUNT) / 30)


@pytest.mark.parametrize("name", SEEKABLE)
def test_the_tail_is_read_without_decoding_the_middle(tmp_path, encode, panning, monkeypatch, name):
    codec, options = SEEKABLE[name]
    path = encode(tmp_path / name, panning(COUNT, *SIZE), codec, options=options)
    decoded, decode = set(), seeking.decode

    def spy(stream, numbered):
        return decode(stream, (decoded.add(pair[0]) or pair for pair in numbered))

    monkeypatch.setattr(seeking, "decode", spy)
    monkeypatch.setattr(index, "decode", spy)
    assert len(read(path)[-4:].frames) == 4
    assert not decoded & set(range(40, COUNT - 30))


def test_opening_decodes_a_few_packets_and_converts_none(tmp_path, encode, panning, monkeypatch):
    path = encode(tmp_path / "a.mp4", panning(30, *SIZE), options=CLOSED[1])
    decoded, decode = [], index.decode

    def spy(stream, numbered):
        return decode(stream, (decoded.append(pair[0]) or pair for pair in numbered))

    monkeypatch.setattr(seeking, "decode", spy)
    monkeypatch.setattr(index, "decode", spy)
    monkeypatch.delattr(ToPictures, "__call__")
    assert (read(path).shape, decoded) == ((30, *SIZE, 3), [0, 1, 2, 3])


def test_an_edit_list_hides_the_frames_it_trims(tmp_path, encode, panning):
    path = encode(tmp_path / "a.mp4", panning(COUNT, *SIZE), options=OPEN[1], pts=range(-5, COUNT - 5))
    clip = assert_slices_match(path, sequential(path))
    np.testing.assert_array_equal(clip.times, np.arange(COUNT - 5) / 25)


def test_a_fragmented_mp4_has_no_frame_count(tmp_path, encode, panning):
    muxing = {"movflags": "frag_keyframe+empty_moov"}
    path = encode(tmp_path / "a.mp4", panning(COUNT, *SIZE), options=CLOSED[1], muxing=muxing)
    assert len(assert_slices_match(path, sequential(path))) == COUNT


@pytest.mark.parametrize(("codec", "options"), [OPEN, MPEG2, HEVC])
def test_a_recording_that_starts_mid_stream(tmp_path, encode, panning, codec, options):
    path = encode(tmp_path / "a.ts", panning(COUNT, *SIZE), codec, options=options)
    truth, data = sequential(path), path.read_bytes()
    path.write_bytes(data[len(data) // 188 // 4 * 188 :])
    length = len(read(path))
    assert COUNT / 2 < length < COUNT
    assert_slices_match(path, truth[-length:])


def test_joined_streams_whose_clock_starts_again(tmp_path, encode, panning):
    parts = [
        encode(tmp_path / "a.ts", half, options=CLOSED[1]).read_bytes()
        for half in np.split(panning(COUNT, *SIZE), 2)
    ]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(parts))
    clip = assert_slices_match(path, sequential(path))
    np.testing.assert_array_equal(clip.times, np.arange(COUNT) / 25)


def test_a_change_of_size_is_named(tmp_path, encode, panning):
    parts = [encode(tmp_path / "a.h264", panning(20, width=width)).read_bytes() for width in (48, 64)]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="changes size from 48x32 to 64x32 by frame 20"):
        list(read(tmp_path / "joined.h264"))


def test_hevc_frames_are_found_in_any_order(tmp_path, encode):
    bits = np.unpackbits(np.arange(160, dtype=np.uint8)[:, None], axis=1)
    frames = np.kron(bits[:, None, :, None] * 255, np.ones((1, 32, 8, 3), np.uint8))
    options = {"x265-params": "keyint=30:log-level=none:pools=none", "preset": "ultrafast"}
    clip = read(encode(tmp_path / "a.mp4", frames, "libx265", options=options))
    assert [np.packbits(clip[index][16, 4::8, 1] > 128).item() for index in (159, 35)] == [159, 35]
