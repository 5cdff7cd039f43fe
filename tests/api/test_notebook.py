"""Results display themselves, whatever they are held in."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
import torch
import xarray as xr
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import phasecast
from phasecast.datasets import generate_scene
from phasecast.viz import colour_motion, notebook
from phasecast.viz.notebook import MOST_FRAMES
from phasecast.viz.panels import GAP, HEADER, side_by_side

CONTAINERS = {
    "colour": lambda frames: frames,
    "grey floats": lambda frames: frames[..., 0] * 3.0 - 50,
    "planes": lambda frames: list(np.stack([frames, frames], 1)),
    "tensor": lambda frames: torch.from_numpy(frames).permute(0, 3, 1, 2).bfloat16(),
    "batch": lambda frames: torch.from_numpy(frames).permute(0, 3, 1, 2)[None].float().requires_grad_(),
    "xarray": lambda frames: xr.DataArray(frames[..., 0].T, dims=("x", "y", "time")),
    "xarray levels": lambda frames: xr.DataArray(frames, dims=("time", "y", "x", "level")),
}


def played(html):
    image = Image.open(BytesIO(b64decode(re.fullmatch(r'<img .*base64,(.*)">', html)[1])))
    return np.stack([frame.convert("RGB") for frame in ImageSequence.Iterator(image)]).astype(int)


@pytest.mark.parametrize("held", CONTAINERS.values(), ids=CONTAINERS)
def test_a_forecast_plays_and_is_dim_where_it_is_not_valid(held, panned, glider):
    pictures = played(phasecast.forecast(held(panned(range(3))), 4, model=glider)._repr_html_())
    body = pictures[-1, HEADER:-GAP, GAP:-GAP]
    assert (len(pictures), body.shape) == (4, (200, 280, 3))
    assert body[:, :40].mean() < 0.7 * body[:, 40:].mean()


@pytest.mark.parametrize("held", CONTAINERS.values(), ids=CONTAINERS)
def test_motion_shows_its_direction(held, panned, glider):
    forecaster = phasecast.Forecaster(glider)
    for frame in phasecast.api.sequences.each_frame(held(panned(range(2), (0, 4)))):
        forecaster.observe(frame)
    picture = np.array(Image.open(BytesIO(forecaster.motion._repr_png_())))
    assert picture.shape[1] == 392
    np.testing.assert_array_equal(picture[9, 9], colour_motion(np.array([[(0, 4)]]))[0, 0])


def test_a_large_forecast_is_shown_small():
    frames = np.broadcast_to(np.uint8(90), (500, 60, 1200))
    pictures = played(phasecast.Forecast(frames, frames > 0, np.arange(500.0))._repr_html_())
    assert len(pictures) == MOST_FRAMES
    assert pictures.shape[2] < 600


def test_a_scene_plays_beside_its_motion():
    scene = generate_scene(0, 7, size=64, frames=4)
    pictures = played(scene._repr_html_())
    assert np.abs(pictures[:, HEADER:, GAP:][:, :256:4, :256:4, 1] - scene.frames).mean() < 5


@pytest.mark.parametrize(("lead", "title"), [(12.25, "Forecast +12.25"), (10_000, "Forecast +10000")])
def test_a_narrow_forecast_has_room_for_its_exact_lead(monkeypatch, lead, title):
    panels = []
    monkeypatch.setattr(notebook, "side_by_side", lambda row: panels.extend(row) or side_by_side(row))
    frames = np.zeros((1, 60, 10), np.uint8)
    (picture,) = played(phasecast.Forecast(frames, frames > 0, np.array([lead]))._repr_html_())
    assert panels[0][1:3] == (title, "dim: not valid")
    assert picture[:HEADER, -2 * GAP :].max() < 60 < picture[:HEADER, 180:].max()


def test_scores_with_no_data_get_no_curves_and_the_legend_covers_none(panned, monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: figures.append(self) or save(self, *a, **k))
    html = phasecast.evaluate(panned(range(4)), 2, model="persistence", threshold=300)._repr_html_()
    assert html.count("<td>none (none)</td>") == 4
    (figure,) = figures
    assert [axes.get_title() for axes in figure.axes] == ["PSNR, dB", "SSIM"]
    assert not any(figure.legends[0].get_window_extent().overlaps(axes.bbox) for axes in figure.axes)
