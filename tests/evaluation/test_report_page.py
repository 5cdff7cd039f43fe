"""The report in a real browser, which needs Playwright and Chromium."""

import json
import re
import shutil
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pytest
import xarray as xr
from rain import showers

import phasecast
from phasecast.cli import app
from phasecast.evaluation.report import page

PHONE, DESKTOP = {"width": 320, "height": 640}, {"width": 1280, "height": 720}
UNITS = "<i>mm</i> h-1"
PATIENCE = 600_000  # milliseconds, so that only a hang runs out
AWKWARD = "<!--<script><img src=x onerror=alert(1)> &amp; $data " + "w" * 90 + ".npy"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, timeout=PATIENCE)
        yield browser
        browser.close()


def evaluate(options, *clips):
    """Write out.html, and return the scores."""
    with redirect_stdout(StringIO()) as out:
        app(["evaluate", *clips, *options.split(), "--json", "--report=out.html"], standalone_mode=False)
    return [json.loads(line) for line in out.getvalue().splitlines()]


@pytest.fixture(scope="module")
def report(tmp_path_factory, flicker):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("report"))
        np.save(AWKWARD, flicker(16, event=9))
        phasecast.write("second.mp4", flicker(6))
        options = "--model persistence --model fast --horizon 2 --stride 9 --threshold 100"
        evaluate(options, AWKWARD, "second.mp4", "<b>missing")
    return folder / "out.html"


@pytest.fixture(scope="module")
def radar(tmp_path_factory):
    """Return a report on rain that drifts, and its scores."""
    times = np.datetime64("2020-06-01T12:00", "ns") + np.arange(8) * np.timedelta64(5, "m")
    rain = xr.DataArray(showers(8), {"time": times}, ("time", "y", "x"), "rain", {"units": UNITS})
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("radar"))
        rain.to_netcdf("rain.nc")
        return folder / "out.html", evaluate("--model persistence --model fast --horizon 3", "rain.nc")


@pytest.fixture
def visit(browser):
    """Yield what opens a report, which must raise no error and ask for nothing but itself."""
    context, trouble, opened = browser.new_context(offline=True, has_touch=True, viewport=DESKTOP), [], []
    context.set_default_timeout(PATIENCE)

    def new_tab(address):
        tab = context.new_page()
        for event in ("pageerror", "console", "dialog"):
            tab.on(event, lambda what: trouble.append(what))
        tab.on("request", lambda request: request.url.startswith("data:") or trouble.append(request.url))
        opened.append(address.partition("#")[0])
        tab.goto(address)
        return tab

    yield new_tab
    context.close()
    assert trouble == opened


@pytest.fixture
def tab(visit, report):
    return visit(report.as_uri())


def settle(tab):
    """Wait until the pictures are decoded, and a whole frame has been laid out and drawn."""
    tab.eval_on_selector_all(".screen img[src]", "images => Promise.all(images.map(image => image.decode()))")
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def sources(tab):
    return tab.eval_on_selector_all(".screen img:visible", "images => images.map(image => image.src)")


def chosen(tab):
    return tab.locator("label:has(:checked) span:first-of-type").all_inner_texts()


def stop_the_clock(tab):
    """From here on, the page's time passes only by `tab.clock.run_for`."""
    tab.clock.install(time=0)
    tab.clock.pause_at(PATIENCE)


def test_names_stay_text_and_fit_a_phone(tab):
    assert tab.inner_text("h1") == AWKWARD
    assert "<b>missing" in tab.text_content("#failed li")
    tab.set_viewport_size(PHONE)
    tab.click("#failed summary")
    tab.click("text=As a table")
    settle(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.eval_on_selector_all(
        ".screen img:visible", "images => images.every(image => image.naturalWidth)"
    )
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
    tab.press("#model input:checked", "ArrowDown")
    assert [source in before for source in sources(tab)] == [True, False, False, False, False]
    tab.press("#lead input:checked", "ArrowDown")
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


def test_a_finger_steps_by_buttons_that_stay_in_place(tab):
    tab.set_viewport_size(PHONE)
    tab.tap("#moments button")
    before = tab.locator("#next").bounding_box()
    assert min(before["width"], before["height"]) >= 44
    for name, frame in [("Next frame", 10), ("Next frame", 11), ("Previous frame", 10)]:
        tab.get_by_role("button", name=name).tap()
        assert tab.inner_text("#position") == f"frame {frame}"
        assert tab.locator("#next").bounding_box() == before


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_pause_takes_the_room_of_play(tab, size):
    tab.set_viewport_size(size)
    stop_the_clock(tab)
    sizes = "parts => parts.map(x => [x.offsetLeft, x.offsetTop, x.scrollWidth, x.scrollHeight])"
    before = tab.eval_on_selector_all(".transport > *", sizes)
    tab.keyboard.press("Space")
    assert tab.inner_text("#play") == "Pause"
    assert tab.eval_on_selector_all(".transport > *", sizes) == before


def test_an_arrow_key_steps_and_leaves_a_choice_alone(tab):
    tab.click("#model >> text=fast")
    tab.keyboard.press("ArrowRight")
    assert (tab.inner_text("#position"), chosen(tab)) == ("frame 4", ["fast", "1 frame"])
    tab.click("#lead >> text=2 frames")
    tab.keyboard.press("ArrowLeft")
    assert (tab.inner_text("#position"), chosen(tab)) == ("frame 3", ["fast", "2 frames"])


@pytest.mark.parametrize(("control", "frame"), [("#moments button", 9), ("#next", 4), ("#truth .screen", 3)])
def test_space_plays_on_from_whatever_was_clicked(tab, control, frame):
    tab.click(control)
    stop_the_clock(tab)
    for label in ("Pause", "Play"):
        tab.keyboard.press("Space")
        tab.clock.run_for(250)
        assert (tab.inner_text("#play"), tab.inner_text("#position")) == (label, f"frame {frame + 2}")


def test_the_winner_is_marked_with_its_margin(visit, radar):
    path, (still, fast) = radar
    margins = np.subtract(fast["model"]["psnr"], still["model"]["psnr"])
    tab = visit(path.as_uri())
    verdict = f"★ fast beats persistence by {margins.mean():.2f} dB"
    assert tab.inner_text("#verdict").startswith(verdict)
    assert tab.inner_text("#curves p") == verdict
    assert tab.inner_text("#model label:has(.winner)") == "fast ★"
    cells = tab.locator("#scores td:nth-child(3) .winner").all_text_contents()
    shown = np.array([re.fullmatch(r"★ \(\+(.*)\) (.*)", cell).groups() for cell in cells], float)
    np.testing.assert_allclose(shown.T, [margins, fast["model"]["psnr"]], atol=0.006)


def test_radar_has_units_minutes_and_the_scans_time(visit, radar):
    tab = visit(f"{radar[0].as_uri()}#frame=5&lead=3")
    assert tab.inner_text("#position") == "frame 5 · 2020-06-01 12:25 UTC"
    assert tab.locator("#lead label").all_inner_texts() == ["5 min", "15 min"]
    assert tab.locator("#curves svg >> nth=0 >> text").all_text_contents()[-2:] == ["14", "lead, min"]
    for panel in ("#truth", "#prediction", "#error"):
        assert tab.inner_text(f"{panel} .units") == f", {UNITS}"
        low, middle, high = map(float, tab.locator(f"{panel} .bar span").all_inner_texts())
        assert low == 0 < middle < high / 2


def test_uncertainty_is_shown_for_the_models_that_have_it(visit, radar):
    tab = visit(f"{radar[0].as_uri()}#model=fast&enlarge=uncertainty")
    assert tab.locator("figure:visible b").all_inner_texts() == ["Uncertainty"]
    assert len(sources(tab)) == 1
    assert tab.text_content("#uncertainty .bar") == tab.text_content("#error .bar")
    tab.click("#model >> text=persistence")
    assert tab.locator("figure:visible b").all_inner_texts() == ["Truth", "Prediction", "Error", "Motion"]


def test_a_jump_between_excerpts_is_announced(visit, flicker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "MAX_BYTES", 400_000)
    np.save("long", flicker(90))
    evaluate("--model persistence --horizon 1 --stride 50", "long.npy")
    tab = visit((tmp_path / "out.html").as_uri())
    frames = [x["frame"] for x in json.loads(tab.text_content("#data"))["clips"][0]["frames"]]
    jumps = np.flatnonzero(np.diff(frames) > 1)
    last, first = frames[jumps[0] : jumps[0] + 2]
    assert tab.locator("#gaps i").count() == len(jumps)
    tab.locator("#scrubber").fill(str(jumps[0]))
    stop_the_clock(tab)
    tab.keyboard.press("Space")
    tab.clock.run_for(950)
    assert tab.inner_text("#position") == f"frame {first}"
    assert tab.locator("#jump:visible").all_inner_texts() == [f"Skipped {first - last - 1} frames"]
    tab.clock.run_for(100)
    assert (tab.inner_text("#position"), tab.is_visible("#jump")) == (f"frame {first + 1}", False)
    for _ in range(2):
        tab.keyboard.press("ArrowLeft")
    assert tab.inner_text("#jump") == f"Back over {first - last - 1} frames"
    assert tab.inner_text("#verdict") == "persistence ties with last frame in mean PSNR."


def test_only_an_event_is_listed_as_surprising(tab):
    assert tab.locator("#moments li").count() == 1
    tab.click("#clips >> text=second.mp4")
    assert tab.inner_text("#moments-note").startswith("Nothing was surprising. The highest score was")
    assert tab.locator("#moments li, #series .rank").count() == 0


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_picture_is_enlarged_with_the_controls_in_sight(tab, size):
    tab.set_viewport_size(size)
    screen = tab.locator("#error .screen")
    small = screen.bounding_box()["width"]
    for way_back in (screen.click, lambda: tab.keyboard.press("Escape")):
        screen.click()
        large, play = screen.bounding_box(), tab.locator("#play").bounding_box()
        assert large["width"] > 2 * small
        assert 0 <= large["y"] < large["y"] + large["height"] <= play["y"] <= size["height"] - play["height"]
        way_back()
        assert screen.bounding_box()["width"] == small


def test_the_address_leads_back_to_the_view(tab, visit):
    for target in ("#clips >> text=second.mp4", "text=2 frames", "#model >> text=fast", "#error .screen"):
        tab.click(target)
    tab.keyboard.press("ArrowRight")
    address = tab.evaluate("location.href")
    assert address.endswith("#clip=second.mp4&frame=4&lead=2&model=fast&enlarge=error")
    shared = visit(address)
    assert (chosen(shared), sources(shared)) == (["fast", "2 frames"], sources(tab))
    assert shared.inner_text("#position") == tab.inner_text("#position")
    shared.evaluate("location.hash = 'clip=<b>&frame=999&lead=7&model=\"]&enlarge=data'")
    shared.wait_for_selector("#position:text-is('frame 15')")
    assert (shared.inner_text("h1"), chosen(shared)) == (AWKWARD, ["persistence", "1 frame"])
    assert len(sources(shared)) == 4
