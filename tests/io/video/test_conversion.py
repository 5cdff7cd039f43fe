import io

import av
import numpy as np
import pytest

from phasecast.io import read, write
from phasecast.io.live import open_feed
from phasecast.io.video.writer import MUXERS


def planes_of(frame):
    dtype = "u1" if frame.format.components[0].bits == 8 else "<u2"
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv444p12le"])
def test_files_and_feeds_follow_the_equations_of_bt709(tmp_path, encode, pixels, full_range):
    frame, rng = av.VideoFrame(64, 48, pixels), np.random.default_rng(0)
    frame.colorspace, frame.color_range = 1, 1 + full_range
    levels = 2 ** frame.format.components[0].bits
    for plane, (low, high) in zip(planes_of(frame), [(0.2, 0.8), (0.45, 0.55), (0.45, 0.55)], strict=True):
        plane[:] = rng.uniform(low, high, plane.shape) * levels
    y, u, v = (np.kron(p, np.ones((48 // len(p), 64 // p.shape[1]))) for p in planes_of(frame))
    black, span, swing = (
        (0, levels - 1, levels - 1) if full_range else np.array([16, 219, 224]) * levels / 256
    )
    luma = (y - black) / span
    red, blue = luma + 1.5748 * (v - levels / 2) / swing, luma + 1.8556 * (u - levels / 2) / swing
    truth = np.stack([red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue], axis=-1)
    path = encode(
        tmp_path / "a.mkv", [frame], "ffv1", pix_fmt=pixels, colorspace=1, color_range=1 + full_range
    )
    picture = read(path)[0]
    error = 255 * (picture / np.iinfo(picture.dtype).max - truth)
    assert np.abs(error.mean((0, 1))).max() < 0.05
    assert np.abs(error).max() < 0.6
    with open_feed(io.BytesIO(path.read_bytes())) as feed:
        np.testing.assert_array_equal(next(feed.frames)[0], picture, strict=True)


@pytest.mark.parametrize(("full_range", "codes"), [(False, [64, 502, 940]), (True, [0, 512, 1023])])
def test_ten_bits_are_written_from_black_to_white(tmp_path, encode, panning, full_range, codes):
    like = read(encode(tmp_path / "in.mp4", panning(2), colorspace=1, color_range=1 + full_range))
    write(tmp_path / "a.mp4", np.tile(np.uint16([0, 32768, 65535]).repeat(32), (1, 32, 1)), like=like)
    with av.open(str(tmp_path / "a.mp4")) as container:
        np.testing.assert_allclose(planes_of(next(container.decode()))[0][16, 16::32], codes, atol=1)


@pytest.mark.parametrize("size", [(96, 128), (97, 129)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("suffix", MUXERS)
def test_round_trips_keep_the_brightness(tmp_path, panning, suffix, dtype, size):
    frames = panning(3, *size).astype(dtype) * (np.iinfo(dtype).max // 255)
    for turn in range(4):
        write(tmp_path / f"{turn}{suffix}", frames)
        frames = read(tmp_path / f"{turn}{suffix}").frames
    assert 255 * frames.mean() / np.iinfo(frames.dtype).max == pytest.approx(
        panning(3, *size).mean(), abs=0.5
    )
