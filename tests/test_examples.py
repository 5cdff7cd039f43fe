"""The examples run on made-up digits: the validity experiment learns, and the figures draw."""

import re
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from examples import latency, validity
from examples.figures import rotation
from examples.figures.__main__ import FIGURES
from examples.figures.__main__ import main as draw_figures
from examples.figures.scenes import Mover
from phasecast.datasets.mnist import FILES

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(scope="module")
def digits():
    digits = np.zeros((10, 28, 28), np.uint8)
    for value, digit in enumerate(digits):
        cv2.putText(digit, str(value), (7, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.75, 255, 2)
    return digits


@pytest.fixture
def mnist(digits, tmp_path):
    for name in FILES:
        (tmp_path / name).write_bytes(struct.pack(">4I", 2051, *digits.shape) + digits.tobytes())
    return ["--mnist", str(tmp_path)]


def test_a_pairs_transform_takes_its_first_frame_to_its_second(digits):
    pairs = validity.draw_pairs(np.random.default_rng(0), digits, 8)
    for (earlier, later), matrix in zip(pairs.frames.numpy(), pairs.transforms.numpy(), strict=True):
        matrix[:, 2] += (np.eye(2) - matrix[:, :2]) @ np.full(2, (validity.SIDE - 1) / 2)
        moved = cv2.warpAffine(earlier, matrix, earlier.shape, flags=cv2.INTER_LANCZOS4)
        assert np.abs(moved - later).max() < 0.03


def test_the_point_loss_is_in_squared_pixels():
    shifted = validity.IDENTITY + torch.tensor([[0, 0, 3], [0, 0, 4]])
    assert validity.point_loss(shifted[None], validity.IDENTITY[None]) == pytest.approx(25 / 2)
    assert validity.golden_spiral()[[0, 1, -1]].tolist() == [[0, 0], [1, 1], [6, -24]]


def test_the_loss_falls_and_the_temperature_learns(mnist, capsys):
    validity.main([*mnist, "--steps", "100"])
    printed = capsys.readouterr().out
    still, *learned = map(float, re.findall(r"^\| [a-z ,]+ \| ([0-9.]+) ", printed, re.MULTILINE))
    assert len(learned) == 2
    assert max(learned) < still / 2
    assert float(re.search(r"to ([0-9.]+)\.$", printed)[1]) != validity.TEMPERATURE


def test_the_figures_draw(mnist, tmp_path):
    draw_figures([*mnist, "--output", str(tmp_path / "figures")])
    for name in FIGURES:
        with Image.open(tmp_path / "figures" / f"{name}.png") as picture:
            assert len(picture.getcolors()) > 100


def test_the_page_shows_every_figure_and_each_is_small():
    pages = "".join((DOCS / name).read_text("utf-8") for name in ("local-phase.md", "papers.md"))
    shown = re.findall(r"\(figures/([a-z-]+)\.png\)", pages)
    assert shown == [*FIGURES]
    assert all((DOCS / "figures" / f"{name}.png").stat().st_size < 80_000 for name in shown)


def test_a_figure_is_replaced_only_on_request(mnist, tmp_path, capsys):
    path, arguments = tmp_path / "cola.png", [*mnist, "--output", str(tmp_path), "--only", "cola"]
    path.write_bytes(b"mine")
    with pytest.raises(SystemExit):
        draw_figures(arguments)
    assert "--overwrite" in capsys.readouterr().err
    assert path.read_bytes() == b"mine"
    draw_figures([*arguments, "--overwrite"])
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("program", [validity.main, draw_figures])
def test_a_folder_without_digits_gets_one_line(program, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        program(["--mnist", "."])
    assert re.fullmatch(r"error: \. has no .*\n", capsys.readouterr().err)


def test_a_movers_shift_is_how_its_frames_differ(digits):
    mover = Mover(2, (20, 22), (1.5, -0.5), turn=0.12, growth=0.02)
    _, earlier, later = mover.frames(digits, 3, 45).numpy()
    points = np.stack(np.meshgrid(range(45), range(45)), -1)
    back = cv2.remap(later, (points + mover.shift(points, 1)).astype(np.float32), None, cv2.INTER_LANCZOS4)
    assert np.abs(back - earlier).max() < 0.03


def test_carrying_hides_a_detectors_latency(tmp_path):
    overlap = latency.main(str(tmp_path / "latency.png"))
    assert overlap["late"] < 0.6 < 0.85 < overlap["carried"]
    assert (tmp_path / "latency.png").stat().st_size


def test_only_chained_rotations_gather_error(digits):
    bilinear, lanczos, straight = map(rotation.errors, rotation.rotations(digits[2]).values())
    assert bilinear[-1] > lanczos[-1] > 5 * straight.max()
    assert straight.max() < 2 * straight[1]
