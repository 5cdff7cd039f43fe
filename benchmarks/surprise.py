"""How often real footage raises an alarm, as it is and when it is played wrongly.

python -m benchmarks.surprise CLIP...
python -m benchmarks.surprise --normal CLIP --events FILE.json

The second form scores labelled clips, which lie beside a file that maps each name to its first and last
abnormal frame.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import phasecast
from benchmarks import tables
from benchmarks.footage import BUNDLED, resized
from phasecast.api.surprise import ALARM

_WIDTH, _TESTED, _MOST = 320, 60, 460  # pixels; frames at the end; frames in all
_WARM_UP, _UNSCORED = 8, 4  # frames at the start that are left out: of the shares, and of the area


def variants(frames: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "as it is": frames,
        "twice as fast": frames[::2],
        "backwards": frames[::-1][: len(frames) // 2],
        "upside down": frames[: len(frames) // 2, ::-1],
    }


def scored(frames: Iterable[np.ndarray], normal: phasecast.Forecaster) -> np.ndarray:
    forecaster, scores = phasecast.Forecaster(surprise=True, normal=normal), []
    for frame in frames:
        forecaster.observe(frame)
        scores.append(forecaster.surprise.score)
    return np.array(scores)


def area_under_curve(normal: Path, events: Path) -> float:
    """Return how often an abnormal frame outscores an ordinary one, over all the clips together."""
    taught, scores, abnormal = phasecast.Forecaster(surprise=True, normal=[phasecast.read(normal)]), [], []
    for name, (first, last) in json.loads(events.read_text()).items():
        clip = phasecast.read(events.parent / name)
        scores += scored(clip, taught)[_UNSCORED:].tolist()
        abnormal += [first <= index <= last for index in range(_UNSCORED, len(clip))]
    values, labels = np.array(scores), np.array(abnormal)
    return float(np.mean(values[labels, None] > values[~labels]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.surprise", description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path, default=[BUNDLED])
    parser.add_argument("--normal", type=Path, metavar="CLIP")
    parser.add_argument("--events", type=Path, metavar="FILE.json")
    arguments = parser.parse_args()
    if bool(arguments.normal) != bool(arguments.events):
        parser.error("--normal and --events go together")
    if arguments.events:
        print(f"AUC {area_under_curve(arguments.normal, arguments.events):.3f}")
        return
    tables.header("clip", "normal frames", *variants(np.empty((0, 0))))
    for path in arguments.clips:
        count, height, width = phasecast.read(path).shape[:3]
        frames = resized(path, (_WIDTH, round(_WIDTH * height / width)), min(count, _MOST))
        ordinary, tested = np.split(frames, [-min(_TESTED, len(frames) // 2)])
        normal = phasecast.Forecaster(surprise=True, normal=[ordinary])
        shares = (
            f"{np.mean(scored(each, normal)[_WARM_UP:] >= ALARM):.0%}" for each in variants(tested).values()
        )
        tables.row(path.stem, len(ordinary), *shares)


if __name__ == "__main__":
    main()
