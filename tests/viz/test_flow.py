import numpy as np
import pytest

from phasecast.viz import colour_motion, legends, wheel
from phasecast.viz.arrows import with_arrows
from phasecast.viz.flow import ArrowPainter, WheelPainter, speed_scale, surest_plane
from phasecast.viz.sizes import shown_size
from phasecast.viz.tones import NO_DATA, Tones


def field(shift, confidence=1, shape=(17, 17)):
    return np.full((*shape, 2), shift, np.float32), np.full(shape, confidence, np.float32)


@pytest.mark.parametrize(
    ("confidence", "colour"), [(1, (255, 0, 0)), (0.5, (192, 64, 64)), (0, [wheel.UNSURE] * 3)]
)
def test_colours_fade_to_grey(confidence, colour):
    shift, sure = field((2, 0), confidence)
    assert colour_motion(shift, confidence=sure)[0, 0] == pytest.approx(colour, abs=1)


def test_an_arrow_points_the_way_and_fades_with_confidence():
    black = np.zeros((17, 17, 3), np.uint8)
    sure, unsure, none = (with_arrows(black, *field((1, -2), c), full_speed=6) for c in (1, 0.5, 0))
    y, x = np.nonzero(sure.max(-1) > 100)
    assert (x.mean() - 8, y.mean() - 8) == pytest.approx((2, -4), abs=1)
    assert (unsure.sum() / sure.sum(), none.any()) == (pytest.approx(0.5, abs=0.05), False)


def test_the_scale_is_round_and_deaf_to_unsure_shifts():
    assert speed_scale([field((1, 0)), field((0, -2.7)), field((50, 0), 0.1)]) == 3
    assert speed_scale([field((0, 0))]) == speed_scale([field((9, 9), 0)]) == 0.2


def test_the_legend_lies_below_and_tells_the_scale():
    still, size = field((0, 0)), (60, 40)
    for paint in (
        lambda speed: WheelPainter(size, speed).paint(still),
        lambda speed: ArrowPainter(size, speed).paint(still, np.zeros((17, 17, 3), np.uint8)),
    ):
        slow, fast = paint(2), paint(5)
        assert slow.shape == (40 + legends.HEIGHT, legends.WIDTH, 3)
        assert (np.array_equal(slow[:40], fast[:40]), np.array_equal(slow, fast)) == (True, False)


def test_the_surest_plane_is_shown():
    planes = map(np.stack, zip(field((1, 0), 0.2), field((0, 3), 0.9), strict=True))
    assert surest_plane(tuple(planes))[0][4, 4].tolist() == [0, 3]


@pytest.mark.parametrize(
    ("shape", "options", "size"),
    [
        ((40, 56, 3), {}, (112, 80)),
        ((5, 121, 161, 1), {}, (162, 122)),
        ((100, 100), {"aspect": 2}, (200, 100)),
        ((1, 9000), {"most": 300}, (300, 2)),
    ],
)
def test_shown_sizes_are_even_with_square_pixels(shape, options, size):
    assert shown_size(shape, least=100, **options) == size


def test_measurements_are_stretched_past_a_hot_pixel():
    frame = np.tile(np.linspace(1e9, 1e9 + 1, 100), (100, 1))
    frame[0, 0], frame[1, 1] = 2e9, np.nan
    picture = Tones.of([frame]).picture(frame)
    assert picture[5, [0, 50, 99], 0].tolist() == pytest.approx([0, 128, 255], abs=2)
    assert tuple(picture[1, 1]) == NO_DATA


@pytest.mark.parametrize("frame", [np.full((4, 4), np.nan), np.full((4, 4, 6), 7, np.uint16), np.eye(4) > 0])
def test_any_frame_makes_a_picture(frame):
    picture = Tones.of([frame]).picture(frame)
    assert (picture.shape, picture.dtype) == ((4, 4, 3), np.uint8)


def test_two_channels_are_green_and_magenta_each_on_its_own_scale():
    frame = np.dstack([np.eye(2) * 4000, (1 - np.eye(2)) * 30]).astype(np.uint16)
    assert Tones.of([frame]).picture(frame)[0].tolist() == [[0, 255, 0], [255, 0, 255]]
