"""An ensemble's scores, against their definitions and through `evaluate`."""

import json

import numpy as np
import pytest
from rain import showers

import phasecast
from phasecast.cli import main
from phasecast.evaluation.probabilities import Probabilities, add_lead, empty_sums

RAIN = showers(7, size=(64, 80))


def scored(members, newest, truth, thresholds=(0.5,)):
    sums = empty_sums(1, len(members), len(thresholds))
    add_lead(sums, 0, members, newest, truth, thresholds)
    return Probabilities.of(sums, thresholds)


def test_scores_follow_their_definitions_where_there_is_data():
    newest, truth, *members = values = np.random.default_rng(0).normal(size=(7, 500))
    truth[:100] = np.nan
    scores = scored(np.array(members), newest, truth)
    newest, truth, members = values[0, 100:], values[1, 100:], values[2:, 100:]
    crps = abs(members - truth).mean() - abs(members - members[:, None]).mean() / 2
    assert scores.crps[:, 0] == pytest.approx([crps, abs(newest - truth).mean()])
    brier = [(((x >= 0.5).mean(0) - (truth >= 0.5)) ** 2).mean() for x in (members, newest[None])]
    assert scores.brier[:, 0, 0] == pytest.approx(brier)


def test_a_right_spread_has_flat_ranks_despite_dry_ground_and_a_narrow_one_does_not():
    rng = np.random.default_rng(0)
    centre, noise = 2 * rng.normal(size=40_000), rng.normal(size=(10, 40_000))
    truth = (centre + noise[0]).clip(0)
    right, narrow = (scored((centre + spread * noise[1:]).clip(0), truth, truth) for spread in (1, 0.3))
    assert right.ranks == pytest.approx(0.1, abs=0.01)
    assert right.reliability[0].observed == pytest.approx(right.reliability[0].forecast, abs=0.1)
    assert min(narrow.ranks[[0, -1]]) > 0.2


def test_the_command_prints_and_reports_what_the_function_returns(tmp_path, monkeypatch, capsys):
    result = phasecast.evaluate(RAIN, 2, warmup=4, members=6, exceed=[1])
    assert (result.probabilities.crps[0] < 0.7 * result.probabilities.crps[1]).all()
    monkeypatch.chdir(tmp_path)
    np.save("rain.npy", RAIN)

    def printed(options):
        with pytest.raises(SystemExit) as stop:
            main(f"evaluate rain.npy --horizon 2 --warmup 4 --members 6 --exceed 1 {options}".split())
        assert not stop.value.code
        return capsys.readouterr().out

    scores, expected = json.loads(printed("--json"))["probabilities"], result.to_dict()["probabilities"]
    assert scores["ensemble"] == {name: pytest.approx(row) for name, row in expected["ensemble"].items()}
    text, page = printed("--report out.html"), (tmp_path / "out.html").read_text("utf-8")
    assert all(name in text and name in page for name in ("CRPS", "Reliability", "Rank histogram"))


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (RAIN, {"exceed": [1]}, "give members too"),
        (RAIN, {"members": 0}, "members"),
        (RAIN, {"members": 2, "model": "persistence"}, "model field alone"),
        (RAIN[..., None].repeat(3, -1), {"members": 2}, "one channel"),
    ],
)
def test_what_is_no_ensemble_is_refused(frames, options, message):
    with pytest.raises(phasecast.InputError, match=message):
        phasecast.evaluate(frames, 1, **options)
