"""A forecast says how wrong it may be, and `sharp` says how much of that doubt is drawn."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
import torch
import xarray as xr
from precision import bound
from textures import panning

from phasecast import Forecaster, InputError, predict


def watching(frames, model="default"):
    forecaster = Forecaster(model)
    for frame in frames:
        forecaster.observe(frame)
    return forecaster


@pytest.fixture(scope="module")
def half_shaken():
    """Return a texture whose left half stands still, and whose right half shakes at random."""
    frames = panning(np.random.default_rng(0).normal(0, 1, 14), (1, 0.6), blur=2.5)
    frames[:, :, :80] = frames[0, :, :80]
    return frames


@pytest.mark.parametrize("model", ["default", "fast"])
def test_it_is_high_where_the_forecast_is_wrong_and_of_that_size(half_shaken, model):
    forecaster = watching(half_shaken[:9], model)
    stated, error = forecaster.uncertainty(5), forecaster.predict(5) - half_shaken[9:]
    assert (stated.shape, stated.dtype) == (error.shape, np.float32)
    assert stated[..., :64].mean() < 0.25 * stated[..., 96:].mean()
    assert 0.5 < np.sqrt((stated**2).mean() / (error**2).mean()) < 2


@pytest.mark.parametrize("gain", [1e-6, 1e25])
def test_it_has_the_frames_units(half_shaken, gain):
    plain, scaled = (watching(half_shaken[:5] * np.float32(x)).uncertainty(1) / x for x in (1, gain))
    assert scaled.mean() == pytest.approx(plain.mean(), rel=0.02)


def test_it_is_high_where_content_comes_from_beyond_the_border():
    stated = watching(panning(range(8), (3, 0), blur=1.5)).uncertainty([5])[0]
    assert stated[:, :12].mean() > 3 * stated[:, 40:].mean()


def test_tensors_get_the_same_with_one_channel(panned):
    frames = panned([0, 1, 3, 4])
    stated = watching(torch.from_numpy(frames).movedim(-1, 1)).uncertainty([1, 8])
    assert stated.shape == (2, 1, 40, 56)
    expected = watching(frames).uncertainty([1, 8])
    assert np.allclose(stated[:, 0], expected, rtol=bound(0.02, rounded=0.15), atol=0.02)


def test_labels_and_no_data_are_kept(half_shaken):
    field = xr.DataArray(
        half_shaken[:4].copy(), {"time": np.arange(4.0)}, ["time", "y", "x"], attrs={"units": "K"}
    )
    field[:, :9, :9] = np.nan
    stated = watching(field).uncertainty(2)
    assert (stated.name, stated.attrs["units"], stated.time.values.tolist()) == ("uncertainty", "K", [4, 5])
    assert np.array_equal(stated.isnull(), field[:2].isnull())


def test_a_model_without_one_says_so(panned):
    with pytest.raises(InputError, match="does not say how uncertain"):
        watching(panned(range(3)), "persistence").uncertainty(1)


def test_sharp_is_a_dial_whose_ends_are_the_booleans(half_shaken):
    futures = [predict(half_shaken[:8], [5], sharp=sharp)[0] for sharp in (False, 0, 0.5, 1, True)]
    detail = [abs(future - cv2.GaussianBlur(future, (0, 0), 2))[:, 96:].mean() for future in futures]
    assert detail[0] == detail[1] < 0.95 * detail[2] < 0.9 * detail[3] == 0.9 * detail[4]


@pytest.mark.parametrize("sharp", [-0.1, 2, float("nan"), "yes", None])
def test_other_sharpness_is_refused(sharp):
    with pytest.raises(InputError, match="from 0 to 1"):
        Forecaster(sharp=sharp)


@pytest.mark.parametrize(
    ("rate", "milliseconds", "count"), [(25, 120, 3), (25, 150, 3), (30000 / 1001, 100, 3), (25, 10, 1)]
)
def test_a_duration_is_every_step_up_to_it(panned, rate, milliseconds, count):
    horizon = timedelta(milliseconds=milliseconds)
    assert len(predict(panned(range(3)), horizon, times=np.arange(3) / rate, model="persistence")) == count


def test_it_is_high_straight_after_a_cut():
    first, second = (panning(range(6), (2, -1), blur=2, seed=seed) for seed in (0, 1))
    stated = watching([*first, second[0]]).uncertainty(3)
    assert 0.5 < np.sqrt((stated**2).mean() / ((second[1:4] - second[0]) ** 2).mean()) < 2
