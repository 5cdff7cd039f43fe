import numpy as np
import pytest
import torch

from phasecast import Forecaster, InputError, forecast, predict
from phasecast.api.gaps import fill_gaps


@pytest.mark.parametrize("blank", [np.nan, np.inf, -np.inf])
def test_no_data_stays_where_the_newest_frame_has_none(panned, glider, blank):
    clip = panned(range(3)).astype(np.float32)
    clip[0, :5] = clip[1, 10:14, 20:26] = blank
    frames, valid, _ = forecast(clip[:2], 1, model=glider)
    np.testing.assert_array_equal(np.isnan(frames[0]), ~np.isfinite(clip[1]))
    np.testing.assert_array_equal(frames[0, 14:], clip[2, 14:])
    assert not valid[0, 10:14, 20:26].any()
    assert valid[0, 14:, 2:].all()


def test_motion_has_no_confidence_in_a_gap(panned, glider):
    forecaster = Forecaster(glider)
    for frame in panned(range(2)).astype(float):
        frame[:4] = np.nan
        forecaster.observe(frame)
    assert forecaster.motion.confidence.max(1).tolist() == [0] * 4 + [1] * 36


def test_no_data_at_all_gives_nan(glider):
    assert np.isnan(predict(np.full((2, 9, 13), np.nan), 2, model=glider)).all()


def test_a_masked_array_counts_as_no_data():
    frames = np.ma.masked_equal([[[1.0, -999.0]]] * 2, -999)
    np.testing.assert_array_equal(predict(frames, 1, model="persistence"), [[[1, np.nan]]])
    with pytest.raises(InputError, match="masked int16"):
        predict(frames.astype(np.int16), 1, model="persistence")


def test_a_gap_is_filled_without_an_edge():
    ramp = torch.arange(1000.0, 1067).expand(1, 1, 45, 67)
    gaps = torch.zeros_like(ramp, dtype=torch.bool)
    gaps[..., 11:30, 21:44] = True
    filled = fill_gaps(ramp.masked_fill(gaps, torch.nan), gaps)
    assert torch.equal(filled[~gaps], ramp[~gaps])
    assert (filled - ramp).abs().max() < 4


@pytest.mark.parametrize("size", [(1, 2), (1, 37), (33, 5)])
def test_one_known_pixel_fills_a_frame(size):
    frame = torch.full((1, 1, *size), torch.nan)
    frame[..., -1, -1] = 7
    torch.testing.assert_close(fill_gaps(frame, frame.isnan()), torch.full_like(frame, 7))
