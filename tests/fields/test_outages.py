"""Scans that are empty, partly out, stale or marked with odd values."""

import numpy as np
import pytest
from rain import showers

import phasecast

RAIN = showers(9, (2, -1))


def error(past, **options):
    return np.nanmean((phasecast.predict(past, 3, **options) - RAIN[len(past) : len(past) + 3]) ** 2)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, :80]])
@pytest.mark.parametrize(("scan", "mark"), [(0, 0), (1, 0), (2, 0), (2, np.nan)])
def test_an_outage_that_is_over_costs_little(part, scan, mark):
    past = RAIN[:4].copy()
    past[scan][part] = mark
    assert error(past) < 1.25 * error(RAIN[:4])


def test_an_empty_newest_scan_only_lets_time_pass():
    past = np.concatenate([RAIN[:3], 0 * RAIN[:1]])
    np.testing.assert_allclose(phasecast.predict(past, 2), phasecast.predict(RAIN[:3], [2, 3]), atol=0.02)


def test_a_radar_that_is_still_out_is_filled_in_and_not_valid():
    past = RAIN[:4].copy()
    past[3, :, :80] = 0
    future, valid, _ = phasecast.forecast(past, 1)
    assert np.corrcoef(future[0, :, 10:70].flat, RAIN[4, :, 10:70].flat)[0, 1] > 0.7
    assert not valid[0, :, :70][future[0, :, :70] > 1].any()
    assert valid[0, :-4, 95:][future[0, :-4, 95:] > 1].all()


def test_rain_that_stays_away_has_ended():
    assert not phasecast.predict(np.concatenate([RAIN[:3], 0 * RAIN[:5]]), 2).any()


@pytest.mark.parametrize("place", [np.s_[:, 60, 60], np.s_[:, :40]])
def test_values_under_the_dry_ground_do_not_lower_it(place):
    past = RAIN[:4].copy()
    past[place] = -3
    assert phasecast.predict(past, 3).min() == 0
