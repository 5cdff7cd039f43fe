import json

import numpy as np
import pytest
from click.testing import CliRunner
from rain import showers

from phasecast import InputError, evaluate
from phasecast.cli.app import app


def test_counts_are_pooled_in_the_frames_units_without_no_data():
    frames = 100 * showers(6)
    frames[3, :40], frames[4, :, :30] = np.nan, np.inf
    events = evaluate(frames, 1, model="persistence", threshold=150, value_range=(0, 1)).events
    last, truth = frames[1:-1], frames[2:]
    last, truth = (x[np.isfinite(last + truth)] >= 150 for x in (last, truth))
    assert events.model.csi == pytest.approx([(last & truth).sum() / (last | truth).sum()])
    np.testing.assert_array_equal(events.model, events.last_frame)


def test_an_exact_forecast_of_bytes_scores_one(panned, glider):
    events = evaluate(panned(range(5)), 2, model=glider, threshold=140, window=3).events
    np.testing.assert_allclose(events.model, 1)
    assert (events.last_frame.csi < events.last_frame.fss).all()
    assert (events.last_frame.fss < 0.8).all()


def test_a_threshold_that_nothing_reaches_has_no_score(panned):
    plain = evaluate(panned(range(3)), 1, model="persistence", threshold=300).to_dict()
    assert plain["window"] == 9
    assert (plain["threshold"], plain["model"]["csi"], plain["last_frame"]["fss"]) == (300, [None], [None])


def test_a_bad_threshold_is_refused_before_a_frame_is_read():
    with pytest.raises(InputError, match="threshold=nan"):
        evaluate(None, threshold=np.nan)


def test_a_window_needs_a_threshold():
    with pytest.raises(InputError, match="window=9 is for FSS, which needs a threshold"):
        evaluate(None, window=9)


def test_the_command_prints_both_scores(tmp_path):
    np.save(tmp_path / "rain.npy", showers(5))
    line = ["evaluate", str(tmp_path / "rain.npy"), "--horizon", "2", "--threshold", "1", "--window", "5"]
    scores = json.loads(CliRunner().invoke(app, [*line, "--json"]).stdout)
    assert scores["window"] == 5
    assert scores["model"]["csi"][1] > scores["last_frame"]["csi"][1]
    table = CliRunner().invoke(app, line).stdout
    assert all(f"{scores['model'][name][0]:.3f}" in table for name in ("csi", "fss"))
