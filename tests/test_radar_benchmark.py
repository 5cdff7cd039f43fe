"""The radar benchmark still runs, on a small made-up event. Nothing here judges a time."""

import numpy as np
import pytest
from rain import showers

from benchmarks import radar


def test_it_prints_scores_and_times(tmp_path, monkeypatch, capsys):
    pytest.importorskip("pysteps")
    xr = pytest.importorskip("xarray")
    times = np.datetime64("2020-06-01") + np.arange(16) * np.timedelta64(5, "m")
    xr.DataArray(showers(16), {"time": times}, ("time", "y", "x"), "rain").to_netcdf(tmp_path / "event.nc")
    monkeypatch.setattr(radar, "TIMED_SIDE", 140)
    monkeypatch.setattr(radar, "_TIMED_RUNS", 1)
    monkeypatch.setattr(radar, "MEMBERS", 2)
    capsys.readouterr()  # pysteps greets on its first import
    radar.main([str(tmp_path / "event.nc"), "--starts", "4"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    assert [row[1] for row in rows[2:5]] == list(radar.METHODS)
    assert all(float(row[3]) > 0.3 for row in rows[2:5])  # CSI
    assert rows[7][1] == "CRPS"
    assert 0.3 < float(rows[9][1]) < 2
    assert rows[-1][0] == "| event"
