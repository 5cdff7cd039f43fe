import weakref

import numpy as np
import pytest
import torch
from checkpoints import random_pyramid

from phasecast import Forecaster, InputError, forecast, predict
from phasecast.io.checkpoints import SHIPPED_FOLDER


def fed(model, frames, **options):
    forecaster = Forecaster(model, **options)
    for frame in frames:
        forecaster.observe(frame)
    return forecaster


@pytest.fixture
def tensors(panned):
    return torch.from_numpy(panned(range(5))).movedim(-1, 1).float()


def test_a_stream_is_the_prediction_a_frame_at_a_time(panned, glider):
    forecaster = fed(glider, panned(range(3)))
    stream = forecaster.stream(2)
    forecaster.observe(panned([9])[0])
    np.testing.assert_array_equal(list(stream), panned([3, 4]))


@pytest.mark.parametrize("convert", [np.asarray, lambda x: torch.from_numpy(x).movedim(-1, 1)])
def test_no_memory_is_shared_with_the_caller(panned, convert):
    frames, expected = convert(panned(range(2))), convert(panned([1]))
    forecaster = fed("persistence", frames)
    frames[:] = 0
    forecaster.predict(1)[:] = 0
    next(forecaster.stream(1))[:] = 0
    np.testing.assert_array_equal(forecaster.predict(1), expected)


def test_colour_bytes_reach_the_model_channels_last(panned, glider, monkeypatch):
    seen = []
    monkeypatch.setattr(glider, "observe", lambda state, frame, elapsed: seen.append(frame) or [frame])
    fed(glider, panned([0]))
    assert (seen[0].dtype, seen[0].shape) == (torch.uint8, (1, 3, 40, 56))
    assert seen[0].is_contiguous(memory_format=torch.channels_last)


def test_old_frames_are_let_go(panned, glider, monkeypatch):
    seen, observe = [], glider.observe
    monkeypatch.setattr(glider, "observe", lambda *args: seen.append(weakref.ref(args[1])) or observe(*args))
    forecaster = Forecaster(glider)
    for time, frame in enumerate(panned(range(30))):
        forecaster.observe(frame, time)
    assert sum(frame() is not None for frame in seen) <= 8


def test_a_refused_frame_leaves_no_trace(panned, glider):
    forecaster = fed(glider, panned(range(2)))
    with pytest.raises(InputError):
        forecaster.observe(np.zeros((8, 8)))
    np.testing.assert_array_equal(forecaster.predict(1), panned([2]))


def test_reset_starts_a_sequence_of_another_kind(panned, glider, tensors):
    forecaster = fed(glider, panned(range(2), (1, 1)))
    forecaster.reset()
    forecaster.observe(tensors[0])
    with pytest.raises(InputError, match="but got 1"):
        forecaster.predict(1)
    forecaster.observe(tensors[1])
    assert torch.equal(forecaster.predict(3), tensors[2:])


def test_results_are_ordinary_tensors(glider, tensors):
    forecaster = fed(glider, tensors)
    stream = forecaster.stream(2)
    results = [*forecaster.forecast(1)[:2], *forecaster.motion, next(stream)]
    assert not any(result.is_inference() or result.requires_grad for result in results)
    assert not torch.is_inference_mode_enabled()


def test_gradients_reach_the_pixel_that_moved(glider, tensors):
    tensors[:, :, 30, 30] = torch.nan
    frames = tensors[:2].double().requires_grad_()
    predict(frames, 2, model=glider)[1, 0, 10, 20].backward()
    assert frames.grad.nonzero().tolist() == [[1, 0, 18, 16]]


def test_gradients_may_start_in_mid_stream(glider, tensors, monkeypatch):
    monkeypatch.setattr(
        glider, "observe", lambda state, frame, elapsed: (frame * (state[0] if state else 1), None)
    )
    monkeypatch.setattr(glider, "predict", lambda state, leads, sharp: [state[0]])
    later = tensors[1].clone().requires_grad_()
    predict([tensors[0], later], 1, model=glider).sum().backward()
    assert torch.equal(later.grad, tensors[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_models_weights_get_gradients_though_the_frames_ask_for_none(tensors, dtype):
    model, frames = random_pyramid(0).requires_grad_(), tensors.to(dtype)
    (predict(frames[:3], 2, model=model) - frames[3:]).square().mean().backward()
    forecasting = [weights for name, weights in model.named_parameters() if not name.startswith("variance.")]
    assert all(weights.grad.isfinite().all() and weights.grad.any() for weights in forecasting)
    with torch.no_grad():
        assert not predict(frames[:3], 1, model=model).requires_grad
    assert not predict(frames[:3], 1, model=model.requires_grad_(False)).requires_grad


def test_options_reach_the_model(panned, glider, monkeypatch):
    compiled = type(glider)()
    monkeypatch.setattr(glider, "compiled", lambda: compiled, raising=False)
    monkeypatch.setattr(compiled, "predict", lambda state, leads, sharp: [state[0] * 0 + sharp])
    assert (fed(glider, panned(range(2)), sharp=True, compile=True).predict(1) == 1).all()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_a_device_is_never_asked_for_a_value(dtype):
    frames = torch.empty(2, 3, 1, 16, 24, dtype=dtype, device="meta")  # reading a meta tensor raises
    result = forecast(frames, 4, model="persistence")
    assert (result.frames.shape, result.frames.device) == ((2, 4, 1, 16, 24), frames.device)


def test_the_callers_model_is_not_moved(glider):
    Forecaster(glider, device="meta")
    assert glider.gain.is_cpu


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_results_return_to_the_frames_device(tensors):
    assert torch.equal(predict(tensors, 1, model="persistence", device="cuda"), tensors[-1:])
    assert predict(tensors.cuda(), 1, model="persistence", device="cpu").is_cuda


def test_shipped_models_load_once_and_checkpoints_every_time(glider, monkeypatch, tmp_path):
    Forecaster("persistence")
    loads = []
    monkeypatch.setattr("phasecast.models.load_model", lambda model: loads.append(model) or glider)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_bytes((SHIPPED_FOLDER / "relational.safetensors").read_bytes())
    for model in ["persistence", "mine", "mine"]:
        Forecaster(model)
    assert loads == ["mine", "mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "defualt"}, "defualt"),
        ({"model": None}, "NoneType"),
        ({"model": "persistence", "device": "gpu"}, "device 'gpu' is not available here; use cpu"),
        ({"model": "persistence", "device": "cuda:99"}, "cuda:99"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        Forecaster(**options)
