"""The size and the peak memory of a report, on 720p clips of several lengths, each in a fresh process.

python -m benchmarks.report --minutes 1 10
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import av

import phasecast
from benchmarks import tables
from benchmarks.costs import command_cost
from benchmarks.footage import BUNDLED, resized, to_and_fro

SIZE, LOOP = (1280, 720), 30


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--rate", type=int, default=25, help="frames a second")
    parser.add_argument("--model", default="persistence")
    parser.add_argument("--stride", type=int, default=1000)
    parser.add_argument("--report", type=Path, help="keep the last report here")
    arguments = parser.parse_args()
    tables.header("minutes", "frames", "report", "peak memory", "CPU time")
    with tempfile.TemporaryDirectory() as name:
        loop, clip = Path(name, "loop.mp4"), Path(name, "clip.mp4")
        frames = islice(to_and_fro(resized(BUNDLED, SIZE, LOOP)), 2 * LOOP - 2)
        phasecast.write(loop, frames, rate=arguments.rate)
        report = arguments.report or Path(name, "report.html")
        for minutes in arguments.minutes:
            _repeat(loop, clip, 60 * minutes)
            options = ["--model", arguments.model, "--stride", arguments.stride, "--report", report]
            _, seconds, megabytes = command_cost("phasecast", "evaluate", clip, *options, "--overwrite")
            figures = f"{report.stat().st_size / 1e6:.1f} MB", f"{megabytes:.0f} MB", f"{seconds:.0f} s"
            tables.row(f"{minutes:g}", len(phasecast.read(clip)), *figures)


def _repeat(loop: Path, path: Path, seconds: float) -> None:
    """Copy a video's packets over and over, which takes no encoding."""
    with av.open(loop) as source, av.open(path, "w") as output:
        video = source.streams.video[0]
        stream = output.add_stream_from_template(video)
        for offset in range(0, round(seconds / video.time_base), video.duration):
            source.seek(0)
            for packet in (packet for packet in source.demux(video) if packet.size):
                packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                output.mux(packet)


if __name__ == "__main__":
    main()
