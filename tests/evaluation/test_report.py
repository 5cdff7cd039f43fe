"""The report's size, and the page in a real browser, which needs Playwright and Chromium."""

import json
import re
import shutil
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rain import showers

import phasecast
from phasecast.cli import app
from phasecast.evaluation.entrant import Entrant
from phasecast.evaluation.report import budget, page
from phasecast.evaluation.rules import Rules
from phasecast.evaluation.scores import Evaluation, Scores
from phasecast.evaluation.study import Result, Study, Subject, Survey
from phasecast.evaluation.timeline import Timeline

PATIENCE = 600_000  # milliseconds, so that only a hang runs out
AWKWARD = "<!--<script><img src=x onerror=alert(1)> &amp; $data " + "w" * 90 + ".npy"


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
    study = Study(tuple(Entrant(name, name, 2, "") for name in names), Rules(10, 1, 2, None, None, 9))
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
    status, _, err = run(f"clip.npy --model persistence --horizon 2 --report out.html {axes}")
    assert (status, err) == (0, "")
    assert len(data_of("out.html")["clips"][0]["frames"][-1]["pictures"]) == 6


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, timeout=PATIENCE)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def report(tmp_path_factory, flicker):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        np.save(AWKWARD, flicker(16, event=9))
        phasecast.write("second.mp4", flicker(6))
        options = "--model persistence --model fast --horizon 2 --stride 9 --threshold 100 --report out.html"
        app(["evaluate", AWKWARD, "second.mp4", "<b>missing", *options.split()], standalone_mode=False)
    return folder / "out.html"


@pytest.fixture
def tab(browser, report):
    """Yield the open report, which must raise no error and ask for nothing but itself."""
    context, trouble = browser.new_context(offline=True), []
    context.set_default_timeout(PATIENCE)
    tab = context.new_page()
    for event in ("pageerror", "console", "dialog"):
        tab.on(event, lambda what: trouble.append(what))
    tab.on("request", lambda request: request.url.startswith("data:") or trouble.append(request.url))
    tab.goto(report.as_uri())
    yield tab
    context.close()
    assert trouble == [report.as_uri()]


def settle(tab):
    """Wait until the pictures are decoded, and a whole frame has been laid out and drawn."""
    tab.eval_on_selector_all(".screen img[src]", "images => Promise.all(images.map(image => image.decode()))")
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def sources(tab):
    return tab.eval_on_selector_all(".screen img", "images => images.map(image => image.src)")


def test_names_stay_text_and_fit_a_phone(tab):
    assert tab.inner_text("h1") == AWKWARD
    assert "<b>missing" in tab.text_content("#failed li")
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.click("#failed summary")
    tab.click("text=As a table")
    settle(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.eval_on_selector_all(".screen img", "images => images.every(image => image.naturalWidth)")
    assert [tab.locator(f"#curves {tag}").count() for tag in ("svg", "path")] == [4, 12]


def test_the_keyboard_works_the_player(tab):
    for keys, frame in [(["1"], 9), (["ArrowRight"], 10), (["ArrowLeft"] * 2, 8)]:
        for key in keys:
            tab.keyboard.press(key)
        assert tab.inner_text("#position") == f"frame {frame}"
    tab.keyboard.press("Space")
    tab.wait_for_selector("#position:not(:text-is('frame 8'))")
    tab.keyboard.press("Space")
    assert tab.inner_text("#play") == "Play"
    tab.press("#scrubber", "End")
    tab.press("#scrubber", "ArrowLeft")
    assert tab.inner_text("#position") == "frame 14"
    before = sources(tab)
    tab.press("#model input:checked", "ArrowRight")
    assert [a == b for a, b in zip(before, sources(tab), strict=True)] == [True, False, False, False]
    tab.press("#lead input:checked", "ArrowRight")
    assert "from frame 12" in tab.inner_text("#prediction")
    tab.press("#clips button >> nth=1", "Enter")
    assert (tab.inner_text("h1"), tab.get_attribute("#scrubber", "max")) == ("second.mp4", "5")


def test_a_moment_is_a_click_away_and_ringed(tab):
    for target in ("#moments button", "#series .rank"):
        tab.press("#scrubber", "Home")
        tab.click(f"{target} >> nth=0")
        assert tab.inner_text("#position") == "frame 9"
    settle(tab)
    screen, ring = (tab.locator(name).bounding_box() for name in ("#truth .screen", ".spot"))
    place = [
        (ring[at] + ring[size] / 2 - screen[at]) / screen[size]
        for at, size in [("x", "width"), ("y", "height")]
    ]
    assert place == pytest.approx([21 / 32, 9 / 24], abs=0.09)
