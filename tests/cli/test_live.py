import io
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

import phasecast
from phasecast.cli import main
from phasecast.io import npy

COMMAND = [sys.executable, "-m", "phasecast", "predict", "-", "--model", "persistence"]


def stream_of(frames, container="nut", codec="rawvideo", pixels="rgb24", stamps=None):
    with av.open(data := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=30, width=56, height=40, pix_fmt=pixels)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        for stamp, frame in zip(stamps or range(len(frames)), frames, strict=True):
            picture = av.VideoFrame.from_ndarray(frame)
            picture.pts = stamp
            output.mux(stream.encode(picture))
        output.mux(stream.encode(None))
    return data.getvalue()


@pytest.fixture
def pipe(capsysbinary, tmp_path, monkeypatch, stored_glider):
    monkeypatch.chdir(tmp_path)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    def command(data, line):
        source = data if isinstance(data, io.BytesIO) else io.BytesIO(data)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        with pytest.raises(SystemExit) as stop:
            main(f"predict --model my.glider {line}".split())
        out, err = capsysbinary.readouterr()
        return stop.value.code, out, err.decode()

    yield command
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    ("pixels", "convert"),
    [
        ("rgb24", lambda frames: frames),
        ("bgr24", lambda frames: frames[..., ::-1]),
        ("gray16le", lambda frames: frames[..., 0].astype("<u2") * 257),
    ],
)
def test_raw_frames_are_answered_in_kind(pipe, panned, pixels, convert):
    result = pipe(convert(panned(range(4))).tobytes(), f"- --raw 56x40 --pixels {pixels} --horizon 3")
    assert result == (0, convert(panned([4, 5, 6])).tobytes(), "")


@pytest.mark.parametrize("codec", ["rawvideo", "png"])
def test_a_video_stream_is_answered_by_its_times(pipe, panned, codec):
    status, out, _ = pipe(stream_of(panned([0, 1, 3]), codec=codec, stamps=[0, 1, 3]), "- --horizon 1,2")
    Path("out.nut").write_bytes(out)
    clip = phasecast.read("out.nut")
    assert (status, clip.rate, clip.pixel_aspect) == (0, 30, Fraction(4, 3))
    np.testing.assert_array_equal(clip, panned([2, 3, 4, 5]))


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mpegts", "libx264"), ("matroska", "libx264"), ("h264", "libx264"), ("yuv4mpegpipe", "rawvideo")],
)
def test_a_feed_can_be_recorded(pipe, panned, container, codec):
    data = stream_of(panned(range(6)), container, codec, "yuv420p")
    assert pipe(data, "- -o out.mp4") == (0, b"Wrote 5 frames to out.mp4\n", "")
    assert phasecast.read("out.mp4").rate == 30


def test_a_file_can_be_forecast_into_a_pipe(pipe, panned):
    np.save("a.npy", panned([0, 1]))
    Path("out.nut").write_bytes(pipe(b"", "a.npy --horizon 2 -o -")[1])
    np.testing.assert_array_equal(phasecast.read("out.nut"), panned([2, 3]))


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"", "- --raw 8x8", "is empty"),
        (bytes(192), "- --raw 8x8", "at least 2 frames"),
        (bytes(500), "- --raw 8x8 -o out.npy", "116 bytes into frame 2"),
        (bytes(500), "-", "--raw"),
        (b"", "- --raw 100000x100000", "over the limit"),
        (b"", "- --raw 8", "640x480"),
        (b"", "- --raw 8x8 --pixels yuv", "rgb24"),
        (b"", "- --horizon 99999", "10,000"),
        (b"", "- --at 3", "--at"),
        (b"", "a.mp4 --raw 8x8", "--raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_feed_gets_one_line(pipe, data, line, cause):
    status, out, err = pipe(data, line)
    assert (status != 0, out, err.count("\n"), list(Path().iterdir())) == (True, b"", 1, [])
    assert cause in err


class Stalled(io.BytesIO):
    """A camera that sends no more, until its user presses Ctrl-C."""

    def read1(self, size):
        return super().read1(size) or signal.raise_signal(signal.SIGINT)

    def readinto(self, buffer):
        return super().readinto(buffer) or signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("raw", [False, True])
def test_ctrl_c_while_waiting_finishes_the_recording(pipe, panned, raw):
    data = panned(range(20)).tobytes() if raw else stream_of(panned(range(20)))
    result = pipe(Stalled(data), "- -o out.mp4" + " --raw 56x40" * raw)
    assert (result[:2], result[2].strip()) == ((130, b"Wrote 19 frames to out.mp4\n"), "")
    assert (len(phasecast.read("out.mp4")), list(Path().iterdir())) == (19, [Path("out.mp4")])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_waits_for_the_frame(pipe, panned, monkeypatch, number):
    def interrupted(file, frame, index):
        if index == 2:
            signal.raise_signal(number)
        append(file, frame, index)

    append = npy.append_frame
    monkeypatch.setattr(npy, "append_frame", interrupted)
    assert pipe(stream_of(panned(range(9))), "- --horizon 1 -o out.npy")[0] == 128 + number
    np.testing.assert_array_equal(np.load("out.npy"), panned([2, 3, 4]))


def test_ctrl_c_before_any_forecast_leaves_the_earlier_file(pipe, panned):
    Path("out.mp4").write_text("earlier")
    assert pipe(Stalled(panned([0]).tobytes()), "- --raw 56x40 -o out.mp4 --overwrite")[0] == 130
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_a_stream_that_breaks_keeps_its_recording(pipe, panned):
    status, _, err = pipe(stream_of(panned(range(12)))[:-3000], "- --horizon 1 -o out.npy")
    assert (status, err.count("\n"), "is damaged" in err) == (1, 1, True)
    np.testing.assert_array_equal(np.load("out.npy"), panned(range(2, 12)))


def test_a_forecast_leaves_before_the_next_frames_arrive(pipe, panned):
    class Camera(io.BytesIO):
        def read1(self, size):
            backlog.append((self.tell() - len(sys.stdout.buffer.getvalue())) / frames[0].nbytes)
            return super().read1(500)

    frames, backlog = panned(range(30)), []
    assert pipe(Camera(stream_of(frames)), "- --horizon 1")[0] == 0
    assert max(backlog[len(backlog) // 2 :]) < 2.2  # the first frame, which has no answer, and the newest


def test_closing_the_player_ends_the_feed_quietly(panned):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(COMMAND, **pipes) as process:
        process.stdout.close()
        _, err = process.communicate(stream_of(panned(range(4))), timeout=120)
    assert (process.returncode, err) == (0, b"")


def test_a_redirected_input_is_never_replaced(tmp_path, panned):
    phasecast.write(path := tmp_path / "a.mkv", panned(range(4)))
    with path.open("rb") as file:
        result = subprocess.run(
            [*COMMAND, "-o", path, "--overwrite"], stdin=file, capture_output=True, timeout=120
        )
    assert b"would replace the input" in result.stderr
    assert len(phasecast.read(path)) == 4
