"""The report's size, pictures and colour bars."""

import json
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rain import showers

import phasecast
from phasecast.evaluation.model_spec import ModelSpec
from phasecast.evaluation.report import budget, page
from phasecast.evaluation.rules import Rules
from phasecast.evaluation.scores import Evaluation, Scores
from phasecast.evaluation.study import Result, Study, Subject, Survey
from phasecast.evaluation.timeline import Timeline


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def decoded(picture):
    return np.array(Image.open(BytesIO(b64decode(picture))), float)


def test_noise_fits_the_budget_and_the_top_moment_has_pictures(run, monkeypatch):
    monkeypatch.setattr(page, "MAX_BYTES", 400_000)
    frames = np.random.default_rng(0).integers(0, 128, (80, 96, 256), np.uint8)
    frames[:, 30:70, 100:160] = 0
    frames[57:, 45:55, 125:135] = 255
    np.save("noise", frames)
    assert run("noise.npy --model persistence --horizon 1 --stride 50 --report out.html")[0] == 0
    assert 150_000 < Path("out.html").stat().st_size <= 400_000
    (clip,) = data_of("out.html")["clips"]
    assert clip["moments"][0]["frame"] == 57
    assert 57 in [frame["frame"] for frame in clip["frames"]]


@pytest.mark.parametrize(("clips", "models", "length"), [(1, 1, 1_000_000), (1000, 1, 300), (125, 8, 2000)])
def test_the_largest_studies_leave_room_for_pictures(clips, models, length):
    page.check_size(clips, models, 10)
    rng, names = np.random.default_rng(0), [f"model {index}" for index in range(models)]
    scores, timeline = Scores(*rng.random((6, 10))), Timeline(*rng.random((5, length)))
    evaluations = dict.fromkeys(names, Evaluation(np.arange(1.0, 11), scores, scores, 9, (0, 255)))
    surveys = (
        Survey(Subject(f"{x:099}", ()), (length, 720, 1280, 3), (0, 255), 30, 1, "") for x in range(clips)
    )
    results = [Result(survey, evaluations, dict.fromkeys(names, timeline), None) for survey in surveys]
    study = Study(tuple(ModelSpec(name, name, 2, "") for name in names), Rules(10, 1, 2, None, None, 9))
    excerpts = page.Page(study, results, {}).excerpts
    pictures = sum(len(x.frames) * x.allowance * (1 + models * (4 + budget.MOTION_SHARE)) for x in excerpts)
    assert 0.3 * page.MAX_BYTES < pictures * 4 / 3 < page.MAX_BYTES


@given(st.integers(3, 5000), st.integers(8, 600), st.lists(st.floats(0, 1), max_size=5))
def test_excerpts_keep_within_their_room_and_hold_the_top_moment(length, room, places):
    moments = [round(place * (length - 1)) for place in places]
    frames = [frame for excerpt in budget._runs(length, room, moments) for frame in excerpt]
    assert 0 < len(frames) <= room
    assert frames == sorted(set(frames) & set(range(length)))
    assert set(moments[:1]) <= set(frames)


def test_a_prediction_stands_beside_its_own_truth(run, panned, stored_glider):
    np.save("clip", panned(range(6)))
    run("clip.npy --model my.glider --model other.glider --horizon 3 --report out.html")
    frames = data_of("out.html")["clips"][0]["frames"]
    assert ["prediction 1 3" in frame["pictures"] for frame in frames] == [False] * 4 + [True] * 2
    pictures = frames[5]["pictures"]
    assert pictures["prediction 0 1"] == pictures["prediction 1 3"] == pictures["truth"]
    assert decoded(pictures["error 1 3"]).max() < 10


@pytest.mark.parametrize(
    "frames",
    [
        np.where(np.arange(6)[:, None, None] == 3, np.nan, 40 * showers(6)),
        np.full((4, 8, 8), np.nan),
        np.random.default_rng(0).integers(0, 4096, (5, 3, 16, 24, 2), np.uint16),
        np.eye(6, dtype=bool)[:, None].repeat(5, 1),
    ],
    ids=["rain with a gap", "no data", "planes", "masks"],
)
def test_any_kind_of_frame_is_drawn(run, frames):
    np.save("clip", frames)
    axes = "--axes TZYXC" * (frames.ndim == 5)
    status, _, err = run(f"clip.npy --model persistence --model fast --horizon 2 --report out.html {axes}")
    assert (status, err) == (0, "")
    assert len(data_of("out.html")["clips"][0]["frames"][-1]["pictures"]) == 1 + 5 + 7


def clip_of(run, path, options="--model persistence --horizon 1"):
    assert run(f"{path} {options} --report out.html")[::2] == (0, "")
    return data_of("out.html")["clips"][0]


def place_on(bar, colours):
    """Return how far along a colour bar, from 0 to 1, each colour lies."""
    places = np.linspace(0, 1, 256)
    stops = np.linspace(0, 1, len(bar["colours"]))
    ramp = np.stack([np.interp(places, stops, channel) for channel in np.transpose(bar["colours"])], -1)
    return places[np.abs(colours[..., None, :] - ramp).sum(-1).argmin(-1)]


def test_a_colour_bar_reads_back_drizzle_beside_a_downpour(run):
    rain = np.zeros((4, 64, 256), np.float32)
    rain[:, :, 64:160], rain[:, :, 160:224], rain[:, :, 224:] = 0.5, 4, 60
    xr.DataArray(rain, dims=("time", "y", "x"), name="rain", attrs={"units": "mm/h"}).to_netcdf("rain.nc")
    clip = clip_of(run, "rain.nc")
    bar = clip["bars"]["values"]
    assert (bar["units"], bar["ticks"][::2]) == ("mm/h", [0, 60])
    places = place_on(bar, decoded(clip["frames"][0]["pictures"]["truth"])[32, [32, 112, 192, 240]])
    assert places[1] > 0.2
    power = np.log(bar["ticks"][1] / 60) / np.log(0.5)
    assert 60 * places**power == pytest.approx([0, 0.5, 4, 60], rel=0.15, abs=0.01)


def test_an_uncertainty_stands_beside_its_own_forecast(run, monkeypatch):
    monkeypatch.setattr(budget, "_BYTES_A_PIXEL", 1)  # so that no picture shrinks
    rain = showers(7, size=(128, 256))
    xr.DataArray(rain, dims=("time", "y", "x"), name="rain").to_netcdf("rain.nc")
    clip = clip_of(run, "rain.nc", "--model fast --horizon 3")
    forecaster = phasecast.Forecaster("fast")
    for frame in rain[:4]:
        forecaster.observe(frame)
    bar = clip["bars"]["errors"]
    _, middle, high = bar["ticks"]
    expected = (forecaster.uncertainty(3) / high).clip(0, 1) ** (np.log(0.5) / np.log(middle / high))
    drawn = place_on(bar, decoded(clip["frames"][6]["pictures"]["uncertainty 0 3"])[::4, ::4])
    mismatch = np.abs(drawn - expected[:, ::4, ::4]).mean((1, 2))
    assert mismatch.argmin() == 2
    assert mismatch[2] < 0.02


def test_a_fields_errors_are_on_the_scale_of_its_changes(run):
    kelvin = np.linspace(270, 300, 32) + 0.5 * np.arange(5)[:, None, None] + np.zeros((24, 1))
    xr.DataArray(kelvin, dims=("time", "y", "x"), name="sea", attrs={"units": "K"}).to_netcdf("sea.nc")
    bars = clip_of(run, "sea.nc")["bars"]
    assert bars["values"]["ticks"] == pytest.approx([270, 286, 302], abs=0.2)
    assert bars["errors"]["ticks"][-1] == 0.5


@pytest.mark.parametrize(
    ("step", "calendar", "second"),
    [
        ("30s", "standard", "2020-02-28 00:00:30 UTC"),
        ("2D", "standard", "2020-03-01"),
        ("2D", "360_day", "2020-02-30 00:00:00"),
    ],
)
def test_dates_are_as_fine_as_the_clip_needs(run, step, calendar, second):
    times = xr.date_range("2020-02-28", periods=3, freq=step, calendar=calendar)
    xr.DataArray(showers(3), {"time": times}, ("time", "y", "x"), "rain").to_netcdf("rain.nc")
    assert clip_of(run, "rain.nc")["frames"][1]["date"] == second
