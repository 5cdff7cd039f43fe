import json

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity

from phasecast import InputError, evaluate
from phasecast.evaluation import scaling


def fading(levels, dtype):
    return np.array(levels, dtype)[:, None, None] * np.ones((12, 16), dtype)


def test_scores_match_their_definitions(panned, glider):
    clip = panned(range(6))
    result = evaluate(clip, 2, model=glider)
    assert (result.forecasts, result.leads.tolist(), result.value_range) == (3, [1, 2], (0, 255))
    assert result.model.mse.tolist() == [0, 0]
    assert result.model.psnr == pytest.approx([100, 100])
    last, truth = clip[1:4] / 255, clip[3:6] / 255
    mse = np.mean((last - truth) ** 2)
    options = {"data_range": 1, "channel_axis": -1, "gaussian_weights": True, "use_sample_covariance": False}
    ssim = np.mean([structural_similarity(a, b, **options) for a, b in zip(last, truth, strict=True)])
    safe = last.clip(1e-7, 1 - 1e-7)
    bce = -np.mean(truth * np.log(safe) + (1 - truth) * np.log(1 - safe))
    expected = [mse, np.abs(last - truth).mean(), -10 * np.log10(mse), ssim, (1 - ssim) / 2, bce]
    assert [scores[1] for scores in result.last_frame] == pytest.approx(expected, abs=1e-4)
    assert result.gain_db[1] == pytest.approx(100 + 10 * np.log10(mse))


def test_stride_and_warmup_choose_the_forecasts():
    levels = np.arange(10) ** 2
    result = evaluate(fading(levels, np.uint8), 1, model="persistence", warmup=3, stride=3)
    assert result.forecasts == 3
    assert result.model.l1 == pytest.approx(np.diff(levels)[[2, 5, 8]].mean() / 255)


def test_each_forecast_is_made_for_its_true_frames_time(panned, glider):
    times = np.array([0, 1, 2, 4, 5, 8])
    result = evaluate(panned(times), 2, model=glider, times=times * 0.04)
    assert result.model.mse.tolist() == [0, 0]
    assert result.leads == pytest.approx([4 / 3, 10 / 3])


@pytest.mark.parametrize(
    ("levels", "dtype", "given", "used"),
    [
        ([0, 100, 200], np.uint16, None, (0, 65535)),
        ([0, 100, 200], np.uint16, (0, 4095), (0, 4095)),
        ([0, 100, 200], np.int64, None, (0, 200)),
        ([0.25, 0.5, 0.75], np.float32, None, (0, 1)),
        ([-30, 10, 50], np.float32, None, (-30, 50)),
        ([1e12, 1e12 + 1, 1e12 + 2], np.float64, None, (1e12, 1e12 + 2)),
        ([7, 7, 7], np.float32, None, (7, 14)),
    ],
)
def test_values_are_scaled_by_their_range(levels, dtype, given, used):
    result = evaluate(fading(levels, dtype), 1, model="persistence", value_range=given)
    assert result.value_range == used
    assert result.model.l1 == pytest.approx((levels[2] - levels[1]) / (used[1] - used[0]))


def test_no_data_is_left_out():
    clip = fading([0, 0.25, 0.5, np.nan, 0.5], np.float32)
    clip[1, :4], clip[2, -4:] = np.inf, np.nan
    result = evaluate(clip, 2, model="persistence")
    assert result.model.l1 == pytest.approx([0.25, 0])
    blank = evaluate(clip * np.nan, 1, model="persistence").to_dict()
    assert json.loads(json.dumps(blank, allow_nan=False))["model"]["psnr"] == [None]


def test_a_batch_is_averaged():
    clips = torch.from_numpy(np.stack([fading([0, 0, 51], np.uint8), fading([0, 0, 153], np.uint8)]))
    assert evaluate(clips[:, :, None], 1, model="persistence").model.l1 == pytest.approx([0.4])


def test_a_stream_may_reuse_its_buffer_and_is_read_only_a_horizon_ahead(panned, glider, monkeypatch):
    read, lag, observe = [], [], glider.observe
    monkeypatch.setattr(glider, "observe", lambda *args: lag.append(len(read) - len(lag)) or observe(*args))

    def camera():
        buffer = np.empty((40, 56, 3), np.uint8)
        for buffer[:] in panned(range(12)):
            yield buffer

    result = evaluate(camera(), 2, model=glider, on_frame=lambda: read.append(1))
    assert (result.model.mse == 0).all()
    assert (result.last_frame.mse > 0.01).all()
    assert lag == [3] * 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 4}, "at least 6 frames, but got 5"),
        ({"horizon": [1, 2]}, "whole number"),
        ({"stride": 0}, "stride=0"),
        ({"warmup": 1}, "warmup=1"),
        ({"value_range": (1, 0)}, "two rising numbers"),
        ({"value_range": 255}, "two rising numbers"),
        ({"times": [0, 1, 2, 4, 3]}, "must increase"),
        ({"frames": iter(np.zeros((5, 8, 8)))}, "give value_range"),
        ({"frames": [np.zeros((8, 8))] * 2 + [np.zeros((8, 9))]}, r"\(8, 9\).*\(8, 8\)"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"frames": np.zeros((5, 8, 8)), "horizon": 1, "model": "persistence", **options})


def test_a_device_without_float64_is_asked_for_none(monkeypatch):
    class Refusing(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            assert getattr(result, "dtype", None) != torch.float64, function
            return result

    monkeypatch.setattr(torch.Tensor, "is_mps", True)
    frames = torch.arange(24.0).view(2, 1, 3, 4)
    with Refusing():
        assert scaling.range_of(frames, frames.dtype) == (0, 23)
        assert scaling.to_unit(frames, (0, 23)).max() == 1
