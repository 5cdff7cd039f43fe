"""Run the benchmarks, and print their figures as Markdown tables."""

import argparse
from pathlib import Path

from benchmarks import ablation, attachments, calls, memory, quality, speed, thesis_step
from benchmarks.footage import BUNDLED

PARTS = ("speed", "quality", "ablation", "attachments", "memory", "thesis", "calls")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "clips", nargs="*", type=Path, default=[BUNDLED], help="to score; the first is also timed"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", choices=speed.SIZES, default=list(speed.SIZES))
    parser.add_argument("--plot", type=Path, default=Path("build/quality-against-time.png"))
    arguments = parser.parse_args()
    runs = {
        "speed": lambda: speed.main(arguments.clips[0], arguments.sizes),
        "quality": lambda: quality.main(arguments.clips, arguments.plot),
        "ablation": lambda: ablation.main(arguments.clips),
        "attachments": lambda: attachments.main(arguments.clips),
        "memory": lambda: memory.main(arguments.clips[0]),
        "thesis": thesis_step.main,
        "calls": lambda: calls.main(arguments.clips[0]),
    }
    for part in arguments.only:
        print(f"\n## {part}\n", flush=True)
        runs[part]()


if __name__ == "__main__":
    main()
