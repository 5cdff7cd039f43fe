import numpy as np
import pytest

from phasecast import InputError
from phasecast.viz import Panel, colour_motion, on_one_palette, panels, side_by_side, with_colour_key


@pytest.mark.parametrize(
    ("shift", "colour"),
    [
        ((2, 0), (255, 0, 0)),
        ((0, 2), (255, 234, 0)),
        ((-2, 0), (0, 197, 255)),
        ((0, -2), (103, 0, 255)),
        ((1, 0), (255, 128, 128)),
        ((9, 0), (255, 0, 0)),
        ((0, 0), (255, 255, 255)),
        ((np.nan, 0), (0, 0, 0)),
    ],
)
def test_hue_is_direction_and_saturation_is_speed(shift, colour):
    assert colour_motion(np.array([[shift]]), full_speed=2)[0, 0] == pytest.approx(colour, abs=1)


def test_an_outlier_does_not_wash_out_the_rest():
    shift = np.tile([0.1, 0], (20, 20, 1))
    shift[0, 0] = 500
    assert colour_motion(shift)[5, 5].tolist() == [255, 0, 0]
    assert (colour_motion(shift * 0) == 255).all()


def test_channels_first_motion_is_refused():
    with pytest.raises(InputError, match=r"\(2, 8, 9\)"):
        colour_motion(np.zeros((2, 8, 9)))


def test_the_key_is_red_to_the_right_of_its_white_centre():
    picture = with_colour_key(np.zeros((60, 80, 3), np.uint8), radius=16, margin=3)
    assert picture[40, 60].tolist() == [255, 255, 255]
    assert picture[40, 68].tolist() == [255, 128, 128]
    assert not picture[:, :43].any()


def test_panels_lie_untouched_under_their_labels(panned):
    left, right = panned([0, 3])
    picture = side_by_side([Panel(left, ""), Panel(right, "B", highlighted=True)])
    header, body = picture[: panels.HEADER - panels.OUTLINE], picture[panels.HEADER : -panels.GAP]
    np.testing.assert_array_equal(body[:, panels.GAP :][:, :56], left)
    np.testing.assert_array_equal(body[:, : -panels.GAP][:, -56:], right)
    assert (header[:, :64] == panels.GROUND).all()
    assert (header[:, 64:] != panels.GROUND).any()


def test_a_shared_palette_keeps_a_small_vivid_patch(panned):
    pictures = panned(range(12)) // 2
    pictures[:, :3, :5] = (255, 0, 255)
    result = np.array(on_one_palette(pictures), int)
    assert len(np.unique(result.reshape(-1, 3), axis=0)) <= 256
    assert np.abs(result - pictures).mean() < 5
    assert np.abs(result - pictures)[:, :3, :5].max() < 5
