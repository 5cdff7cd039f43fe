import csv
from pathlib import Path

import numpy as np
import pytest

from phasecast.evaluation.timeline import Timeline

LINE = "clip.npy --model persistence --horizon 1 --stride 10 --normal normal.npy"


def test_events_are_printed_and_written(run, flicker):
    np.save("clip", flicker(12, event=3))  # too early for the clip's own past to judge it
    np.save("normal", flicker(30, seed=1))
    status, out, _ = run(f"{LINE} --events events.csv")
    (event,) = csv.DictReader(Path("events.csv").read_text().splitlines())
    assert (status, "frames 3 to 3: surprise" in out) == (0, True)
    assert [float(event[name]) for name in ("start", "end", "x", "y")] == pytest.approx(
        [3, 3, 20.5, 8.5], abs=2
    )


@pytest.mark.parametrize(
    ("part", "more", "message"),
    [
        (np.s_[:8], "", "has 8 frames; give at least 20"),
        (np.s_[:, :12], "", "the normal footage normal.npy has (12, 32)"),
        (np.s_[:], "--events normal.npy", "does not end in .csv"),
        (np.s_[:], "--normal nowhere.mp4", "nowhere.mp4"),
    ],
)
def test_unfit_normal_footage_gets_one_line(run, flicker, part, more, message):
    np.save("clip", flicker(12))
    np.save("normal", flicker(30)[part])
    status, _, error = run(f"{LINE} {more}")
    assert (status > 0, error.count("\n")) == (True, 1)
    assert message in error


def test_an_event_lasts_through_a_pause_but_not_into_the_next_sequence():
    score = np.ones(60)
    score[[2, 10, 11, 15, 27, 28, 29, 30, 31, 32, 50]] = 2, 2, 2.5, 2, 2, 2, 2, 2, 2, 2, 9
    events = Timeline(score, *np.tile(np.arange(60.0), (4, 1))).events(30)
    assert [event[:3] for event in events] == [(10, 15, 11), (27, 29, 27), (30, 32, 30), (50, 50, 50)]
    assert events[0][3:] == (2.5, 11, 11)
